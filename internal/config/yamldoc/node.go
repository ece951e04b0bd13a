// Package yamldoc reads YAML and JSON as people save them, layers documents, and decodes them strictly
// into the structs that package spec describes. Every value keeps its file, line and column.
//
// It is ours because no library layers documents and keeps their positions. No problem that it reports
// quotes a line, or a key or value that might be a secret.
package yamldoc

import (
	"strconv"
	"strings"

	"github.com/nodeagent/nodeagent/internal/model/diag"
)

// Kind says what a Node holds.
type Kind uint8

// The kinds of value. Their numbers are part of the stored fingerprint of a config.
const (
	Blank   Kind = iota // a key with nothing after it
	Null                // null or ~
	Invalid             // refused while parsing, which has reported it
	String
	Number
	Bool
	List
	Map
)

// Position is a place in a file. Lines and columns count from 1.
type Position struct {
	File         string
	Line, Column int
}

// Place makes p point at the position.
func (pos Position) Place(p *diag.Problem) { p.File, p.Line, p.Column = pos.File, pos.Line, pos.Column }

func (pos Position) problem(hint, message string) diag.Problem {
	p := diag.Problem{Severity: diag.Error, Message: message, Hint: hint}
	pos.Place(&p)
	return p
}

// Node is one value. Aliases share nodes, so a parsed tree must not be changed.
type Node struct {
	Position
	Kind Kind
	// flow marks a collection in brackets.
	flow bool
	// unusedAnchor marks a scalar with an anchor that no alias uses: probably text that starts with &.
	unusedAnchor bool
	// Text is a scalar as it was typed.
	Text    string
	Items   []*Node
	Entries []Entry

	index map[string]int // of the Entries that add made; a map may have 100,000 keys
}

// Entry is a key of a map, with the key's position.
type Entry struct {
	Position
	Key   string
	Value *Node
	// Comment is what Marshal writes above the key.
	Comment string

	// runsOn marks a key in braces that a comma may have split off the unquoted value before it.
	runsOn bool
}

// IsScalar reports whether Text holds the value.
func (n *Node) IsScalar() bool {
	return n != nil && (n.Kind == String || n.Kind == Number || n.Kind == Bool)
}

// IsSet reports whether there is a value at all.
func (n *Node) IsSet() bool { return n != nil && n.Kind != Blank && n.Kind != Null }

// Entry returns a map's entry, or nil.
func (n *Node) Entry(key string) *Entry {
	if n == nil {
		return nil
	}
	if n.index != nil {
		if i, ok := n.index[key]; ok {
			return &n.Entries[i]
		}
		return nil
	}
	for i := range n.Entries {
		if n.Entries[i].Key == key {
			return &n.Entries[i]
		}
	}
	return nil
}

// Get follows keys through maps. It returns nil where there is nothing.
func (n *Node) Get(keys ...string) *Node { return n.At(keys) }

// add appends an entry whose key the map lacks.
func (n *Node) add(e Entry) {
	if n.index == nil {
		n.index = map[string]int{}
	}
	n.index[e.Key] = len(n.Entries)
	n.Entries = append(n.Entries, e)
}

// At follows a path through maps and lists. It returns nil where there is nothing.
func (n *Node) At(path diag.Path) *Node {
	for _, step := range path {
		n, _ = n.child(step)
	}
	return n
}

// child returns the value at one step of a path, or nil, and where a problem with it is placed.
func (n *Node) child(step string) (*Node, Position) {
	if e := n.Entry(step); e != nil {
		return e.Value, e.where()
	}
	if i, err := strconv.Atoi(strings.Trim(step, "[]")); err == nil && n != nil && 0 <= i && i < len(n.Items) {
		return n.Items[i], n.Items[i].Position
	}
	return nil, Position{}
}

// Find returns the position of the value at path, or of a key of that value, or else of the nearest
// ancestor that exists. It is zero when not even the first step exists.
func (n *Node) Find(path diag.Path, key string) Position {
	var pos Position
	for _, step := range path {
		child, where := n.child(step)
		if child == nil {
			return pos
		}
		n, pos = child, where
	}
	if e := n.Entry(key); e != nil && key != "" {
		return e.Position
	}
	return pos
}

// where points at a scalar itself, but at the key of a collection, which starts on a later line.
func (e *Entry) where() Position {
	if e.Value.IsScalar() {
		return e.Value.Position
	}
	return e.Position
}

// Texts returns every key and scalar in a value.
func (n *Node) Texts() []string {
	var texts []string
	var walk func(*Node)
	walk = func(n *Node) {
		if n.Text != "" {
			texts = append(texts, n.Text)
		}
		for _, item := range n.Items {
			walk(item)
		}
		for _, e := range n.Entries {
			texts = append(texts, e.Key)
			walk(e.Value)
		}
	}
	walk(n)
	return texts
}
