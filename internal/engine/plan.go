package engine

import (
	"context"
	"encoding/base64"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/engine/state"
	"github.com/nodeagent/nodeagent/internal/host/tree"
	"github.com/nodeagent/nodeagent/internal/model/change"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

// Plan is everything that one transaction will do.
type Plan struct {
	Changes []change.Change
	// Effects are in the order in which they happen. For a directory tree they are what a running node
	// would need, and do not happen.
	Effects []desired.Effect
	// Notes say what is left as it is, and why.
	Notes    []string
	Warnings []fault.Warning
	// Drops is set when something that nodeagent owns is no longer wanted.
	Drops bool

	// restores is set for a plan of PlanUndo's, which has no ledger.
	restores bool

	view    *view
	edits   []state.Source
	modules []string
	sysctls []desired.Sysctl
	// effects happen inside the transaction. queued are those of the side parts, which follow it.
	effects, queued []desired.Effect
	// custom are the operator's units, and failing the units that had failed when the plan was made.
	custom, failing []string
	undo            state.Undo
	ledger          state.Ledger
}

// Empty reports whether the machine is already as desired.
func (p *Plan) Empty() bool { return len(p.Changes) == 0 && len(p.Effects) == 0 }

// comparison works out one part of the Target against its ledger.
type comparison struct {
	*Plan
	part      *part
	want      *desired.State
	old, next state.Ledger
	// kept completes a partial state: see partial.go.
	kept  state.Ledger
	owned map[string]state.Owned
	// forgotten is set when the ledger was lost, or may lack what a run wrote. marked has the files that bear a Mark.
	forgotten bool
	marked    map[string]Mark
	// findLines has nodeagent's lines in shared files looked for although the ledger lists none.
	findLines bool
	// asked collects the effects of the files that change, and the starts and stops.
	asked []desired.Effect
	// enabled are the units that get a link.
	enabled []string
}

// Plan compares the machine with the target.
func (e *Engine) Plan(ctx context.Context, target Target) (*Plan, error) {
	return e.plan(ctx, target, e.Record().Ledger())
}

// plan takes the main part's ledger from when the target's config was in force.
func (e *Engine) plan(ctx context.Context, target Target, applied state.Ledger) (*Plan, error) {
	p := &Plan{view: newView(e.disk)}
	var parts []*comparison
	for _, part := range e.parts {
		if target[part.Part] == nil {
			continue
		}
		c := &comparison{Plan: p, part: part, want: target[part.Part], old: part.Record.Ledger()}
		e.findMarked(c)
		c.next.Programs = c.want.Programs
		if c.want.Partial {
			c.kept = c.old // a side part has no generations
			if part == e.main {
				c.kept = applied
			}
		}
		if err := c.files(); err != nil {
			return nil, err
		}
		parts = append(parts, c)
	}
	if err := p.pruneDirs(parts); err != nil {
		return nil, err
	}
	if err := e.compareLive(ctx, p, parts); err != nil {
		return nil, err
	}
	for _, c := range parts {
		if c.part == e.own {
			p.ledger = c.next
		} else if err := c.planState(); err != nil {
			return nil, err
		}
	}
	p.seal()
	return p, p.checkSize(0)
}

// planState writes a side part's state as files of the transaction, so that it is committed or undone with it.
func (c *comparison) planState() error {
	if reflect.DeepEqual(c.old, c.next) {
		return nil
	}
	content := state.Encode(state.Record{Current: &state.Generation{Ledger: c.next}})
	for _, file := range []string{c.part.Files.State, c.part.Files.Copy} {
		name, before, err := c.view.find(file, true, true)
		if err != nil {
			return err
		}
		c.view.put(name, before, state.Entry{Kind: state.File, Mode: 0o600, Content: content}).Quiet = true
	}
	return nil
}

// seal fills in what follows from the steps and effects.
func (p *Plan) seal() {
	for _, s := range p.view.steps {
		p.undo.Paths = append(p.undo.Paths, s.PathUndo)
	}
	p.Effects = slices.Concat(p.effects, p.queued)
}

// checkSize refuses a plan whose state could not be read back. It takes the state's size, where that is known.
func (p *Plan) checkSize(size int) error {
	kept := slices.Clone(p.undo.Paths)
	for _, o := range p.ledger.Files {
		kept = append(kept, state.PathUndo{Path: o.Path, Before: o.Original})
	}
	var largest state.PathUndo
	total := 0
	for _, u := range kept {
		if total += len(u.Before.Content); len(u.Before.Content) > len(largest.Before.Content) {
			largest = u
		}
	}
	if max(size, base64.StdEncoding.EncodedLen(total)) <= tree.MaxFileSize {
		return nil
	}
	return fault.New(fault.PathConflict, "the files to be replaced are too large to keep for a rollback; the largest is %s, with %d MiB",
		largest.Path, len(largest.Before.Content)>>20)
}

// pruneDirs removes the directories that nodeagent created and that this plan empties.
func (p *Plan) pruneDirs(parts []*comparison) error {
	v := p.view
	occupied, emptied := map[string]bool{}, map[string]bool{}
	for _, s := range v.steps {
		if s.after.Kind == state.Absent {
			emptied[path.Dir(s.Path)] = true
		} else {
			occupied[path.Dir(s.Path)] = true
		}
	}
	ours := map[string]bool{}
	for _, c := range parts {
		for _, dir := range c.next.Dirs {
			ours[dir] = true
		}
		for _, dir := range c.want.Dirs {
			occupied[dir.Path] = true
		}
	}
	for _, dir := range slices.Backward(slices.Sorted(maps.Keys(ours))) {
		if !emptied[dir] {
			continue
		}
		before, err := v.entry(dir, false)
		if err != nil {
			return err
		}
		if empty, err := v.empty(dir, occupied); err != nil {
			return err
		} else if empty {
			v.put(dir, before, state.Entry{}).Quiet = true
			emptied[path.Dir(dir)] = true
			delete(ours, dir)
		}
	}
	for _, c := range parts {
		c.next.Dirs = append([]string(nil), slices.DeleteFunc(c.next.Dirs, func(dir string) bool { return !ours[dir] })...)
	}
	return nil
}

// rewrites reports whether the plan changes more than modes and live state.
func (p *Plan) rewrites() bool {
	return slices.ContainsFunc(p.view.steps, func(s *step) bool { return !s.ModeOnly && !s.Quiet })
}

// reloadsSystemd reports whether systemd must read a changed path now. A link in a target's .wants only matters at boot.
func reloadsSystemd(name string) bool {
	return strings.HasPrefix(name, desired.UnitDir+"/") && !strings.HasSuffix(path.Dir(name), ".target.wants")
}
