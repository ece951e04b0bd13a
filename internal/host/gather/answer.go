package gather

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/nodeagent/nodeagent/internal/host/tree"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

// Answer replaces f.Files and f.Existing with the answers to needs. Only regular files are read, and a link to
// /dev/null, which masks a file, reads as empty.
func Answer(root tree.Root, f *facts.Facts, needs facts.Needs) error {
	var names []string
	for _, pattern := range sortedSet(needs.Read) {
		if dir, ending, ok := strings.Cut(pattern, "/**"); ok {
			names = append(names, slices.DeleteFunc(root.Walk(dir), func(name string) bool { return !strings.HasSuffix(name, ending) })...)
			continue
		}
		if !strings.ContainsAny(path.Base(pattern), "*?[") {
			names = append(names, pattern)
			continue
		}
		matches, err := root.Glob(pattern)
		if err := readFailure(root, err); err != nil {
			return err
		}
		names = append(names, matches...)
	}

	f.Files = nil
	f.Existing = nil
	for _, name := range sortedSet(names) {
		content, err := root.ReadFile(name)
		if err == nil || masked(root, name) {
			f.Files = append(f.Files, facts.File{Path: name, Content: content})
			continue
		}
		if err := readFailure(root, err); err != nil && !irregular(root, name) {
			return err
		}
	}
	for _, name := range sortedSet(needs.Exist) {
		if root.Exists(name) {
			f.Existing = append(f.Existing, name)
		}
	}
	return nil
}

func sortedSet(names []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// masked looks at the link itself, since a tree need not have a /dev/null.
func masked(root tree.Root, name string) bool {
	resolved, err := root.Resolve(name)
	return err == nil && resolved == os.DevNull
}

func irregular(root tree.Root, name string) bool {
	info, err := root.Stat(name)
	return err == nil && !info.Mode().IsRegular()
}

// readFailure returns nil for an error that only means there is nothing to see. Root on a node must see
// everything, since it is about to act on the answer.
func readFailure(root tree.Root, err error) error {
	code := fault.IO
	switch {
	case err == nil, tree.Absent(err), errors.Is(err, syscall.ELOOP):
		return nil
	case errors.Is(err, fs.ErrPermission):
		if !root.Live() || os.Geteuid() != 0 {
			return nil
		}
		code = fault.Permission
	}
	return &fault.Error{Code: code, Err: fmt.Errorf("cannot inspect the node: %w", err)}
}
