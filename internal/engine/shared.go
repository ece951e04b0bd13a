package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/engine/state"
	"github.com/nodeagent/nodeagent/internal/format/hostsfile"
	"github.com/nodeagent/nodeagent/internal/host/tree"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

// lineEdit returns a file's new lines, what that changes in words, and whether any change of nodeagent's is
// still in them.
type lineEdit func(name string, lines []string) (edited, details []string, active bool)

// sharedFiles edits the files of which nodeagent owns only some lines.
func (c *comparison) sharedFiles() error {
	for _, f := range []struct {
		name   string
		wanted bool
		edit   lineEdit
	}{
		{desired.HostsFile, len(c.want.Hosts) > 0, c.editHosts},
		{"/etc/group", len(c.want.LeaveGroups) > 0, c.editGroups},
		{"/etc/gshadow", len(c.want.LeaveGroups) > 0, c.editGroups},
	} {
		old := c.edited(f.name)
		if !f.wanted && (old == nil && !c.findLines || old != nil && c.keptLines(*old)) {
			continue
		}
		if err := c.editFile(f.name, old, f.edit); err != nil {
			return err
		}
	}
	return nil
}

// edited returns the old ledger's entry for a shared file, or nil.
func (c *comparison) edited(name string) *state.Edited {
	if i := slices.IndexFunc(c.old.Edited, func(e state.Edited) bool { return e.Path == name }); i >= 0 {
		return &c.old.Edited[i]
	}
	return nil
}

// PlanHosts plans nodeagent's lines in /etc/hosts, and leaves the rest of the machine and the ledger as it is.
func (e *Engine) PlanHosts(lines []string) (*Plan, error) {
	p := &Plan{view: newView(e.disk), ledger: e.Record().Ledger()}
	c := &comparison{Plan: p, want: &desired.State{Hosts: lines}, old: p.ledger}
	if err := c.editFile(desired.HostsFile, c.edited(desired.HostsFile), c.editHosts); err != nil {
		return nil, err
	}
	p.ledger.Edited = c.next.Edited
	for _, other := range c.old.Edited {
		if other.Path != desired.HostsFile {
			p.ledger.Edited = append(p.ledger.Edited, other)
		}
	}
	p.seal()
	return p, nil
}

func (c *comparison) editFile(file string, old *state.Edited, edit lineEdit) error {
	content, err := c.view.disk.root.ReadFile(file)
	if err != nil && !tree.Absent(err) {
		return fault.FromOS(err)
	}
	lines := splitLines(content)
	edited, details, active := edit(file, slices.Clone(lines))
	if len(details) == 0 {
		if active {
			c.next.Edited = append(c.next.Edited, *cmp.Or(old, &state.Edited{Path: file}))
		}
		return nil
	}
	name, have, err := c.view.find(file, true, true)
	if err != nil {
		return err
	}
	if old == nil {
		old = &state.Edited{Path: file, Original: have, Sum: state.Sum(joinLines(lines))}
	}
	want := have
	if have.Kind != state.File {
		want = state.Entry{Kind: state.File, Mode: 0o644}
		if info, err := c.view.disk.root.Stat(file); err == nil {
			want.Mode = info.Mode().Perm()
		}
	}
	want.Content = joinLines(edited)
	if active {
		c.next.Edited = append(c.next.Edited, *old)
	} else if state.Sum(want.Content) == old.Sum {
		want = old.Original
	}
	c.view.put(name, have, want).Shared = &state.TextChange{Before: content, After: joinLines(edited)}
	change := changeOf(file, have, want)
	change.Detail = strings.Join(details, "; ")
	c.Changes = append(c.Changes, change)
	return nil
}

