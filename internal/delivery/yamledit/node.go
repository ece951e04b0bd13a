// Package yamledit changes other people's YAML and keeps the text of all that is not changed: comments,
// order, quoting, indentation and line ends. It does no I/O.
//
// A document reads as a tree of plain values, in which aliases and merge keys are already resolved. A change
// affects only the place where it is made, even if that place has an anchor.
package yamledit

import (
	"iter"
	"slices"
	"sync"

	"go.yaml.in/yaml/v3"
)

// Node is a map, a list or a scalar. The methods that only read take nil for a value that is absent.
type Node struct {
	// Key is the node's key, if its parent is a map.
	Key string
	// Line counts from the start of the file. It is 0 for a node that was added.
	Line int

	kind     yaml.Kind
	value    string
	parent   *Node
	children []*Node

	// source and sourceKey are what the parser returned, and parsed the children that the text has.
	source, sourceKey *yaml.Node
	parsed            []*Node
	// uses are the anchors that the node's own text depends on: it is an alias, or has a merge key.
	uses []*Node
	// copied marks a node that stands in the text only as a part of an alias.
	copied bool
	// encoded, which Reusable sets, returns the node's text as an element of a list.
	encoded func() (string, error)
	// changed marks a node that differs from its text, or is gone.
	changed bool
}

// Text returns a string.
func Text(value string) *Node { return &Node{kind: yaml.ScalarNode, value: value} }

// True returns that boolean.
func True() *Node {
	return &Node{kind: yaml.ScalarNode, value: "true", source: &yaml.Node{Tag: "!!bool"}, copied: true}
}

// List returns a list of new nodes.
func List(items ...*Node) *Node {
	n := &Node{kind: yaml.SequenceNode}
	n.Append(items...)
	return n
}

// Map returns an empty map.
func Map() *Node { return &Node{kind: yaml.MappingNode} }

// IsMap reports whether n is a map.
func (n *Node) IsMap() bool { return n != nil && n.kind == yaml.MappingNode }

// IsList reports whether n is a list.
func (n *Node) IsList() bool { return n != nil && n.kind == yaml.SequenceNode }

// IsNull reports whether n is absent, null, or a key without a value.
func (n *Node) IsNull() bool { return n == nil || n.source != nil && n.source.Tag == "!!null" }

// Get follows keys down from a map. Of two equal keys the last counts, as in Kubernetes.
func (n *Node) Get(keys ...string) *Node {
	for _, key := range keys {
		if !n.IsMap() {
			return nil
		}
		var found *Node
		for _, child := range n.children {
			if child.Key == key {
				found = child
			}
		}
		n = found
	}
	return n
}

// Text returns the scalar at the keys, or "" if there is none.
func (n *Node) Text(keys ...string) string {
	if n = n.Get(keys...); n.IsNull() {
		return ""
	}
	return n.value
}

// Bytes returns a scalar's text, or what it encodes if it has the tag !!binary.
func (n *Node) Bytes() []byte {
	var decoded string
	if n.source != nil && n.source.Tag == "!!binary" && n.source.Decode(&decoded) == nil {
		return []byte(decoded)
	}
	return []byte(n.Text())
}

// Items returns the elements of the list, or the values of the map, at the keys. Later changes do not alter
// the slice.
func (n *Node) Items(keys ...string) []*Node {
	if n = n.Get(keys...); n == nil {
		return nil
	}
	return n.children
}

// Parent returns the map or list that holds n, or held it last.
func (n *Node) Parent() *Node { return n.parent }

// All yields n and everything below it, in the order of the text.
func (n *Node) All() iter.Seq[*Node] { return func(yield func(*Node) bool) { n.walk(yield) } }

func (n *Node) walk(yield func(*Node) bool) bool {
	if n == nil {
		return true
	}
	return yield(n) && !slices.ContainsFunc(n.children, func(child *Node) bool { return !child.walk(yield) })
}

// Changed reports whether n, or anything below it, has been changed.
func (n *Node) Changed() bool { return n != nil && n.changed }

// Equal compares values, but not their spelling, nor the order of a map's keys.
func (n *Node) Equal(other *Node) bool {
	switch {
	case n.IsNull() || other.IsNull():
		return n.IsNull() == other.IsNull()
	case n.kind != other.kind || n.value != other.value || len(n.children) != len(other.children):
		return false
	}
	for i, child := range n.children {
		match := other.children[i]
		if n.IsMap() && match.Key != child.Key {
			match = other.Get(child.Key)
		}
		if !child.Equal(match) {
			return false
		}
	}
	return true
}

// Clone returns a copy that belongs to no document.
func (n *Node) Clone() *Node {
	if n == nil {
		return nil
	}
	c := &Node{Key: n.Key, Line: n.Line, kind: n.kind, value: n.value, source: n.source, copied: true}
	c.children = make([]*Node, len(n.children))
	for i, child := range n.children {
		c.children[i] = child.Clone()
		c.children[i].parent = c
	}
	return c
}

// Reusable returns a function that gives copies of n, to be added to lists as they are. All of them are encoded
// only once, which is most of the work of adding one value to many documents.
func Reusable(n *Node) func() *Node {
	encoded := sync.OnceValues(func() (string, error) { return encodeEntry(yaml.SequenceNode, n) })
	return func() *Node {
		c := n.Clone()
		c.encoded = encoded
		return c
	}
}

// SetText changes a string.
func (n *Node) SetText(value string) {
	if n.value != value {
		n.value = value
		n.touch()
	}
}

// Set gives a key of the map a new node as its value, and returns the map. A new key comes last.
func (n *Node) Set(key string, value *Node) *Node {
	value.Key = key
	if old := n.Get(key); old != nil {
		old.replace(value)
	} else {
		n.Append(value)
	}
	return n
}

// replace keeps n's place in the text.
func (n *Node) replace(value *Node) {
	n.release()
	n.kind = value.kind
	n.value = value.value
	n.children = value.children
	n.parsed = nil
	for _, child := range n.children {
		child.parent = n
	}
	fresh := &yaml.Node{Kind: value.kind, Style: yaml.FlowStyle}
	if n.source != nil {
		fresh.Line, fresh.Column, fresh.LineComment = n.source.Line, n.source.Column, n.source.LineComment
	}
	if value.source != nil {
		fresh.Tag = value.source.Tag
	}
	n.source = fresh
	n.touch()
}

// Append adds new nodes to the end of a list.
func (n *Node) Append(items ...*Node) { n.Insert(len(n.children), items...) }

// Insert adds new nodes to a list, before the element at that index.
func (n *Node) Insert(index int, items ...*Node) {
	for _, item := range items {
		item.parent = n
	}
	n.children = slices.Concat(n.children[:index], items, n.children[index:])
	n.touch()
}

// Remove takes n out of its map or list.
func (n *Node) Remove() {
	if i := slices.Index(n.parent.children, n); i >= 0 {
		n.parent.children = slices.Concat(n.parent.children[:i], n.parent.children[i+1:])
		n.release()
		n.parent.touch()
	}
}

// release tells the aliases of n, and of what it holds, that their anchors are gone.
func (n *Node) release() {
	for inner := range n.All() {
		inner.changed = true
	}
}

func (n *Node) touch() {
	for ; n != nil; n = n.parent {
		n.changed = true
	}
}
