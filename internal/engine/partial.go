package engine

import (
	"slices"

	"github.com/nodeagent/nodeagent/internal/engine/state"
	"github.com/nodeagent/nodeagent/internal/model/desired"
)

// A partial state is completed from the ledger of the generation whose config it was rendered from.

// keptFiles leaves that generation's other files as they are. For a rollback it puts back their old bytes.
func (c *comparison) keptFiles() error {
	for _, o := range c.kept.Files {
		if slices.ContainsFunc(c.next.Files, func(wanted state.Owned) bool { return wanted.Path == o.Path }) {
			continue
		}
		current, owned := c.owned[o.Path]
		if current.Sum != o.Sum {
			if entry, found := c.part.Record.Earlier(o); found {
				if err := c.restoreKept(o, entry); err != nil {
					return err
				}
				continue
			}
			c.Notes = append(c.Notes, o.Path+" stays as it is: it cannot be rendered, and its old content was not kept")
		}
		if owned {
			c.next.Files = append(c.next.Files, current)
			delete(c.owned, o.Path)
		}
	}
	return nil
}

func (c *comparison) restoreKept(o state.Owned, entry state.Entry) error {
	file := desired.File{Path: o.Path, Content: entry.Content, Display: o.Display, Effects: o.Effects, Seed: o.Seed, Mode: entry.Mode}
	return c.own(file, entry)
}

// keptLines reports whether the lines in a shared file stay because of c.kept, and enters them in the ledger.
func (c *comparison) keptLines(old state.Edited) bool {
	if !slices.ContainsFunc(c.kept.Edited, func(e state.Edited) bool { return e.Path == old.Path }) {
		return false
	}
	c.next.Edited = append(c.next.Edited, old)
	for _, left := range c.old.Left {
		if left.Path == old.Path {
			c.next.Left = append(c.next.Left, left)
		}
	}
	return true
}

// replaced returns the files of the previous generation that next would otherwise have no way back to.
func replaced(old, next state.Record) []state.PathUndo {
	if next.Previous == nil || next.Rollback != nil {
		return nil
	}
	var files []state.PathUndo
	for _, o := range next.Previous.Ledger.Files {
		if slices.ContainsFunc(next.Ledger().Files, func(now state.Owned) bool { return now.Path == o.Path && now.Sum == o.Sum }) {
			continue
		}
		entry, found := next.Earlier(o)
		if !found {
			entry, found = old.Earlier(o)
		}
		if found {
			files = append(files, state.PathUndo{Path: o.Path, Before: entry})
		}
	}
	return files
}
