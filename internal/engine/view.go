package engine

import (
	"bytes"
	"io/fs"
	"path"
	"strings"

	"github.com/nodeagent/nodeagent/internal/engine/state"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

// step changes one path.
type step struct {
	state.PathUndo
	after state.Entry
}

// view is the filesystem as it will be once the steps planned so far have been taken.
type view struct {
	disk   disk
	steps  []*step
	byPath map[string]*step
	// dirs maps a directory to its path without symlinks.
	dirs map[string]string
	// created collects the directories that the steps make.
	created []string
}

func newView(d disk) *view {
	return &view{disk: d, byPath: map[string]*step{}, dirs: map[string]string{"/": "/"}}
}

func sameEntry(a, b state.Entry) bool {
	return a.Kind == b.Kind && a.Mode == b.Mode && a.UID == b.UID && a.GID == b.GID && bytes.Equal(a.Content, b.Content)
}

// entry returns what stands at a path that has no symlink before its last element.
func (v *view) entry(name string, withContent bool) (state.Entry, error) {
	if s, ok := v.byPath[name]; ok {
		return s.after, nil
	}
	if parent, ok := v.byPath[path.Dir(name)]; ok && parent.Before.Kind != state.Dir {
		return state.Entry{}, nil
	}
	return v.disk.read(name, withContent)
}

// put plans that name, where before stands, becomes after.
func (v *view) put(name string, before, after state.Entry) *step {
	s, ok := v.byPath[name]
	if !ok {
		s = &step{PathUndo: state.PathUndo{Path: name, Before: before}}
		v.byPath[name] = s
		v.steps = append(v.steps, s)
	}
	s.after = after
	s.Quiet = false
	return s
}

// find returns name's path without symlinks in its parents, and what stands there. When a parent is
// missing, it plans to create it or, without create, returns the empty path.
func (v *view) find(name string, create, withContent bool) (string, state.Entry, error) {
	if !path.IsAbs(name) || path.Clean(name) != name || name == "/" {
		return "", state.Entry{}, fault.New(fault.PathConflict, "%q is not a clean absolute path", name)
	}
	parent, err := v.dir(path.Dir(name), create)
	if parent == "" || err != nil {
		return "", state.Entry{}, err
	}
	name = path.Join(parent, path.Base(name))
	e, err := v.entry(name, withContent)
	return name, e, err
}

func (v *view) dir(name string, create bool) (string, error) {
	if resolved, ok := v.dirs[name]; ok {
		return resolved, nil
	}
	resolved, e, err := v.find(name, create, false)
	switch {
	case resolved == "" || err != nil:
		return "", err
	case e.Kind == state.Link:
		if resolved, err = v.linkedDir(resolved, e, create); resolved == "" || err != nil {
			return "", err
		}
	case e.Kind == state.Dir:
	case !create:
		return "", nil
	case e.Kind == state.Absent:
		v.put(resolved, e, state.Entry{Kind: state.Dir, Mode: 0o755}).Quiet = true
		v.created = append(v.created, resolved)
	default:
		return "", fault.New(fault.PathConflict, "%s is a %s, but a directory belongs there", name, e.Kind)
	}
	v.dirs[name] = resolved
	return resolved, nil
}

// linkedDir follows a link to a directory, unless it leads from /etc into Flatcar's read-only /usr. That
// one is replaced by a real directory with a link to each of the old entries.
func (v *view) linkedDir(name string, e state.Entry, create bool) (string, error) {
	target, err := v.disk.root.Resolve(name)
	if err != nil {
		return "", fault.FromOS(err)
	}
	there, err := v.entry(target, false)
	switch {
	case err != nil:
		return "", err
	case there.Kind == state.Dir && !intoUsr(name, target):
		return target, nil
	case !create:
		return "", nil
	case !intoUsr(name, target):
		return "", fault.New(fault.PathConflict, "%s is a link to %s, where there is no directory", name, e.Content)
	}
	v.put(name, e, state.Entry{Kind: state.Dir, Mode: 0o755}).Quiet = true
	if there.Kind != state.Dir {
		return name, nil
	}
	children, err := v.disk.root.ReadDir(target)
	for _, child := range children {
		v.put(path.Join(name, child.Name()), state.Entry{}, link(path.Join(target, child.Name()))).Quiet = true
	}
	return name, fault.FromOS(err)
}

func intoUsr(name, target string) bool {
	return strings.HasPrefix(name, "/etc/") && strings.HasPrefix(target, "/usr/")
}

// wantDir plans a directory with exactly this mode.
func (v *view) wantDir(name string, mode fs.FileMode) error {
	resolved, err := v.dir(name, true)
	if err != nil {
		return err
	}
	before, err := v.entry(resolved, false)
	after := before
	after.Mode = mode
	if _, planned := v.byPath[resolved]; err == nil && (planned || before.Mode != mode) {
		s := v.put(resolved, before, after)
		s.ModeOnly = s.Before.Kind == state.Dir
	}
	return err
}

// empty reports whether the planned steps leave nothing in an existing directory. occupied holds the
// directories in which they put something.
func (v *view) empty(dir string, occupied map[string]bool) (bool, error) {
	if occupied[dir] {
		return false, nil
	}
	children, err := v.disk.root.ReadDir(dir)
	for _, child := range children {
		if s, ok := v.byPath[path.Join(dir, child.Name())]; !ok || s.after.Kind != state.Absent {
			return false, nil
		}
	}
	return err == nil, fault.FromOS(err)
}
