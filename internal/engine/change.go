package engine

import (
	"fmt"
	"strings"

	"github.com/nodeagent/nodeagent/internal/engine/state"
	"github.com/nodeagent/nodeagent/internal/model/redact"
)

// Change is one difference between the machine and the desired state.
type Change struct {
	// Action is create, update, remove, chmod, set, load or mount.
	Action string `json:"action"`
	// Kind is file, link, directory, sysctl, selinux, module or disk.
	Kind string `json:"kind"`
	// Name is a path, a sysctl's key or a module's name.
	Name string `json:"name"`
	// From and To describe the two sides without their content: a mode, a link's target or a value.
	From string `json:"from,omitempty"`
	To   string `json:"to,omitempty"`
	// Detail says in words what changes in a file whose content is never shown.
	Detail string `json:"detail,omitempty"`

	before, after text
}

// Texts returns a file's content on both sides, without secrets. Both are empty where there is nothing to show.
func (c Change) Texts(r redact.Redactor) (before, after string) {
	return c.before.show(r), c.after.show(r)
}

// text is content that may still need redacting.
type text struct {
	content []byte
	// foreign is set when nodeagent did not write the content, and opaque when it may then hold secrets.
	foreign, opaque bool
	// safe holds texts whose lines may be shown.
	safe [][]byte
}

func (t text) show(r redact.Redactor) string {
	switch {
	case !t.foreign:
		return string(t.content)
	case t.opaque:
		return r.Opaque(t.content, t.safe...)
	}
	return r.Text(string(t.content))
}

// foreignText wraps content that someone else wrote at a path of ours.
func foreignText(name string, e state.Entry, secret bool, safe ...[]byte) text {
	if e.Kind != state.File {
		return text{}
	}
	// Any hosts.toml may carry an Authorization header, whatever ours does.
	return text{content: e.Content, foreign: true, opaque: secret || strings.HasPrefix(name, "/etc/containerd/"), safe: safe}
}

func changeOf(name string, before, after state.Entry) Change {
	c := Change{Action: "update", Kind: string(after.Kind), Name: name, From: describe(before), To: describe(after)}
	switch {
	case before.Kind == state.Absent:
		c.Action = "create"
	case after.Kind == state.Absent:
		c.Action, c.Kind = "remove", string(before.Kind)
	case before.Sum() == after.Sum():
		c.Action = "chmod"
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
