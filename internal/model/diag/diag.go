// Package diag collects what is wrong with a config, so that one run reports all of it.
package diag

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Severity says whether a problem stops the run.
type Severity string

// Only an Error stops a run.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
	Note    Severity = "note"
)

// Path leads from the top of a config to one value. A list index is the element "[N]".
type Path []string

// Child returns the path to a value below p.
func (p Path) Child(keys ...string) Path { return slices.Concat(p, keys) }

// Index returns the path to an item of the list at p.
func (p Path) Index(i int) Path { return p.Child(IndexStep(i)) }

// IndexStep is the element of a Path that stands for the list item i.
func IndexStep(i int) string { return "[" + strconv.Itoa(i) + "]" }

func (p Path) String() string {
	var b strings.Builder
	for i, elem := range p {
		if i > 0 && !strings.HasPrefix(elem, "[") {
			b.WriteByte('.')
		}
		b.WriteString(elem)
	}
	return b.String()
}

// MarshalText spells the path as error messages do.
func (p Path) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

// UnmarshalText reads a stored path back as one element, which prints the same.
func (p *Path) UnmarshalText(text []byte) error {
	*p = Path{string(text)}
	return nil
}

// Problem is one thing that is wrong with the input. Its text never holds a secret.
type Problem struct {
	Severity Severity `json:"severity"`
	File     string   `json:"file,omitempty"`
	Line     int      `json:"line,omitempty"`
	Column   int      `json:"column,omitempty"`
	Path     Path     `json:"path,omitempty"`
	// Key is set when the problem is a key of the map at Path, not in a value.
	Key     string `json:"-"`
	Message string `json:"message"`
	Hint    string `json:"hint,omitempty"`
	// Known are the valid words in the text, and misspellings of them. They are no secret, however odd they look.
	Known []string `json:"-"`
}

// Hintf says how to fix the problem.
func (p *Problem) Hintf(format string, args ...any) { p.Hint = fmt.Sprintf(format, args...) }

func (p Problem) String() string {
	var b strings.Builder
	if p.File != "" {
		b.WriteString(p.File)
		for _, n := range []int{p.Line, p.Column} {
			if n > 0 {
				b.WriteString(":" + strconv.Itoa(n))
			}
		}
		b.WriteString(": ")
	}
	if p.Severity != Error {
		b.WriteString(string(p.Severity) + ": ")
	}
	if len(p.Path) > 0 {
		b.WriteString(p.Path.String() + ": ")
	}
	b.WriteString(p.Message)
	if p.Hint != "" {
		b.WriteString("\n  hint: " + p.Hint)
	}
	return b.String()
}

// Problems is what one run found, in order.
type Problems []Problem

// Errors returns the problems that stop a run.
func (ps Problems) Errors() Problems {
	var errs Problems
	for _, p := range ps {
		if p.Severity == Error {
			errs = append(errs, p)
		}
	}
	return errs
}

// Report adds problems at one place in the config. Reports derived from it share its list.
type Report struct {
	list *[]*Problem
	path Path
	key  string
}

// NewReport returns an empty report that points at the top of the config.
func NewReport() Report { return Report{list: new([]*Problem)} }

// At points at a value below r.
func (r Report) At(keys ...string) Report { return Report{list: r.list, path: r.path.Child(keys...)} }

// Index points at an element of the list at r.
func (r Report) Index(i int) Report { return Report{list: r.list, path: r.path.Index(i)} }

// Key points at a key of the map at r.
func (r Report) Key(key string) Report { return Report{list: r.list, path: r.path, key: key} }

// Top points at the top of the config.
func (r Report) Top() Report { return Report{list: r.list} }

// Errorf records a problem that refuses the config.
func (r Report) Errorf(format string, args ...any) *Problem { return r.add(Error, format, args) }

// Warnf records something that works but is probably not meant.
func (r Report) Warnf(format string, args ...any) *Problem { return r.add(Warning, format, args) }

// Notef records something that the operator should know.
func (r Report) Notef(format string, args ...any) *Problem { return r.add(Note, format, args) }

// Relay records a problem of another report, whose paths start at r.
func (r Report) Relay(p Problem) {
	p.Path = r.path.Child(p.Path...)
	*r.list = append(*r.list, &p)
}

func (r Report) add(s Severity, format string, args []any) *Problem {
	p := &Problem{Severity: s, Path: r.path, Key: r.key, Message: fmt.Sprintf(format, args...)}
	*r.list = append(*r.list, p)
	return p
}

// Problems returns everything recorded so far, in order.
func (r Report) Problems() Problems {
	var ps Problems
	for _, p := range *r.list {
		ps = append(ps, *p)
	}
	return ps
}

// Count spells a number of things, as "1 change" or "2 changes".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
