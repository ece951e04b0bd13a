package engine

import (
	"cmp"
	"context"
	"fmt"

	"github.com/nodeagent/nodeagent/internal/engine/state"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

// recover sets damaged files aside and undoes a transaction that never committed.
func (e *Engine) recover(ctx context.Context, p *part) error {
	files := p.Files
	for _, name := range []string{files.State, files.WAL, files.Copy} {
		if err := e.disk.removeTemp(e.inHome(name)); err != nil {
			return err
		}
	}
	// A cut between a state file and its copy is no damage, and undoing the main part's WAL repairs it.
	if p.StateDamage != nil && (e.opts.Root.Exists(files.State) || e.main.WAL == nil) {
		if err := e.setAside(files.State); err != nil {
			return err
		}
		outcome := "it was set aside, and what nodeagent had replaced is forgotten"
		if p.Record.Current != nil {
			outcome = "it was restored from its copy"
			if err := e.save(files, p.Record); err != nil {
				return err
			}
		}
		e.warn(fmt.Errorf("%w; %s", p.StateDamage, outcome))
	}
	if p.WALDamage != nil {
		if err := e.setAside(files.WAL); err != nil {
			return err
		}
		e.warn(fmt.Errorf("%w; it was set aside, and the next apply completes the node", p.WALDamage))
	}
	if p.WAL == nil {
		return nil
	}
	if err := e.undo(ctx, *abortOf(p.WAL), true); err != nil {
		return fault.New(fault.RollbackFailed, "cannot undo a run that was cut short: %w", err)
	}
	if err := e.dropWAL(files); err != nil {
		return err
	}
	e.warn(fault.New(fault.Interrupted, "an earlier run was cut short, and its changes have been undone"))
	return e.load() // a side part's state may be among the restored files
}

func abortOf(wal *state.Record) *state.Undo { return cmp.Or(wal.Abort, wal.Rollback, new(state.Undo)) }

// undo takes back an uncommitted transaction. Live state is touched only if the transaction may have got
// that far. Only a failure to restore the files is an error: the WAL must then stay. What a service
// makes of its old files is a warning, since trying again would not help.
func (e *Engine) undo(ctx context.Context, undo state.Undo, live bool) error {
	p, err := e.restoreFiles(undo)
	if err != nil || !live || e.opts.Live == nil {
		return err
	}
	if err := e.planRestoreLive(ctx, p, undo); err != nil {
		e.warn(fmt.Errorf("the old files are back, but services may still run on the new ones: %w", err))
	}
	e.actuateUndo(ctx, p)
	return nil
}
