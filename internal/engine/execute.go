package engine

import (
	"path"
	"slices"

	"github.com/nodeagent/nodeagent/internal/state"
)

// execute takes the steps and makes them durable. Everything that needs space is written and synced
// before the first file is replaced, so a full disk changes nothing and a power cut tears nothing.
// It gives up when interrupted, which may be nil, returns an error.
func (d disk) execute(steps []*step, interrupted func() error) error {
	var staged, changed []string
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
	if interrupted != nil {
		if err := interrupted(); err != nil {
			return err
		}
	}
	gone := map[string]bool{}
	for _, s := range steps {
		if err := d.finish(s); err != nil {
			return err
		}
		gone[s.Path] = s.Before.Kind == state.Dir && s.after.Kind != state.Dir
		if s.ModeOnly || s.after.Kind == state.Dir {
			changed = append(changed, s.Path)
		}
		if !s.ModeOnly {
			changed = append(changed, path.Dir(s.Path))
		}
	}
	slices.Sort(changed)
	return d.sync(slices.DeleteFunc(slices.Compact(changed), func(dir string) bool { return gone[dir] })...)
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
	return d.publish(s.Path)
}
