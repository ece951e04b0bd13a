// Package change describes one difference between a machine and its desired state.
package change

import (
	"cmp"
	"fmt"
	"math/bits"

	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/redact"
)

// Action is what a change does.
type Action string

// The first four act on a path.
const (
	Create Action = "create"
	Update Action = "update"
	Remove Action = "remove"
	Chmod  Action = "chmod"
	Set    Action = "set"
	Load   Action = "load"
	Mount  Action = "mount"
)

// Kind is what a change acts on.
type Kind string

// The kinds of change.
const (
	File    Kind = "file"
	Link    Kind = "link"
	Dir     Kind = "directory"
	Sysctl  Kind = "sysctl"
	SELinux Kind = "selinux"
	// HugePages is a number of them. Memory is any other setting of the memory section.
	HugePages Kind = "hugepages"
	Memory    Kind = "memory"
	Module    Kind = "module"
	Disk      Kind = "disk"
)

// Change is one difference. The fields without a JSON key are not in a report that was read from disk.
type Change struct {
	Action Action `json:"action"`
	Kind   Kind   `json:"kind"`
	// Name is a path, a sysctl's key or a module's name.
	Name string `json:"name"`
	// From and To are a sysctl's values. For anything else they are only for display: a mode, or a link's target.
	From string `json:"from,omitempty"`
	To   string `json:"to,omitempty"`
	// Detail says in words what changes in a file whose content is never shown.
	Detail string `json:"detail,omitempty"`
	// Diff is set in a plan, and holds no secret.
	Diff string `json:"diff,omitempty"`

	// Masks and Enables name the unit that a link does this to.
	Masks   string `json:"-"`
	Enables string `json:"-"`
	// Floor is set for a sysctl that may also be higher than To.
	Floor  bool `json:"-"`
	Before Text `json:"-"`
	After  Text `json:"-"`
}

// OfSysctl returns the change that sets s, whose value is have.
func OfSysctl(s desired.Sysctl, have string) Change {
	c := Change{Action: Set, Kind: Sysctl, Name: s.Key, From: have, To: s.Value, Floor: s.Floor}
	switch pageBytes := cmp.Or(s.PageBytes, desired.PoolPageBytes(s.Key)); {
	case s.Key == desired.SELinuxEnforce:
		return Change{Action: Set, Kind: SELinux, Name: "SELinux mode", From: facts.SELinuxMode(have), To: facts.SELinuxMode(s.Value)}
	case s.Key == desired.TransparentHugePages:
		c.Kind = Memory
		c.Name = "transparent huge pages"
	case s.Key == desired.SwapSize:
		c.Kind = Memory
		c.Name = "swap in " + desired.SwapFile
	case pageBytes > 0:
		c.Kind = HugePages
		c.Name = "huge pages of " + pageSize(pageBytes)
	}
	return c
}

// pageSize spells a power of two as the Node's resources do.
func pageSize(bytes int64) string {
	unit := min(3, max(1, bits.TrailingZeros64(uint64(bytes))/10))
	return fmt.Sprintf("%d%ci", bytes>>(10*unit), "KMG"[unit-1])
}

// Texts returns a file's content on both sides, without secrets. Both are empty where there is nothing to show.
func (c Change) Texts(r redact.Redactor) (before, after string) {
	return c.Before.show(r), c.After.show(r)
}

// Text is a file's content, which can be read only through a Redactor.
type Text struct {
	content []byte
	foreign bool
	safe    [][]byte
}

// Own is content that nodeagent rendered, with its secrets already replaced.
func Own(content []byte) Text { return Text{content: content} }

// Foreign is someone else's content, which may hold unknown secrets. The lines of the safe texts may be shown.
func Foreign(content []byte, safe ...[]byte) Text {
	return Text{content: content, foreign: true, safe: safe}
}

func (t Text) show(r redact.Redactor) string {
	if t.foreign {
		return r.Opaque(t.content, t.safe...)
	}
	return r.Vouched(string(t.content))
}
