package yamldoc

import (
	"bytes"
	"fmt"

	"go.yaml.in/yaml/v3"

	"github.com/nodeagent/nodeagent/internal/model/diag"
)

// MaxFileSize is the size of the largest file that Parse reads.
const MaxFileSize = 8 << 20

// The other limits of one file. docs/config.md lists them.
const (
	maxDepth    = 64
	maxLength   = 100_000   // of one list or map
	maxValues   = 1_000_000 // with aliases expanded
	maxText     = 64 << 20  // likewise
	maxProblems = 1000
)

const tooDeep = "values are nested deeper than the limit of %d levels"

func (pos Position) overLimit(format string, limit int) *diag.Problem {
	return new(pos.problem("no real config comes near this limit; check that this is the right file", fmt.Sprintf(format, limit)))
}

// tooBig refuses a file before the YAML parser spends hundreds of bytes on each of its values.
func tooBig(name string, data []byte) *diag.Problem {
	if len(data) > MaxFileSize {
		return Position{File: name}.overLimit("the file is larger than the limit of %d MiB", MaxFileSize>>20)
	}
	marks := 0
	for _, mark := range []string{"\n", ",", "[", "{", "- ", "? "} {
		marks += bytes.Count(data, []byte(mark))
	}
	if marks > maxValues {
		return Position{File: name}.overLimit("the file has more than the limit of %d lines and values", maxValues)
	}
	return nil
}

// size is that of a value with its aliases expanded. levels counts the collections within each other.
type size struct{ values, text, levels int }

// measure refuses a value that is over a limit, or that holds an alias of itself. anchors has the sizes so far.
func measure(name string, y *yaml.Node, anchors map[*yaml.Node]size) (size, *diag.Problem) {
	pos := Position{name, y.Line, y.Column}
	if y.Kind == yaml.AliasNode {
		if s, ok := anchors[y.Alias]; ok {
			return s, nil
		}
		return size{}, new(pos.problem("move the alias out of the value that it names", "an alias refers to itself"))
	}
	s := size{values: 1, text: len(y.Value)}
	for _, child := range y.Content {
		c, refused := measure(name, child, anchors)
		if refused != nil {
			return s, refused
		}
		s = size{s.values + c.values, s.text + c.text, max(s.levels, c.levels+1)}
	}
	if y.Kind == yaml.MappingNode {
		s.values -= len(y.Content) / 2 // the keys
	}
	switch {
	case y.Kind == yaml.SequenceNode && len(y.Content) > maxLength:
		return s, pos.overLimit("the list is longer than the limit of %d items", maxLength)
	case y.Kind == yaml.MappingNode && len(y.Content)/2 > maxLength:
		return s, pos.overLimit("the map has more than the limit of %d keys", maxLength)
	case y.Kind != yaml.DocumentNode && s.levels > maxDepth:
		return s, pos.overLimit(tooDeep, maxDepth)
	case s.values > maxValues:
		return s, pos.overLimit("with its aliases expanded, the file has more than the limit of %d values", maxValues)
	case s.text > maxText:
		return s, pos.overLimit("with its aliases expanded, the file is larger than the limit of %d MiB", maxText>>20)
	case y.Anchor != "":
		anchors[y] = s
	}
	return s, nil
}

// collector keeps problems up to a number that someone might still read.
type collector struct{ problems diag.Problems }

func (c *collector) full() bool { return len(c.problems) > maxProblems }

func (c *collector) report(p diag.Problem) {
	if len(c.problems) == maxProblems {
		p.Severity = diag.Error
		p.Hint = ""
		p.Message = fmt.Sprintf("more than %d problems; the rest are not listed", maxProblems)
	}
	if !c.full() {
		c.problems = append(c.problems, p)
	}
}
