package engine

import (
	"context"

	"github.com/nodeagent/nodeagent/internal/desired"
	"github.com/nodeagent/nodeagent/internal/fault"
	"github.com/nodeagent/nodeagent/internal/state"
)

// PlanRollback plans the return to the state before the last apply that changed something.
func (e *Engine) PlanRollback(ctx context.Context) (*Plan, error) {
	undo := e.node.Record.Rollback
	if undo == nil {
		return nil, fault.New(fault.NoRollback, "there is no change to roll back")
	}
	p, err := e.planRestore(*undo)
	if err != nil {
		return nil, err
	}
	if err := e.planRestoreLive(ctx, p, *undo); err != nil {
		return nil, err
	}
	p.seal()
	return p, nil
}

// Rollback carries out a plan of PlanRollback's, as a transaction of its own.
func (e *Engine) Rollback(ctx context.Context, p *Plan, hold *state.Hold) error {
	old := e.node.Record
	return e.transact(ctx, p, state.Record{Serial: old.Serial, Current: old.Previous, Hold: hold, Abort: &p.undo}, nil)
}

// AwaitServices waits for containerd and, on a joined node, the kubelet. Unlike after a restart of
// nodeagent's own, a crash is no verdict: at boot the kubelet may well come up before what it needs.
func (e *Engine) AwaitServices(ctx context.Context) error {
	if err := e.AwaitContainerd(ctx); err != nil || !e.joined() {
		return err
	}
	return e.awaitHealth(ctx, desired.Kubelet, false)
}

// AwaitContainerd waits until CRI answers and no restart is queued.
func (e *Engine) AwaitContainerd(ctx context.Context) error {
	return e.awaitHealth(ctx, desired.Containerd, false)
}

// Confirm ends the pending state of a change made at boot.
func (e *Engine) Confirm() error {
	e.node.Record.Pending = false
	return e.save(state.Node, e.node.Record)
}
