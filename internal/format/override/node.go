package override

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/format/nodefiles"
	"github.com/nodeagent/nodeagent/internal/format/unitconf"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/paths"
)

// Root is the node's files. A tree.Root is one.
type Root interface {
	nodefiles.Reader
	Stat(name string) (fs.FileInfo, error)
	Resolve(name string) (string, error)
}

// node is a nodefiles.Reader of the machine as it will be once nodeagent's files are in place.
type node struct {
	// root is the machine as it is now.
	root Root
	live Live

	files   []desired.File
	units   []desired.Unit
	sysctls []desired.Sysctl
	modules []string
	hosts   []string
	// ours are the files' contents, and shown the same without secrets. planned also has the operator's files.
	ours, shown, planned nodefiles.List
	// Most of systemd's search paths do not exist, and are asked for again and again. dirs says which directories
	// do, and unitDirs what each directory of units holds.
	dirs     map[string]bool
	unitDirs map[string][]string

	found   []Override
	remarks diag.Report
}

func newNode(root Root, live Live, states []desired.State) *node {
	n := &node{root: root, live: live, dirs: map[string]bool{"/": true, ".": true}, unitDirs: map[string][]string{}, remarks: diag.NewReport()}
	for _, s := range states {
		n.units = append(n.units, s.Units...)
		n.sysctls = append(n.sysctls, s.Sysctls...)
		n.modules = append(n.modules, s.Modules...)
		n.hosts = append(n.hosts, s.Hosts...)
		for _, f := range s.Files {
			if f.Seed {
				continue // others may take it over
			}
			n.planned = append(n.planned, facts.File{Path: f.Path, Content: f.Content})
			if f.Custom && !isOperatorsUnit(f, states) {
				continue // it is judged like anyone else's
			}
			n.files = append(n.files, f)
			n.ours = append(n.ours, facts.File{Path: f.Path, Content: f.Content})
			if f.Display != nil {
				f.Content = f.Display
			}
			n.shown = append(n.shown, facts.File{Path: f.Path, Content: f.Content})
		}
	}
	return n
}

// isOperatorsUnit reports whether a file belongs to a unit for which nodeagent has no settings of its own.
func isOperatorsUnit(f desired.File, states []desired.State) bool {
	shared := func(other desired.File) bool {
		return !other.Custom && unitconf.UnitOf(other.Path) == unitconf.UnitOf(f.Path)
	}
	return paths.Within(f.Path, desired.UnitDir) &&
		!slices.ContainsFunc(states, func(s desired.State) bool { return slices.ContainsFunc(s.Files, shared) })
}

func (n *node) ReadFile(name string) ([]byte, error) {
	if content, err := n.planned.ReadFile(name); err == nil || !n.mayExist(name) {
		return content, err
	}
	return n.root.ReadFile(name)
}

func (n *node) Glob(pattern string) ([]string, error) {
	ours, _ := n.planned.Glob(pattern)
	if !n.hasDir(path.Dir(pattern)) {
		return union(ours, nil), nil
	}
	theirs, err := n.root.Glob(pattern)
	return union(ours, theirs), err
}

func (n *node) Walk(dir string) []string { return union(n.planned.Walk(dir), n.root.Walk(dir)) }

func union(a, b []string) []string {
	all := slices.Concat(a, b)
	slices.Sort(all)
	return slices.Compact(all)
}

func (n *node) hasDir(dir string) bool {
	has, known := n.dirs[dir]
	if !known && n.mayExist(dir) {
		info, err := n.root.Stat(dir)
		has = err == nil && info.IsDir()
		n.dirs[dir] = has
	}
	return has
}

// mayExist is false for a path on the machine that is known to be absent without a look at it.
func (n *node) mayExist(name string) bool {
	dir := path.Dir(name)
	if !n.hasDir(dir) {
		return false
	}
	if !strings.HasSuffix(dir, "/systemd/system") {
		return true
	}
	names, listed := n.unitDirs[dir]
	if !listed {
		names, _ = n.root.Glob(dir + "/*")
		n.unitDirs[dir] = names
	}
	_, found := slices.BinarySearch(names, name)
	return found
}

func (n *node) owns(name string) bool {
	_, err := n.ours.ReadFile(name)
	return err == nil
}

// leadsTo reports whether name is target, or a link to it.
func (n *node) leadsTo(name, target string) bool {
	if name == target {
		return true
	}
	a, errA := n.root.Resolve(name)
	b, errB := n.root.Resolve(path.Dir(target)) // a link at target itself is about to be replaced
	return errA == nil && errB == nil && a == path.Join(b, path.Base(target))
}
