// Package agent carries out the commands that involve a machine: it joins config, facts, pipeline and
// engine, and gives an account of each run.
package agent

import (
	"context"
	"io"
	"time"

	"github.com/nodeagent/nodeagent/internal/engine"
	"github.com/nodeagent/nodeagent/internal/feature/reporting"
	"github.com/nodeagent/nodeagent/internal/host/gather"
	"github.com/nodeagent/nodeagent/internal/host/tree"
	"github.com/nodeagent/nodeagent/internal/model/facts"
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
	// QueueReport has the node's state written to its Node, and does not wait for that. It may be nil.
	QueueReport func() error

	// compiles counts the calls of compileWith, for the tests.
	compiles int
}

// joined reports whether the kubelet has its kubeconfig.
func (a *Agent) joined() bool { return a.Root.Exists(facts.KubeletKubeconfig) }

// Reports says whether the config in force has report.node.
func (a *Agent) Reports() bool { return a.Root.Exists(reporting.Switch) }

// AwaitServices waits, for a bounded time, until containerd and a joined kubelet are healthy.
func (a *Agent) AwaitServices(ctx context.Context) error {
	return a.newEngine(engine.Manual).AwaitServices(ctx)
}
