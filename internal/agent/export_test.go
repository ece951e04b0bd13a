package agent

import "github.com/nodeagent/nodeagent/internal/engine/state"

// Compiles returns how often a config has been compiled since the last call.
func (a *Agent) Compiles() int {
	n := a.compiles
	a.compiles = 0
	return n
}

// Record returns the stored state.
func (a *Agent) Record() state.Record {
	r, _ := a.beginPlan() // a state that cannot be read is empty
	return r.engine.Record()
}
