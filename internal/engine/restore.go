package engine

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/nodeagent/nodeagent/internal/engine/state"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

// planRestore plans the undoing from wherever the machine now stands, so it serves a finished
// transaction and one that was cut short at any step alike.
func (e *Engine) planRestore(undo state.Undo) (*Plan, error) {
	p := &Plan{view: newView(e.disk), Notes: slices.Clone(undo.Stays)}
	for _, u := range slices.Backward(undo.Paths) {
		if err := p.restorePath(u); err != nil {
			return nil, err
		}
	}
	return p, nil
}

// planRestoreLive adds the sysctls and effects to a plan of planRestore's.
func (e *Engine) planRestoreLive(ctx context.Context, p *Plan, undo state.Undo) error {
	if e.opts.Live != nil {
		for _, s := range undo.Sysctls {
			if _, _, err := p.sysctl(e.opts.Live, desired.Sysctl{Key: s.Key, Value: s.Value, Optional: true}); err != nil {
				return err
			}
		}
	}
	status, err := e.unitStatus(ctx, nil, undo.Effects, undo.QueuedEffects)
	e.schedule(p, status, undo.Effects, undo.QueuedEffects)
	// What was already as it should be is not to be flipped if this plan is undone in its turn.
	p.undo.Effects = e.reversed(p.effects, status)
	p.undo.QueuedEffects = e.reversed(p.queued, nil)
	p.undo.NoBootWait = undo.NoBootWait
	return err
}

func (p *Plan) restorePath(u state.PathUndo) error {
	v := p.view
	want := u.Before
	name, have, err := v.find(u.Path, want.Kind != state.Absent && !u.ModeOnly, !u.ModeOnly)
	if err != nil || sameEntry(have, want) || u.ModeOnly && have.Kind != want.Kind {
		return err
	}
	keep := func(why string) error {
		p.Notes = append(p.Notes, u.Path+" "+why)
		return nil
	}
	switch {
	case have.Kind == state.Dir && want.Kind != state.Dir:
		switch empty, err := v.empty(name, nil); {
		case err != nil:
			return err
		case empty:
		case want.Kind != state.Absent:
			return fault.New(fault.PathConflict, "%s is a directory that is not empty, but a %s belongs there", u.Path, want.Kind)
		case u.Quiet:
			return nil
		default:
			return keep("stays, because it is no longer empty")
		}
		delete(v.dirs, u.Path)
	case u.SeedSum != "" && takenOver(have, u.SeedSum):
		return keep("was put there by someone else, and is kept")
	case u.Shared != nil && have.Kind == state.File && !bytes.Equal(have.Content, u.Shared.After):
		var whole bool
		want = have
		if want.Content, whole = revertLines(have.Content, *u.Shared); !whole {
			p.Notes = append(p.Notes, fmt.Sprintf("%s has been edited since in the same lines, which stay as they are", u.Path))
		}
		if sameEntry(have, want) {
			return nil
		}
	}
	s := v.put(name, have, want)
	s.ModeOnly = u.ModeOnly || have.Kind == state.Dir && want.Kind == state.Dir
	s.Quiet = u.Quiet
	if !u.Quiet {
		p.Changes = append(p.Changes, changeOf(u.Path, have, want))
	}
	return nil
}

// restoreFiles puts back every path of a transaction that did not commit, and removes what it had staged.
func (e *Engine) restoreFiles(undo state.Undo) (*Plan, error) {
	v := newView(e.disk)
	for _, u := range undo.Paths {
		name, _, err := v.find(u.Path, false, false)
		if err == nil && name != "" {
			err = e.disk.removeTemp(name)
		}
		if err != nil {
			return nil, err
		}
	}
	p, err := e.planRestore(undo)
	if err != nil {
		return nil, err
	}
	return p, e.disk.execute(context.Background(), p.view.steps)
}
