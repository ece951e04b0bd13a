package engine

import (
	"context"

	"github.com/nodeagent/nodeagent/internal/engine/state"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

// Unfinished returns what undoes an apply that was cut short, or nil. Recover carries it out.
func (e *Engine) Unfinished() (*state.Undo, error) {
	if damage := e.main.WALDamage; damage != nil {
		return nil, fault.New(fault.StateDamaged, "a run was cut short, and cannot be undone: %w", damage)
	}
	if wal := e.main.WAL; wal != nil && wal.Serial > e.main.Record.Serial {
		return abortOf(wal), nil
	}
	return nil, nil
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
	p.restores = true
	p.seal()
	return p, nil
}

// PlanPrevious is Plan for a target that was rendered from the previous generation's config.
func (e *Engine) PlanPrevious(ctx context.Context, target Target) (*Plan, error) {
	return e.plan(ctx, target, e.Record().Previous.Ledger)
}

// Rollback makes the previous generation current, as a transaction of its own. The plan is PlanUndo's for
// the record's Rollback or PlanPrevious's.
func (e *Engine) Rollback(ctx context.Context, p *Plan, hold state.Hold, reason string) error {
	old := e.main.Record
	next := state.Record{Serial: old.Serial, Current: old.Previous, Hold: stamped(hold, reason), Abort: &p.undo}
	if !p.restores {
		rendered := *old.Previous
		rendered.Ledger = p.ledger
		next.Current = &rendered
	}
	return e.transact(ctx, p, next, nil)
}

// Hold keeps boots on the current generation.
func (e *Engine) Hold(hold state.Hold, reason string) error {
	e.main.Record.Hold = stamped(hold, reason)
	return e.save(e.main.Files, e.main.Record)
}

func stamped(hold state.Hold, reason string) *state.Hold {
	hold.Time = now()
	hold.Reason = reason
	return &hold
}

// Confirm ends the pending state of a change made at boot.
func (e *Engine) Confirm() error {
	e.main.Record.Pending = false
	return e.save(e.main.Files, e.main.Record)
}
