// Package agent carries out the commands that involve a machine: it joins config, facts, pipeline and
// engine, and gives an account of each run.
package agent

import (
	"io"
	"time"

	"github.com/nodeagent/nodeagent/internal/engine"
	"github.com/nodeagent/nodeagent/internal/host/gather"
	"github.com/nodeagent/nodeagent/internal/host/tree"
)

// Agent works on one machine.
type Agent struct {
	Root tree.Root
	// Live is nil under --root.
	Live   engine.Actuator
	Stated gather.Stated
	// ConfigPaths is empty for the default place.
	ConfigPaths []string
	Stdin       io.Reader

	LockTimeout time.Duration
	// Waiting is told whose lock a run waits for.
	Waiting func(holder string)
	// Journal takes the structured record of each apply and rollback. It may be nil.
	Journal func(failed bool, message string, fields map[string]string)
}

func (a *Agent) engineOptions() engine.Options {
	return engine.Options{Root: a.Root, Live: a.Live, LockTimeout: a.LockTimeout, Waiting: a.Waiting}
}