func (c *comparison) editHosts(_ string, lines []string) (edited, details []string, active bool) {
	present := map[string]bool{}
	for _, line := range lines {
		entry, ours := strings.CutSuffix(line, desired.HostsMark)
		if ours && !slices.Contains(c.want.Hosts, entry) {
			details = append(details, fmt.Sprintf("drop %q", entry))
			continue
		}
		present[strings.Join(strings.Fields(entry), " ")] = true
		edited = append(edited, line)
		active = active || ours
	}
	for _, entry := range c.want.Hosts {
		line := entry + desired.HostsMark
		if i := hostsfile.Rival(edited, entry); i >= 0 {
			details = append(details, fmt.Sprintf("put %q above line %d, which gives that name another address", entry, i+1))
			edited = slices.Insert(slices.DeleteFunc(edited, func(l string) bool { return l == line }), i, line)
			active = true
		} else if !present[entry] {
			edited = append(edited, line)
			details = append(details, fmt.Sprintf("add %q", entry))
			active = true
		}
	}
	return edited, details, active
}

// editGroups works on /etc/group and /etc/gshadow, which both list the members in their fourth field.
func (c *comparison) editGroups(name string, lines []string) (edited, details []string, active bool) {
	for i, line := range lines {
		fields := strings.Split(line, ":")
		if len(fields) != 4 {
			continue
		}
		group := fields[0]
		changes := len(details)
		members := strings.FieldsFunc(fields[3], func(r rune) bool { return r == ',' })
		left := map[string]bool{}
		for _, l := range c.old.Left {
			switch {
			case l.Path != name || l.Group != group:
			case slices.Contains(c.want.LeaveGroups, l.Membership):
				c.next.Left = append(c.next.Left, l)
				left[l.User] = true
				active = true
			case !slices.Contains(members, l.User):
				members = slices.Insert(members, min(l.Index, len(members)), l.User)
				details = append(details, l.User+" rejoins "+group)
			}
		}
		var kept []string
		for at, user := range members {
			m := desired.Membership{User: user, Group: group}
			if !slices.Contains(c.want.LeaveGroups, m) {
				kept = append(kept, user)
				continue
			}
			if !left[user] {
				c.next.Left = append(c.next.Left, state.Left{Membership: m, Path: name, Index: at})
			}
			detail := user + " leaves " + group
			if slices.Contains(c.want.KeptGroups, m) {
				detail = user + " is taken off this file's line for " + group + ", but stays a member"
			}
			details = append(details, detail)
			active = true
		}
		if len(details) > changes {
			fields[3] = strings.Join(kept, ",")
			lines[i] = strings.Join(fields, ":")
		}
	}
	return lines, details, active
}

// revertLines takes one transaction's changes out of a text that others have edited since. It reports
// whether it found all of them.
func revertLines(current []byte, edit state.TextChange) (reverted []byte, whole bool) {
	before, after := splitLines(edit.Before), splitLines(edit.After)
	lines := splitLines(current)
	removed := slices.DeleteFunc(slices.Clone(before), func(l string) bool { return slices.Contains(after, l) })
	whole = true
	for _, added := range after {
		if slices.Contains(before, added) {
			continue
		}
		// A group's line is rewritten in place; a hosts line only comes or goes.
		var original []string
		group, _, _ := strings.Cut(added, ":")
		if i := slices.IndexFunc(removed, func(l string) bool { return strings.HasPrefix(l, group+":") }); i >= 0 {
			original = []string{removed[i]}
			removed = slices.Delete(removed, i, i+1)
		}
		if i := slices.Index(lines, added); i >= 0 {
			lines = slices.Replace(lines, i, i+1, original...)
		} else if original != nil && !slices.Contains(lines, original[0]) {
			whole = false
		}
	}
	for _, line := range removed {
		if !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	return joinLines(lines), whole
}

func splitLines(content []byte) []string {
	if len(content) == 0 {
		return nil
	}
	return strings.Split(strings.TrimSuffix(string(content), "\n"), "\n")
}

func joinLines(lines []string) []byte {
	if len(lines) == 0 {
		return nil
	}
	return []byte(strings.Join(lines, "\n") + "\n")
}
