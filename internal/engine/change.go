package engine

import (
	"fmt"
	"path"
	"strings"

	"github.com/nodeagent/nodeagent/internal/engine/state"
	"github.com/nodeagent/nodeagent/internal/model/change"
	"github.com/nodeagent/nodeagent/internal/model/desired"
)

// foreignText wraps content that someone else wrote at a path of ours.
func foreignText(e state.Entry, safe ...[]byte) change.Text {
	if e.Kind != state.File {
		return change.Text{}
	}
	return change.Foreign(e.Content, safe...)
}

func changeOf(name string, before, after state.Entry) change.Change {
	c := change.Change{Action: change.Update, Kind: change.Kind(after.Kind), Name: name, From: describe(before), To: describe(after)}
	switch {
	case before.Kind == state.Absent:
		c.Action = change.Create
	case after.Kind == state.Absent:
		c.Action = change.Remove
		c.Kind = change.Kind(before.Kind)
	case before.Sum() == after.Sum():
		c.Action = change.Chmod
	}
	switch {
	case !strings.HasPrefix(name, desired.UnitDir+"/"):
	case sameEntry(after, link(maskTarget)):
		c.Masks = path.Base(name)
	case c.Action == change.Create && strings.HasSuffix(path.Dir(name), ".wants"):
		c.Enables = path.Base(name)
	}
	return c
}

func describe(e state.Entry) string {
	switch {
	case e.Kind == state.Absent:
		return ""
	case e.Kind == state.Link:
		return "link to " + string(e.Content)
	case e.UID != 0 || e.GID != 0:
		return fmt.Sprintf("%04o %d:%d", e.Mode.Perm(), e.UID, e.GID)
	}
	return fmt.Sprintf("%04o", e.Mode.Perm())
}
