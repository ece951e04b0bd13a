package engine

import (
	"bytes"
	"io/fs"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/engine/state"
	"github.com/nodeagent/nodeagent/internal/model/change"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

// files compares everything that lives in the filesystem.
func (c *comparison) files() error {
	c.owned = make(map[string]state.Owned, len(c.old.Files))
	for _, o := range c.old.Files {
		c.owned[o.Path] = o
	}
	firstDir := len(c.view.created)
	for _, compare := range []func() error{c.dirs, c.wantedFiles, c.unitLinks, c.keptFiles, c.strays, c.droppedFiles, c.tighten, c.sharedFiles} {
		if err := compare(); err != nil {
			return err
		}
	}
	c.next.Dirs = slices.Compact(slices.Sorted(slices.Values(slices.Concat(c.old.Dirs, c.view.created[firstDir:]))))
	return nil
}

func (c *comparison) dirs() error {
	for _, d := range c.want.Dirs {
		if err := c.view.wantDir(d.Path, d.Mode); err != nil {
			return err
		}
		if s, ok := c.view.byPath[c.view.dirs[d.Path]]; ok {
			c.Changes = append(c.Changes, changeOf(d.Path, s.Before, s.after))
		}
	}
	return nil
}

func (c *comparison) wantedFiles() error {
	for _, f := range c.want.Files {
		want := state.Entry{Kind: state.File, Mode: f.Mode, Content: f.Content}
		if c.view.disk.privileged {
			want.UID, want.GID = f.Owner.UID, f.Owner.GID
		}
		if err := c.own(f, want); err != nil {
			return err
		}
	}
	return nil
}

// own makes want stand at f.Path, and enters that in the ledger.
func (c *comparison) own(f desired.File, want state.Entry) error {
	name, have, err := c.view.find(f.Path, true, true)
	if err != nil {
		return err
	}
	if have.Kind == state.Dir || have.Kind == state.Special {
		return fault.New(fault.PathConflict, "%s is a %s, but a file belongs there", f.Path, have.Kind)
	}
	old, wasOwned := c.owned[f.Path]
	delete(c.owned, f.Path)
	next := state.Owned{Path: f.Path, Sum: want.Sum(), Seed: f.Seed, Original: old.Original}
	next.Display = append(next.Display, f.Display...)
	next.Effects = append(next.Effects, f.Effects...)
	if f.EffectKey != nil {
		next.EffectSum = state.Sum(f.EffectKey)
	}
	same := have.Kind == want.Kind && bytes.Equal(have.Content, want.Content)
	if f.Seed && !same && (len(f.Content) == 0 || takenOver(have, old.Sum)) {
		if wasOwned {
			c.next.Files = append(c.next.Files, old)
		}
		if len(f.Content) > 0 {
			c.Notes = append(c.Notes, f.Path+" was put there by someone else, and is kept")
		}
		return c.limitMode(f.Path, f.Mode)
	}
	// What render delivered is nodeagent's own, not something to put back later.
	superseded := f.Superseded != nil && have.Kind == state.File && bytes.Equal(have.Content, f.Superseded)
	if ours := superseded || same && f.Deliver || c.wroteEarlier(f, same); !wasOwned && !ours {
		next.Original = have
	}
	if have.Sum() == old.Sum {
		next.Edited = old.Edited
	} else {
		next.Edited = wasOwned && same && !f.Seed
	}
	c.next.Files = append(c.next.Files, next)
	if sameEntry(have, want) {
		return nil
	}
	shown := f.Content
	if f.Display != nil {
		shown = f.Display
	}
	c.replace(name, have, want, old, next, change.Own(shown), shown)
	switch untouched := have.Sum() == old.Sum; {
	case same:
	case superseded:
		c.ask(f.Path, nil)
	case !untouched || next.EffectSum == "" || next.EffectSum != old.EffectSum:
		c.ask(f.Path, f.Effects)
	}
	return nil
}

// takenOver reports whether someone else has put their own content in a Seed file.
func takenOver(have state.Entry, ourSum string) bool {
	return len(bytes.TrimSpace(have.Content)) > 0 && have.Sum() != ourSum
}

// replace plans the step and the change from have to want, for a file that old and next describe. The lines
// of safe may be shown where someone else's file has them too.
func (c *comparison) replace(name string, have, want state.Entry, old, next state.Owned, after change.Text, safe []byte) {
	s := c.view.put(name, have, want)
	if next.Seed {
		s.SeedSum = want.Sum()
	}
	ch := changeOf(next.Path, have, want)
	if ch.Action != change.Chmod {
		ch.After = after
		switch {
		case have.Kind == state.File && (string(old.Display) == desired.AllSecret || string(next.Display) == desired.AllSecret):
			ch.Before = change.Own([]byte(desired.AllSecret))
		case have.Sum() != old.Sum || have.Kind != state.File:
			ch.Before = foreignText(have, old.Display, safe)
		case old.Display != nil:
			ch.Before = change.Own(old.Display)
		default:
			ch.Before = change.Own(have.Content)
		}
	}
	c.Changes = append(c.Changes, ch)
}

func (c *comparison) ask(name string, effects []desired.Effect) {
	if reloadsSystemd(name) {
		c.asked = append(c.asked, desired.Effect{Action: desired.DaemonReload})
	}
	c.asked = append(c.asked, effects...)
}

// droppedFiles gives back what is owned but no longer wanted.
func (c *comparison) droppedFiles() error {
	for _, old := range c.old.Files {
		if _, dropped := c.owned[old.Path]; !dropped {
			continue
		}
		c.Drops = true
		name, have, err := c.view.find(old.Path, old.Original.Kind != state.Absent, true)
		switch {
		case err != nil:
			return err
		case sameEntry(have, old.Original):
		case have.Kind == state.Dir, have.Kind == state.Special, old.Seed && takenOver(have, old.Sum):
			c.Notes = append(c.Notes, old.Path+" was put there by someone else, and is kept")
		default:
			ours := old.Display
			if ours == nil && have.Sum() == old.Sum {
				ours = have.Content
			}
			after := foreignText(old.Original, ours)
			if old.Original.Kind == state.File && string(ours) == desired.AllSecret {
				after = change.Own(ours)
			}
			c.replace(name, have, old.Original, old, old, after, nil)
			c.ask(old.Path, old.Effects)
			c.keepEdit(old, have)
		}
	}
	return nil
}

func (c *comparison) tighten() error {
	for _, t := range c.want.Tighten {
		if err := c.limitMode(t.Path, t.Max); err != nil {
			return err
		}
	}
	return nil
}

func (c *comparison) limitMode(file string, limit fs.FileMode) error {
	name, have, err := c.view.find(file, false, false)
	if err == nil && have.Kind == state.Link {
		if name, err = c.view.disk.root.Resolve(name); err == nil {
			have, err = c.view.entry(name, false)
		}
	}
	if err != nil || have.Kind != state.File || have.Mode&^limit == 0 || strings.HasPrefix(name, "/usr/") {
		return fault.FromOS(err)
	}
	want := have
	want.Mode &= limit
	_, planned := c.view.byPath[name]
	c.view.put(name, have, want).ModeOnly = !planned
	c.Changes = append(c.Changes, changeOf(file, have, want))
	return nil
}
