package facts

// Memory is what the kernel offers beyond plain pages.
type Memory struct{}
