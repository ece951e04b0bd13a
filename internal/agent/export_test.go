package agent

// Compiles returns how often a config has been compiled since the last call.
func (a *Agent) Compiles() int {
	n := a.compiles
	a.compiles = 0
	return n
}
