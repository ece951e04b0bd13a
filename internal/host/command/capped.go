package command

import "sync"

// capped keeps the first limit bytes written to it. It is locked because an abandoned program may still write.
type capped struct {
	limit int
	mu    sync.Mutex
	data  []byte
}

func (c *capped) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.data = append(c.data, p[:min(len(p), c.limit-len(c.data))]...)
	return len(p), nil
}

func (c *capped) bytes() []byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.data
}
