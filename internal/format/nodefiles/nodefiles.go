// Package nodefiles is how the readers of other programs' formats get a node's files, without doing I/O
// themselves: from the machine, or from the facts that a feature was given.
package nodefiles

import (
	"io/fs"
	"path"
	"strings"

	"github.com/nodeagent/nodeagent/internal/model/facts"
)

// Reader gives a node's files. A tree.Root is one.
type Reader interface {
	ReadFile(name string) ([]byte, error)
	Glob(pattern string) ([]string, error)
	// Walk returns the files below a directory, at any depth.
	Walk(dir string) []string
}

// List is a Reader of files in memory, such as those among the facts. Each path occurs once.
type List []facts.File

// ReadFile implements Reader.
func (l List) ReadFile(name string) ([]byte, error) {
	for _, file := range l {
		if file.Path == name {
			return file.Content, nil
		}
	}
	return nil, fs.ErrNotExist
}

// Glob implements Reader.
func (l List) Glob(pattern string) ([]string, error) {
	fixed := pattern[:max(0, strings.IndexAny(pattern, `*?[\`))]
	var names []string
	for _, file := range l {
		if !strings.HasPrefix(file.Path, fixed) { // far cheaper than matching
			continue
		}
		if ok, _ := path.Match(pattern, file.Path); ok {
			names = append(names, file.Path)
		}
	}
	return names, nil
}

// Walk implements Reader.
func (l List) Walk(dir string) []string {
	var names []string
	for _, file := range l {
		if strings.HasPrefix(file.Path, dir+"/") {
			names = append(names, file.Path)
		}
	}
	return names
}
