package agent

import (
	"time"

	"github.com/nodeagent/nodeagent/internal/engine"
	"github.com/nodeagent/nodeagent/internal/engine/state"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/paths"
)

var (
	containerd = engine.Service{Unit: desired.Containerd}
	kubelet    = engine.Service{
		Unit:      desired.Kubelet,
		NeedsFile: facts.KubeletKubeconfig,
		// It serves its health check before it has started its container manager, which may still make it exit.
		Settle:       5 * time.Second,
		NeedsUnits:   []string{desired.Containerd},
		NeedsSysctls: []string{desired.SELinuxEnforce},
	}

	nodePart = &engine.Part{
		Files:    state.Node,
		Services: []engine.Service{containerd, kubelet},
		Marks:    nodeMarks(),
		Witness:  engine.Mark{Pattern: paths.ContainerdConfig, Text: desired.WrittenBy},
	}
	// Teleport is the only way into a node, so it can be set up when the rest cannot.
	teleportPart = &engine.Part{
		Files:   state.Teleport,
		Marks:   teleportMarks(),
		Witness: engine.Mark{Pattern: paths.TeleportConfig, Text: desired.WrittenBy},
	}
)

// newEngine keeps the order of the parts fixed, because every release must agree on their locks.
func (a *Agent) newEngine(mode engine.Mode) *engine.Engine {
	wait := a.LockTimeout
	if mode == engine.Early {
		wait = 3 * time.Second // an apply that holds Teleport's lock for longer is writing the same files itself
	}
	return engine.New(engine.Options{
		Root: a.Root, Live: a.Live, Mode: mode, LockWait: wait, Waiting: a.Waiting,
		Parts: []*engine.Part{nodePart, teleportPart}, Only: teleportPart,
	})
}

func (r *Resolved) target() engine.Target {
	return engine.Target{nodePart: &r.Node, teleportPart: &r.Teleport}
}
