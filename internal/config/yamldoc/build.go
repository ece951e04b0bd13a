package yamldoc

import (
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/nodeagent/nodeagent/internal/model/diag"
)

// builder turns the parser's nodes into ours: it resolves aliases and merge keys and enforces the limits.
type builder struct {
	collector
	file    string
	trail   trail
	anchors map[*yaml.Node]*anchor
	// size is what has been built so far, as if aliases were copies.
	size    size
	depth   int
	deepest int
	refused *diag.Problem
}

type size struct{ values, text int }

type anchor struct {
	node   *Node // nil while it is being built
	size   size
	height int
}

func (b *builder) position(y *yaml.Node) Position { return Position{b.file, y.Line, y.Column} }

func (b *builder) refuse(y *yaml.Node, hint, message string) {
	if b.refused == nil {
		b.refused = new(b.position(y).errorf(hint, message))
	}
}

// errorf reports at the current path, cut short below a secret, whose text may have become keys.
func (b *builder) errorf(pos Position, key, hint, message string) {
	p := pos.errorf(hint, message)
	p.Path, p.Key = b.trail.path(), key
	if i := b.secretAt(); i >= 0 {
		p.Path, p.Key = p.Path[:i+1], ""
	}
	b.report(p)
}

func (b *builder) secretAt() int { return slices.IndexFunc(b.trail, secretName) }

func (b *builder) grow(y *yaml.Node, by size, height int) {
	b.size.values += by.values
	b.size.text += by.text
	b.deepest = max(b.deepest, b.depth+height)
	switch {
	case b.deepest > maxDepth:
		b.refuse(y, limitHint, tooDeep())
	case b.size.values > maxValues:
		b.refuse(y, limitHint, fmt.Sprintf("with its aliases expanded, the file has more than the limit of %d values", maxValues))
	case b.size.text > maxText:
		b.refuse(y, limitHint, fmt.Sprintf("with its aliases expanded, the file is larger than the limit of %d MiB", maxText>>20))
	}
}

func (b *builder) build(y *yaml.Node) *Node {
	if y.Kind == yaml.AliasNode {
		return b.alias(y)
	}
	if y.Anchor == "" {
		return b.value(y)
	}
	a := &anchor{}
	b.anchors[y] = a
	before := b.size
	deepest := b.deepest
	b.deepest = b.depth
	a.node = b.value(y)
	a.size = size{b.size.values - before.values, b.size.text - before.text}
	a.height = b.deepest - b.depth
	b.deepest = max(b.deepest, deepest)

	a.node.idleAnchor = a.node.IsScalar()
	if a.node.Kind == Blank {
		a.node.Kind = Invalid
		b.errorf(a.node.Position, "", quoteHint, "the value starts with &, which makes it an anchor, and nothing follows")
	}
	return a.node
}

func (b *builder) alias(y *yaml.Node) *Node {
	a := b.anchors[y.Alias]
	if a == nil || a.node == nil {
		b.refuse(y, "move the alias out of the value that it names", "an alias refers to itself")
		return &Node{Kind: Invalid}
	}
	b.grow(y, a.size, a.height)
	a.node.idleAnchor = false
	return a.node
}

func (b *builder) value(y *yaml.Node) *Node {
	n := &Node{Position: b.position(y), Kind: Invalid, flow: y.Style&yaml.FlowStyle != 0}
	if b.grow(y, size{1, len(y.Value)}, 0); b.refused != nil {
		return n
	}
	if y.Style&yaml.TaggedStyle != 0 && !slices.Contains(coreTags, y.Tag) {
		b.errorf(n.Position, "", quoteHint, "the value starts with !, which makes it a YAML tag, and tags are not supported")
		// Later aliases may need the anchors inside.
		b.depth++
		for _, child := range y.Content {
			b.build(child)
		}
		b.depth--
		return n
	}
	if y.Kind == yaml.ScalarNode {
		n.Kind = scalarKind(y)
		n.Text = y.Value
		return n
	}
	b.depth++
	if y.Kind == yaml.SequenceNode {
		b.list(n, y)
	} else {
		b.mapping(n, y)
	}
	b.depth--
	return n
}

var coreTags = []string{"!!str", "!!int", "!!float", "!!bool", "!!null", "!!map", "!!seq", "!!merge"}

func scalarKind(y *yaml.Node) Kind {
	switch y.Tag {
	case "!!null":
		if y.Value == "" {
			return Blank
		}
		return Null
	case "!!int", "!!float":
		return Number
	case "!!bool":
		return Bool
	}
	return String
}

func (b *builder) list(n *Node, y *yaml.Node) {
	if len(y.Content) > maxLength {
		b.refuse(y, limitHint, fmt.Sprintf("the list is longer than the limit of %d items", maxLength))
		return
	}
	n.Kind = List
	for i, item := range y.Content {
		b.trail.pushIndex(i)
		n.Items = append(n.Items, b.build(item))
		b.trail.pop()
	}
}

func (b *builder) mapping(n *Node, y *yaml.Node) {
	if len(y.Content)/2 > maxLength {
		b.refuse(y, limitHint, fmt.Sprintf("the map has more than the limit of %d keys", maxLength))
		return
	}
	n.Kind = Map
	var merged []*Node
	plain := false // whether a value so far has had neither quotes nor brackets
	for i := 0; i+1 < len(y.Content) && b.refused == nil; i += 2 {
		k, v := y.Content[i], y.Content[i+1]
		if k.Tag == "!!merge" {
			merged = append(merged, b.mergeSources(k, v)...)
			continue
		}
		key, ok := b.key(k)
		b.trail.pushKey(key)
		e := Entry{Position: b.position(k), Key: key, Value: b.build(v)}
		b.trail.pop()
		plain = plain || i > 0 && y.Content[i-1].Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle|yaml.FlowStyle) == 0
		e.runsOn = n.flow && plain
		switch first := n.Entry(key); {
		case !ok:
			n.Kind = Invalid
		case first != nil:
			b.duplicate(first, e)
			*first = e
		default:
			n.add(e)
		}
	}
	// The map's own keys win, then those of the first source.
	for _, source := range merged {
		for _, e := range source.Entries {
			if b.refused == nil && n.Entry(e.Key) == nil {
				n.add(e)
			}
		}
	}
}

func (b *builder) key(y *yaml.Node) (string, bool) {
	if y.Kind == yaml.ScalarNode && y.Anchor == "" && y.Style&yaml.TaggedStyle == 0 {
		b.grow(y, size{text: len(y.Value)}, 0)
		return y.Value, true
	}
	n := b.build(y)
	if !n.IsScalar() && n.Kind != Invalid {
		b.errorf(b.position(y), "", quoteHint+"; {{ … }} is a template that was never filled in", "expected a key, found "+n.Describe())
	}
	return n.Text, n.IsScalar()
}

func (b *builder) duplicate(first *Entry, second Entry) {
	name := "a key"
	if b.secretAt() < 0 && !credentialLike(second.Key) {
		name = "the key " + quote(second.Key)
	}
	b.errorf(second.Position, second.Key, "keep one of them, or join their contents",
		fmt.Sprintf("%s is a duplicate: it is on line %d and again on line %d", name, first.Line, second.Line))
}

func (b *builder) mergeSources(k, v *yaml.Node) []*Node {
	n := b.build(v)
	sources := []*Node{n}
	if n.Kind == List {
		sources = n.Items
	}
	for _, source := range sources {
		if source != nil && source.Kind != Map {
			b.errorf(b.position(k), "", "write <<: *name, where &name marks a map", "<< merges maps, but found "+source.Describe())
			return nil
		}
	}
	return sources
}
