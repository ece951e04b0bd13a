package engine

import (
	"bytes"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/engine/state"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

// Mark tells nodeagent's files from other people's without a ledger.
type Mark struct {
	// Pattern may have wildcards in any element. Text is in the file's content, or in the link's target.
	Pattern, Text string
	// Effects follow the removal of such a file.
	Effects []desired.Effect
	// Keep has such a file named instead of removed.
	Keep bool
}

// ownsDir reports whether a marked file's directory goes with its last file, as one for a single registry or unit does.
func (m Mark) ownsDir() bool {
	dir := path.Dir(m.Pattern)
	return hasWildcard(dir) || path.Dir(dir) == desired.UnitDir
}

// find returns the paths that bear the mark. What cannot be read bears none.
func (m Mark) find(d disk) []string {
	return slices.DeleteFunc(d.glob(m.Pattern), func(name string) bool {
		_, e, err := newView(d).find(name, false, true)
		return err != nil || e.Kind != state.File && e.Kind != state.Link || !bytes.Contains(e.Content, []byte(m.Text))
	})
}

func (d disk) glob(pattern string) []string {
	if !hasWildcard(pattern) {
		return []string{pattern}
	}
	var names []string
	for _, dir := range d.glob(path.Dir(pattern)) {
		matches, _ := d.root.Glob(path.Join(dir, path.Base(pattern)))
		names = append(names, matches...)
	}
	return names
}

func hasWildcard(pattern string) bool { return strings.ContainsAny(pattern, "*?[") }

// findMarked looks for nodeagent's files when the ledger may lack some. A plan that is only shown always looks,
// so that a file which was left is named for as long as it is there.
func (e *Engine) findMarked(c *comparison) {
	p := c.part
	c.forgotten = p.StateDamage != nil || p.WALDamage != nil || e.main.WALDamage != nil
	if !c.forgotten && p.Record.Current == nil && e.main.WAL == nil && p.Witness.Pattern != "" {
		if c.forgotten = len(p.Witness.find(e.disk)) > 0; c.forgotten && p == e.main {
			c.warn(fault.StateDamaged, "nodeagent has configured this node, but %s holds no state: what it replaced, "+
				"the previous config, any hold and any value from --set-secret are forgotten", state.Home)
		}
	}
	c.findLines = c.forgotten && p == e.main // a side part has none, and must leave them
	if !c.forgotten && (e.locked || e.main.WAL != nil) {
		return
	}
	c.marked = map[string]Mark{}
	for _, m := range p.Marks {
		for _, name := range m.find(e.disk) {
			c.marked[name] = m
			if c.forgotten && m.ownsDir() {
				c.old.Dirs = append(slices.Clip(c.old.Dirs), path.Dir(name))
			}
		}
	}
}

// wroteEarlier reports whether the file at f's path, which the ledger lacks, is nodeagent's own and not worth
// putting back. same says that it has f's content.
func (c *comparison) wroteEarlier(f desired.File, same bool) bool {
	m, marked := c.marked[f.Path]
	return c.forgotten && (marked && !m.Keep || same && f.Display != nil)
}

// strays deals with the marked files that are neither wanted nor in the ledger. It enters them there, so that they
// are dropped. But beside a whole ledger such a file is someone's copy, and is only named.
func (c *comparison) strays() error {
	for _, o := range slices.Concat(c.old.Files, c.next.Files) {
		delete(c.marked, o.Path)
	}
	for _, name := range slices.Sorted(maps.Keys(c.marked)) {
		if m := c.marked[name]; c.forgotten && !m.Keep {
			c.owned[name] = state.Owned{Path: name, Effects: m.Effects}
			c.old.Files = append(slices.Clip(c.old.Files), c.owned[name])
			if err := c.keepStray(name, m); err != nil {
				return err
			}
		} else if !slices.Contains(c.want.DeferredFiles, name) {
			c.warn(fault.FileUnwanted, "%s looks like nodeagent's, but the config does not call for it and the state does not list it; "+
				"it stays in force until you delete or replace it", name)
		}
	}
	return nil
}

// keepStray plans a copy of a file that may be someone's own, made from one of ours under another name.
func (c *comparison) keepStray(name string, m Mark) error {
	_, have, err := c.view.find(name, false, true)
	if err == nil && have.Kind == state.File && hasWildcard(m.Pattern) {
		c.edits = append(c.edits, state.Source{Name: editsDir + name, Data: have.Content})
		c.Notes = append(c.Notes, name+" looks like nodeagent's, but may be someone's copy; it goes to "+editsDir+name)
	}
	return err
}

func (p *Plan) warn(code fault.Code, format string, args ...any) {
	p.Warnings = append(p.Warnings, fault.Warning{Code: code, Message: fmt.Sprintf(format, args...)})
}
