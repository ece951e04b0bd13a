package unitconf

import (
	"io/fs"

	"github.com/nodeagent/nodeagent/internal/model/facts"
)

// Reader gives a node's files. A tree.Root is one.
type Reader interface {
	ReadFile(name string) ([]byte, error)
	Glob(pattern string) ([]string, error)
}

// FromFacts reads the files that a feature has asked for.
func FromFacts(f facts.Facts) Reader { return answers{f} }

type answers struct{ facts facts.Facts }

func (a answers) ReadFile(name string) ([]byte, error) {
	if content, ok := a.facts.File(name); ok {
		return content, nil
	}
	return nil, fs.ErrNotExist
}

func (a answers) Glob(pattern string) ([]string, error) {
	var names []string
	for _, file := range a.facts.Glob(pattern) {
		names = append(names, file.Path)
	}
	return names, nil
}
