package engine

import (
	"context"
	"errors"
	"fmt"
	"path"
	"reflect"
	"slices"
	"time"

	"github.com/nodeagent/nodeagent/internal/desired"
	"github.com/nodeagent/nodeagent/internal/fault"
	"github.com/nodeagent/nodeagent/internal/state"
	"github.com/nodeagent/nodeagent/internal/tree"
)

// undoTimeout bounds the way back, which must not share the fate of the context that ended the way there.
const undoTimeout = 100 * time.Second

// Commit says what to record with a plan.
type Commit struct {
	Inputs state.Inputs
	// KeepHold is set when a boot renders the held generation again.
	KeepHold bool
	// Amend counts the change as part of the current generation, so that rollback still leads to the one before.
	Amend bool
	// Hold is called when services reject the change and it has been undone.
	Hold func(reason string) *state.Hold
}

// RolledBack wraps the failure of a transaction that was undone.
type RolledBack struct {
	Err error
	// Rejected is set when the running node refused the change, rather than the disk or a signal.
	Rejected bool
}

func (r *RolledBack) Error() string { return r.Err.Error() }
func (r *RolledBack) Unwrap() error { return r.Err }

// Apply carries out a plan. On an error the machine is as it was, unless the code is fault.RollbackFailed.
func (e *Engine) Apply(ctx context.Context, p *Plan, c Commit) error {
	files, record := e.own()
	old, next := *record, *record
	next.Abort = nil
	if !c.KeepHold {
		next.Hold = nil
	}
	next.Current = &state.Generation{Inputs: c.Inputs, Ledger: p.ledger}
	if old.Current != nil {
		next.Current.Number, next.Current.Time = old.Current.Number, old.Current.Time
	}
	newInputs := old.Inputs().Fingerprint != c.Inputs.Fingerprint || !reflect.DeepEqual(old.Inputs().Overrides, c.Inputs.Overrides)

	if len(p.view.steps) == 0 && (p.Empty() || !newInputs) {
		// At most live state has drifted from the same config, as it has after every boot: there is no
		// old state to return to.
		if err := e.actuate(ctx, p); err != nil {
			return err
		}
		e.queueTeleport(ctx, p)
		if !newInputs && old.Hold == next.Hold && reflect.DeepEqual(old.Ledger(), p.ledger) {
			return nil
		}
		*record = next
		return e.save(files, next)
	}

	rewrites := slices.ContainsFunc(p.view.steps, func(s *step) bool { return !s.ModeOnly && !s.Quiet })
	if c.Amend || e.opts.TeleportOnly || p.Empty() || e.opts.Boot && !newInputs && !rewrites {
		next.Abort = &p.undo
	} else {
		next.Serial++
		next.Current.Number, next.Current.Time = next.Serial, time.Now().UTC().Truncate(time.Second)
		next.Previous, next.Rollback, next.Pending = old.Current, &p.undo, e.opts.Boot
		if e.opts.Boot && old.Pending && old.Previous != nil {
			// An unconfirmed generation is nothing to fall back on.
			merged := mergeUndo(*old.Rollback, p.undo)
			next.Previous, next.Rollback, next.Abort = old.Previous, &merged, &p.undo
		}
	}
	return e.transact(ctx, p, next, c.Hold)
}

// transact writes the journal, makes the changes, and commits by renaming the journal over the state.
func (e *Engine) transact(ctx context.Context, p *Plan, next state.Record, hold func(string) *state.Hold) error {
	files, record := e.own()
	journal, err := e.disk.inHome(files.Journal)
	if err != nil {
		return err
	}
	content := state.Encode(next)
	if len(content) > tree.MaxFileSize {
		return fault.New(fault.NoSpace, "the files to be replaced are too large to keep in %s", state.Home)
	}
	healthy := e.healthBefore(ctx, p)
	interrupted := func() error { return fault.FromContext(ctx, "writing files") }

	if err = interrupted(); err == nil {
		err = e.writeDurably(files.Journal, content)
	}
	if err == nil {
		err = e.disk.execute(p.view.steps, interrupted)
	}
	wentLive, rejected := err == nil, false
	if err == nil {
		err = e.actuateAndCheck(ctx, p, healthy)
		rejected = err != nil && fault.CodeOf(err) != fault.Interrupted && fault.CodeOf(err) != fault.Systemd
	}
	if err == nil {
		err = e.disk.rename(journal, path.Join(path.Dir(journal), path.Base(files.State)))
	}
	if err != nil {
		return e.abort(ctx, p, &RolledBack{Err: err, Rejected: rejected}, wentLive, hold)
	}
	*record = next
	if err := e.disk.sync(path.Dir(journal)); err != nil {
		e.warn(fmt.Errorf("the change is made, but a power cut may still undo it: %w", err))
	}
	e.saveCopy(files, content)
	e.queueTeleport(context.WithoutCancel(ctx), p)
	return nil
}

func (e *Engine) abort(ctx context.Context, p *Plan, failure *RolledBack, wentLive bool, hold func(string) *state.Hold) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), undoTimeout)
	defer cancel()
	files, record := e.own()
	undo := p.undo
	undo.TeleportEffects = nil // Teleport has not been touched yet
	// A service that the transaction never reached keeps running undisturbed.
	undo.Effects = slices.DeleteFunc(slices.Clone(undo.Effects), func(effect desired.Effect) bool { return !e.reached[effect.Unit] })
	err := e.undo(ctx, undo, wentLive)
	if err == nil && failure.Rejected && hold != nil && record.Current != nil {
		held := *record
		held.Hold = hold(fmt.Sprintf("%s: %s", fault.CodeOf(failure), failure))
		if err := e.save(files, held); err != nil {
			e.warn(fmt.Errorf("the next boot will try the change again: %w", err))
		} else {
			*record = held
		}
	}
	if err == nil {
		err = e.dropJournal(files)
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
