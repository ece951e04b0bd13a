package engine

import (
	"context"
	"time"

	"github.com/nodeagent/nodeagent/internal/engine/state"
	"github.com/nodeagent/nodeagent/internal/model/desired"
)

// Unfinished returns the way back from an apply that was cut short, or nil. Recover takes that way.
func (e *Engine) Unfinished() *state.Undo {
	if journal := e.node.Journal; journal != nil && journal.Serial > e.node.Record.Serial {
		undo := abortOf(*journal)
		return &undo
	}
	return nil
}

// PlanUndo plans the exact return to what stood there before a transaction.
func (e *Engine) PlanUndo(ctx context.Context, undo state.Undo) (*Plan, error) {
	p, err := e.planRestore(undo)
	if err != nil {
		return nil, err
	}
	if err := e.planRestoreLive(ctx, p, undo); err != nil {
		return nil, err
	}
	p.seal()
	return p, nil
}

// Rollback makes the previous generation current, as a transaction of its own. The plan is PlanUndo's for
// the record's Rollback or, where it has none, Plan's for the previous config.
func (e *Engine) Rollback(ctx context.Context, p *Plan, hold *state.Hold) error {
	old := e.node.Record
	next := state.Record{Serial: old.Serial, Current: old.Previous, Hold: hold, Abort: &p.undo}
	if old.Rollback == nil {
		rendered := *old.Previous
		rendered.Ledger, next.Current = p.ledger, &rendered
	}
	return e.transact(ctx, p, next, nil)
}

// Hold keeps boots on the current generation.
func (e *Engine) Hold(hold *state.Hold) error {
	e.node.Record.Hold = hold
	return e.save(state.Node, e.node.Record)
}

// AwaitServices waits for containerd and, on a joined node, the kubelet. Unlike after a restart of
// nodeagent's own, a crash is no verdict: at boot the kubelet may well come up before what it needs.
func (e *Engine) AwaitServices(ctx context.Context) error {
	if err := e.AwaitContainerd(ctx, healthTimeout); err != nil || !e.Joined() {
		return err
	}
	return e.awaitHealth(ctx, desired.Kubelet, healthTimeout, false)
}

// AwaitContainerd waits until CRI answers and no restart is queued.
func (e *Engine) AwaitContainerd(ctx context.Context, timeout time.Duration) error {
	return e.awaitHealth(ctx, desired.Containerd, timeout, false)
}

// Confirm ends the pending state of a change made at boot.
func (e *Engine) Confirm() error {
	e.node.Record.Pending = false
	return e.save(state.Node, e.node.Record)
}
