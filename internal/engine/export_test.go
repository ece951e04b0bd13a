package engine

// Intercept shows f every write before it happens, and lets it fail the write. Syncs then do not reach the
// disk, which keeps thousands of transactions quick.
func (e *Engine) Intercept(f func(op, path string) error) {
	e.disk.intercept, e.disk.flush = f, func(string) error { return nil }
	e.disk.maxSyncs = 1 // tests count on the order
}

var RevertLines = revertLines
