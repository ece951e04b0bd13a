package yamldoc

import (
	"cmp"
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/nodeagent/nodeagent/internal/model/diag"
)

// builder turns the parser's nodes, once measured, into ours. It resolves aliases and merge keys.
type builder struct {
	collector
	file    string
	anchors map[*yaml.Node]*Node
}

func (b *builder) position(y *yaml.Node) Position { return Position{b.file, y.Line, y.Column} }

// fail cuts the path short below a secret, whose text may have become keys.
func (b *builder) fail(y *yaml.Node, at diag.Path, key, hint, message string) {
	p := b.position(y).problem(hint, message)
	p.Path, p.Key = at, key
	if i := slices.IndexFunc(at, secretName); i >= 0 {
		p.Path, p.Key = at[:i+1], ""
	}
	b.report(p)
}

func (b *builder) build(y *yaml.Node, at diag.Path) *Node {
	if y.Kind == yaml.AliasNode {
		if b.anchors[y.Alias] == nil { // the anchor is on a key <<
			b.build(y.Alias, at)
		}
		b.anchors[y.Alias].unusedAnchor = false
		return b.anchors[y.Alias]
	}
	n := &Node{Position: b.position(y), flow: y.Style&yaml.FlowStyle != 0}
	switch {
	case y.Style&yaml.TaggedStyle != 0 && !slices.Contains(coreTags, y.Tag):
		n.Kind = Invalid
		b.fail(y, at, "", quoteHint, "the value starts with !, which makes it a YAML tag, and tags are not supported")
		for _, child := range y.Content { // later aliases may need the anchors inside
			b.build(child, at)
		}
	case y.Kind == yaml.SequenceNode:
		n.Kind = List
		for i, item := range y.Content {
			n.Items = append(n.Items, b.build(item, at.Index(i)))
		}
	case y.Kind == yaml.MappingNode:
		b.mapping(n, y, at)
	case y.Tag != "!!null" || y.Value != "":
		n.Kind = cmp.Or(scalarKinds[y.Tag], String)
		n.Text = y.Value
	case y.Anchor != "":
		n.Kind = Invalid
		b.fail(y, at, "", quoteHint, "the value starts with &, which makes it an anchor, and nothing follows")
	}
	if y.Anchor != "" {
		n.unusedAnchor = n.IsScalar()
		b.anchors[y] = n
	}
	return n
}

var (
	coreTags    = []string{"!!str", "!!int", "!!float", "!!bool", "!!null", "!!map", "!!seq", "!!merge"}
	scalarKinds = map[string]Kind{"!!null": Null, "!!int": Number, "!!float": Number, "!!bool": Bool}
)

func (b *builder) mapping(n *Node, y *yaml.Node, at diag.Path) {
	n.Kind = Map
	var merged []Entry
	plain := false // whether a value so far has had neither quotes nor brackets
	for pair := range slices.Chunk(y.Content, 2) {
		k, v := pair[0], pair[1]
		runsOn := n.flow && plain
		plain = plain || v.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle|yaml.FlowStyle) == 0
		if k.Tag == "!!merge" {
			merged = append(merged, b.mergedEntries(k, v, at)...)
			continue
		}
		key, ok := b.key(k, at)
		e := Entry{Position: b.position(k), Key: key, Value: b.build(v, at.Child(key)), runsOn: runsOn}
		switch first := n.Entry(key); {
		case !ok:
			n.Kind = Invalid
		case first != nil:
			name := "a key"
			if !slices.ContainsFunc(at, secretName) && !credentialLike(key) {
				name = "the key " + quote(key)
			}
			b.fail(k, at, key, "keep one of them, or join their contents",
				fmt.Sprintf("%s is a duplicate: it is on line %d and again on line %d", name, first.Line, e.Line))
			*first = e
		default:
			n.add(e)
		}
	}
	// The map's own keys win, then those of the first source.
	for _, e := range merged {
		if n.Entry(e.Key) == nil {
			n.add(e)
		}
	}
}

func (b *builder) key(y *yaml.Node, at diag.Path) (string, bool) {
	if y.Kind == yaml.ScalarNode && y.Anchor == "" && y.Style&yaml.TaggedStyle == 0 {
		return y.Value, true
	}
	n := b.build(y, at)
	if !n.IsScalar() && n.Kind != Invalid {
		b.fail(y, at, "", quoteHint+"; {{ … }} is a template that was never filled in", "expected a key, found "+n.Describe())
	}
	return n.Text, n.IsScalar()
}

// mergedEntries returns the entries of the map, or of the list of maps, that is the value of <<.
func (b *builder) mergedEntries(k, v *yaml.Node, at diag.Path) (entries []Entry) {
	sources := []*Node{b.build(v, at)}
	if sources[0].Kind == List {
		sources = sources[0].Items
	}
	for _, source := range sources {
		if source.Kind != Map {
			b.fail(k, at, "", "write <<: *name, where &name marks a map", "<< merges maps, but found "+source.Describe())
			return nil
		}
		entries = append(entries, source.Entries...)
	}
	return entries
}
