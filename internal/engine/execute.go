package engine

import (
	"context"
	"maps"
	"path"
	"slices"

	"github.com/nodeagent/nodeagent/internal/engine/state"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

// execute takes the steps and makes them durable. Everything that needs space is written and synced
// before the first file is replaced, so a full disk changes nothing and a power cut tears nothing.
// Up to that point it gives up when ctx ends.
func (d disk) execute(ctx context.Context, steps []*step) error {
	var staged []string
	for _, s := range steps {
		if err := d.prepare(s); err != nil {
			return err
		}
		if s.after.Kind == state.File && !s.ModeOnly {
			staged = append(staged, tempName(s.Path))
		}
	}
	if err := d.sync(staged...); err != nil {
		return err
	}
	if err := fault.FromContext(ctx, "writing files"); err != nil {
		return err
	}
	// unsynced holds the directories and modes that have changed since the last sync.
	unsynced := map[string]bool{}
	flush := func() error {
		defer clear(unsynced)
		return d.sync(slices.Sorted(maps.Keys(unsynced))...)
	}
	steps = slices.SortedStableFunc(slices.Values(steps), func(a, b *step) int { return int(a.turn() - b.turn()) })
	for i, s := range steps {
		// Only a machine that boots needs the order to outlast a power cut.
		if i > 0 && s.turn() != steps[i-1].turn() && (steps[i-1].turn() == bootUnitComes || s.turn() == bootUnitGoes) && d.boots {
			if err := flush(); err != nil {
				return err
			}
		}
		if err := d.finish(s); err != nil {
			return err
		}
		if s.ModeOnly || s.after.Kind == state.Dir {
			unsynced[s.Path] = true
		} else {
			delete(unsynced, s.Path)
		}
		if !s.ModeOnly {
			unsynced[path.Dir(s.Path)] = true
		}
	}
	return flush()
}

// turn orders the steps so that nodeagent.service, which undoes a transaction that a power cut has
// stopped, is in place and enabled for as long as anything is half done.
type turn int

const (
	directoryComes turn = iota
	bootUnitComes
	ordinary
	bootUnitGoes
	directoryGoes
)

func (s *step) turn() turn {
	switch isBootUnit := path.Base(s.Path) == desired.Nodeagent; {
	case s.after.Kind == state.Dir:
		return directoryComes
	case s.Before.Kind == state.Dir:
		return directoryGoes
	case isBootUnit && s.Before.Kind == state.Absent:
		return bootUnitComes
	case isBootUnit && s.after.Kind == state.Absent:
		return bootUnitGoes
	}
	return ordinary
}

func (d disk) prepare(s *step) error {
	switch {
	case s.ModeOnly, s.after.Kind == state.Absent:
		return nil
	case s.after.Kind != state.Dir:
		return d.stage(s.Path, s.after)
	case s.Before.Kind != state.Absent:
		if err := d.remove(s.Path); err != nil {
			return err
		}
	}
	return d.mkdir(s.Path, s.after)
}

func (d disk) finish(s *step) error {
	switch {
	case s.ModeOnly:
		return d.chmod(s.Path, s.after)
	case s.after.Kind == state.Dir, s.after.Kind == state.Absent && s.Before.Kind == state.Absent:
		return nil
	case s.after.Kind == state.Absent:
		return d.remove(s.Path)
	case s.Before.Kind == state.Dir:
		if err := d.remove(s.Path); err != nil {
			return err
		}
	}
	return d.rename(tempName(s.Path), s.Path)
}
