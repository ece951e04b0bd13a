package gather

import (
	"cmp"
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
	patterns, readErr := expandDirs(root, needs.Read)
	wanted, existErr := expandDirs(root, needs.Exist)
	if err := cmp.Or(readErr, existErr); err != nil {
		return err
	}
	var names []string
	for _, pattern := range patterns {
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
	for _, name := range wanted {
		if root.Exists(name) {
			f.Existing = append(f.Existing, name)
		}
	}
	return nil
}

// expandDirs puts each directory in the place of a path's first /*/, and returns a sorted set.
func expandDirs(root tree.Root, paths []string) ([]string, error) {
	var expanded []string
	for _, name := range paths {
		parent, rest, ok := strings.Cut(name, "/*/")
		if !ok {
			expanded = append(expanded, name)
			continue
		}
		entries, err := root.Glob(parent + "/*")
		if err := readFailure(root, err); err != nil {
			return nil, err
		}
		for _, entry := range entries {
			if info, err := root.Stat(entry); err == nil && info.IsDir() {
				expanded = append(expanded, entry+"/"+rest)
			}
		}
	}
	return sortedSet(expanded), nil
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
