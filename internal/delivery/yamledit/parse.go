package yamledit

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"iter"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/nodeagent/nodeagent/internal/config/yamldoc"
	"github.com/nodeagent/nodeagent/internal/model/diag"
)

// copiesPerByte bounds what aliases may expand to, so that memory stays linear in the size of the text.
const copiesPerByte = 16

// Split yields the text of each document of a stream, with the number of its first line. The texts add up to
// the stream, so a separator is part of one, and one may hold only comments.
func Split(stream []byte) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		start, end := 0, 0
		startLine, line := 1, 1
		ended := false
		for text := range bytes.Lines(stream) {
			if end > start && (ended || isMarker(text, "---")) {
				if !yield(startLine, stream[start:end]) {
					return
				}
				start, startLine = end, line
			}
			ended = isMarker(text, "...")
			end += len(text)
			line++
		}
		if end > start {
			yield(startLine, stream[start:end])
		}
	}
}

func isMarker(line []byte, marker string) bool {
	rest, ok := bytes.CutPrefix(line, []byte(marker))
	return ok && (len(rest) == 0 || rest[0] <= ' ')
}

// Document is one parsed document.
type Document struct {
	// Root is nil if the text holds only comments.
	Root *Node

	text []byte
}

// Parse reads one document, whose text starts at that line of its file. A problem has a line but no file.
func Parse(text []byte, line int) (*Document, *diag.Problem) {
	var parsed yaml.Node
	hidden := hideVariables(text)
	decoder := yaml.NewDecoder(bytes.NewReader(hidden))
	err := decoder.Decode(&parsed)
	if err == nil { // text behind the value must not be lost in silence
		err = decoder.Decode(new(yaml.Node))
	}
	if !errors.Is(err, io.EOF) {
		err = cmp.Or(err, errors.New("a second document starts without a line of ---"))
		p := yamldoc.Explain("", hidden, err)
		p.Line = max(p.Line, 1) + line - 1
		return nil, &p
	}
	d := &Document{text: text}
	if len(parsed.Content) == 0 {
		return d, nil
	}
	b := builder{offset: line - 1, budget: copiesPerByte * len(text), anchors: map[*yaml.Node]*Node{}}
	if d.Root = b.build(parsed.Content[0]); b.budget < 0 {
		return nil, &diag.Problem{Severity: diag.Error, Line: line, Message: "the document's aliases expand to too many values",
			Hint: "check that no anchor holds an alias of itself"}
	}
	return d, nil
}

type builder struct {
	offset, budget int
	anchors        map[*yaml.Node]*Node
}

func (b *builder) build(source *yaml.Node) *Node {
	if source.Kind == yaml.AliasNode {
		return b.alias(source)
	}
	n := &Node{Line: source.Line + b.offset, kind: source.Kind, value: showVariables(source.Value), source: source}
	switch source.Kind {
	case yaml.SequenceNode:
		for _, item := range source.Content {
			n.children = append(n.children, b.build(item))
		}
	case yaml.MappingNode:
		b.fillMap(n)
	}
	n.parsed = n.children
	for _, child := range n.children {
		child.parent = n
	}
	if source.Anchor != "" {
		b.anchors[source] = n
	}
	return n
}

func (b *builder) fillMap(n *Node) {
	var merged []*Node
	for pair := range slices.Chunk(n.source.Content, 2) {
		key, value := b.build(pair[0]), b.build(pair[1])
		switch {
		case pair[0].Tag != "!!merge":
			value.Key = key.value
			value.Line = key.Line
			value.sourceKey = pair[0]
			n.children = append(n.children, value)
		case value.IsList():
			merged = append(merged, value.children...)
		default:
			merged = append(merged, value)
		}
	}
	if len(merged) == 0 {
		return
	}
	taken := map[string]bool{}
	for _, child := range n.children {
		taken[child.Key] = true
	}
	for _, other := range merged {
		n.uses = append(append(n.uses, other), other.uses...)
		for _, child := range other.children {
			if !taken[child.Key] {
				taken[child.Key] = true
				n.children = append(n.children, child.Clone())
			}
		}
	}
}

func (b *builder) alias(source *yaml.Node) *Node {
	anchor := b.anchors[source.Alias]
	for range anchor.All() {
		if b.budget--; b.budget < 0 {
			break
		}
	}
	if anchor == nil || b.budget < 0 {
		b.budget = -1
		return Text("")
	}
	n := anchor.Clone()
	placed := *n.source
	placed.Line, placed.Column, placed.LineComment = source.Line, source.Column, source.LineComment
	n.Line = source.Line + b.offset
	n.source = &placed
	n.uses = []*Node{anchor}
	return n
}
