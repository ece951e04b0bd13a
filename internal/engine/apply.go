package engine

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/nodeagent/nodeagent/internal/engine/state"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

// Undo gets its own context, because the apply's may already be cancelled. At boot it waits for no
// service, and must end before systemd gives up on the unit.
const (
	undoTimeout     = 100 * time.Second
	bootUndoTimeout = 30 * time.Second
)

// Commit says what to record with a plan.
type Commit struct {
	Inputs state.Inputs
	// Hold, if set, is stored with the time and the reason when a new config is put in place and then undone.
	Hold *state.Hold
}

// RolledBack wraps the failure of a transaction that was undone.
type RolledBack struct{ Err error }

func (r *RolledBack) Error() string { return r.Err.Error() }
func (r *RolledBack) Unwrap() error { return r.Err }

// Apply carries out a plan. On an error the machine is as it was, unless the code is fault.RollbackFailed.
func (e *Engine) Apply(ctx context.Context, p *Plan, c Commit) error {
	old := e.own.Record
	newInputs := old.Inputs().Fingerprint != c.Inputs.Fingerprint || !reflect.DeepEqual(old.Inputs().Overrides, c.Inputs.Overrides)
	next := e.successor(p, c, newInputs)
	if !newInputs {
		c.Hold = nil // there is no other config to hold on to
	}
	if len(p.view.steps) > 0 || newInputs && !p.Empty() {
		return e.transact(ctx, p, next, c.Hold)
	}
	// At most live state has drifted from the same config, as it has after every boot. That needs no
	// WAL: there is no old state to return to.
	if err := e.actuate(ctx, p, e.healthBefore(ctx, p)); err != nil {
		return err
	}
	e.queue(ctx, p)
	if !newInputs && old.Hold == next.Hold && reflect.DeepEqual(old.Ledger(), p.ledger) {
		return nil
	}
	e.own.Record = next
	return e.save(e.own.Files, next)
}

// successor returns the record that commits a plan. It decides what a rollback will lead back to.
func (e *Engine) successor(p *Plan, c Commit, newInputs bool) state.Record {
	old := e.own.Record
	mode := e.opts.Mode
	next := old
	next.Current = &state.Generation{Inputs: c.Inputs, Ledger: p.ledger}
	next.Abort = &p.undo
	if old.Current != nil {
		next.Current.Number = old.Current.Number
		next.Current.Time = old.Current.Time
	}
	if mode != Fallback && mode != Amend {
		next.Hold = nil
	}
	newGeneration := func() {
		next.Serial++
		next.Current.Number = next.Serial
		next.Current.Time = now()
		next.Previous = old.Current
	}
	switch unattended := mode != Manual; {
	case mode == Early:
		// A side part has no generations.
	case unattended && !newInputs:
		// The same config on another day, perhaps on another size of VM.
		if p.rewrites() && next.Previous != nil {
			next.Rollback = nil
		}
	case unattended && old.Current != nil:
		// Even with nothing left to do: a run in mode Early may have done it.
		newGeneration()
		next.Rollback = nil
		next.Pending = old.Pending || p.rewrites()
		if old.Pending && old.Previous != nil {
			next.Previous = old.Previous // an unconfirmed generation is nothing to fall back on
		}
	case !p.Empty() && (newInputs || len(p.view.steps) > 0):
		newGeneration()
		next.Rollback = &p.undo
		next.Abort = nil
		next.Pending = mode.AtBoot()
	}
	next.Replaced = replaced(old, next)
	return next
}

func now() time.Time { return time.Now().UTC().Truncate(time.Second) }

// transact writes the WAL, makes the changes, and commits by renaming the WAL over the state.
func (e *Engine) transact(ctx context.Context, p *Plan, next state.Record, hold *state.Hold) error {
	files := e.own.Files
	content := state.Encode(next)
	if err := p.checkSize(len(content)); err != nil {
		return err
	}
	healthy := e.healthBefore(ctx, p)

	err := fault.FromContext(ctx, "writing files")
	if err == nil {
		err = e.saveEdits(p)
	}
	if err == nil {
		err = e.writeDurably(files.WAL, content)
	}
	if err == nil {
		err = e.disk.execute(ctx, p.view.steps)
	}
	wentLive := err == nil
	if err == nil {
		err = e.actuate(ctx, p, healthy)
	}
	if err == nil {
		err = e.disk.rename(e.inHome(files.WAL), e.inHome(files.State))
	}
	if err != nil {
		return e.abort(ctx, p, &RolledBack{Err: err}, wentLive, hold)
	}
	e.own.Record = next
	if err := e.disk.sync(e.home); err != nil {
		e.warn(fmt.Errorf("the change is made, but a power cut may still undo it: %w", err))
	}
	e.saveCopy(files, content)
	e.queue(context.WithoutCancel(ctx), p)
	return nil
}

func (e *Engine) abort(ctx context.Context, p *Plan, failure *RolledBack, wentLive bool, hold *state.Hold) error {
	timeout := undoTimeout
	if e.opts.Mode.AtBoot() {
		timeout = bootUndoTimeout
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
	defer cancel()
	undo := p.undo
	undo.QueuedEffects = nil // they come after the commit
	// A service that the transaction never reached keeps running undisturbed.
	undo.Effects = slices.DeleteFunc(slices.Clone(undo.Effects), func(effect desired.Effect) bool { return !e.reached[effect.Unit] })
	err := e.undo(ctx, undo, wentLive)
	if err == nil && wentLive && hold != nil && e.own.Record.Current != nil {
		if err := e.Hold(*hold, fmt.Sprintf("%s: %s", fault.CodeOf(failure), failure)); err != nil {
			e.warn(fmt.Errorf("the next boot will try the change again: %w", err))
		}
	}
	if err == nil {
		err = e.dropWAL(e.own.Files)
	}
	if err != nil {
		both := fault.New(fault.RollbackFailed, "%w; undoing the change failed too: %w", failure.Err, err)
		if first, ok := errors.AsType[*fault.Error](failure.Err); ok {
			both.Logs = first.Logs
		}
		return both
	}
	return failure
}
