package yamledit

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Bytes returns the document's text with the changes made to it. Only the entries that changed are written
// anew. The result is read back, and if a rare layout has defeated that, the whole document is written anew.
func (d *Document) Bytes() ([]byte, error) {
	if !d.Root.Changed() {
		return d.text, nil
	}
	for _, write := range []func(*printer, *Node){(*printer).edit, (*printer).rewrite} {
		p := newPrinter(d.text)
		if write(p, d.Root); p.err != nil {
			continue
		}
		p.copyTo(len(p.lines))
		if again, problem := Parse(p.out.Bytes(), 1); problem == nil && again.Root.Equal(d.Root) {
			return p.out.Bytes(), nil
		}
	}
	return nil, errors.New("the changed document does not read back the same")
}

var errLayout = errors.New("the layout cannot be edited")

// printer goes through the old text once. Lines count from 0 here, and an end is the line after the last.
type printer struct {
	lines   []string
	newline string
	// next is the first line that has been neither copied nor skipped.
	next int
	out  bytes.Buffer
	err  error
}

func newPrinter(text []byte) *printer {
	p := &printer{lines: slices.Collect(strings.Lines(string(text))), newline: "\n"}
	if strings.HasSuffix(p.lines[0], "\r\n") {
		p.newline = "\r\n"
	}
	return p
}

func (p *printer) edit(root *Node) {
	if !p.editBlock(root, p.contentEnd()) {
		p.err = errLayout
	}
}

func (p *printer) rewrite(root *Node) {
	start := min(root.source.Line, len(p.lines)) - 1
	p.copyTo(start)
	if isMarker([]byte(p.lines[start]), "---") {
		p.write("", "---\n")
	}
	// The comments above the first line have just been copied.
	fresh := root.toYAML()
	if fresh.HeadComment = ""; len(fresh.Content) > 0 {
		fresh.Content[0].HeadComment = ""
	}
	var text string
	text, p.err = encode(fresh)
	p.write("", text)
	p.next = p.contentEnd()
}

func (p *printer) contentEnd() int {
	if last := len(p.lines) - 1; isMarker([]byte(p.lines[last]), "...") {
		return last
	}
	return len(p.lines)
}

func (p *printer) copyTo(end int) {
	for ; p.next < end; p.next++ {
		p.out.WriteString(p.lines[p.next])
	}
}

// write adds lines. The first gets the prefix, and the others as many spaces.
func (p *printer) write(prefix, text string) {
	if p.out.Len() > 0 && !bytes.HasSuffix(p.out.Bytes(), []byte("\n")) {
		p.out.WriteString(p.newline)
	}
	indent := strings.Repeat(" ", len(prefix))
	for line := range strings.Lines(text) {
		if line != "\n" {
			p.out.WriteString(prefix)
		}
		p.out.WriteString(strings.TrimSuffix(line, "\n"))
		p.out.WriteString(p.newline)
		prefix = indent
	}
}

func (p *printer) writeEntries(prefix string, parent *Node, entries ...*Node) {
	for _, n := range entries {
		text, err := encodeEntry(parent.kind, n)
		p.err = errors.Join(p.err, err)
		p.write(prefix, text)
	}
}

// editBlock prints the changes in a list or map that has a line for each entry. It reports false, and prints
// nothing, if n must be written anew as a whole.
func (p *printer) editBlock(n *Node, end int) bool {
	spans, ok := p.spans(n, end)
	if !ok {
		return false
	}
	kept, added := sortChildren(n)
	first := spans[0]
	indent := strings.Repeat(" ", len(first.prefix))
	if first.prefix != indent && (!kept[first.node] || len(added[nil]) > 0) {
		return false // the line holds the parent's dash too
	}
	if len(added[nil]) > 0 {
		p.copyTo(p.skipCommentsBack(first.start, p.next, len(indent)))
		p.writeEntries(indent, n, added[nil]...)
	}
	for _, s := range spans {
		switch {
		case !kept[s.node]:
			p.copyTo(s.start)
			p.next = s.end
		case !s.node.isStale(), p.editBlock(s.node, s.end), p.editLiteral(s):
		default:
			p.copyTo(s.start)
			p.writeEntries(s.prefix, n, s.node)
			p.next = s.end
		}
		if len(added[s.node]) > 0 {
			p.copyTo(s.end)
			p.writeEntries(indent, n, added[s.node]...)
		}
	}
	return true
}

// sortChildren returns which of the text's entries are still there, and the new ones by the entry that they
// follow. Those that come first follow nil.
func sortChildren(n *Node) (kept map[*Node]bool, added map[*Node][]*Node) {
	kept, added = make(map[*Node]bool, len(n.parsed)), map[*Node][]*Node{}
	for _, child := range n.parsed {
		kept[child] = false
	}
	var previous *Node
	for _, child := range n.children {
		if _, inText := kept[child]; inText {
			kept[child] = true
			previous = child
		} else {
			added[previous] = append(added[previous], child)
		}
	}
	// New entries take the place of removed ones, so that the comments around them stay where they were.
	previous = nil
	for _, child := range n.parsed {
		if !kept[child] {
			added[child], added[previous] = added[previous], nil
		}
		previous = child
	}
	return kept, added
}

// editLiteral keeps a changed block of text a block. The encoder would quote it if a line ends in a space.
func (p *printer) editLiteral(s span) bool {
	n := s.node
	if n.source.Style&yaml.LiteralStyle == 0 || n.copied {
		return false
	}
	body := n.source.Line
	for _, line := range p.lines[min(body, s.end):s.end] {
		if strings.TrimSpace(line) != "" {
			p.copyTo(body)
			p.write(strings.Repeat(" ", indentOf(line)), n.value)
			p.next = s.end
			return true
		}
	}
	return false
}

// isStale reports whether n's text no longer gives n's value.
func (n *Node) isStale() bool {
	return n.changed || slices.ContainsFunc(n.uses, (*Node).Changed) || slices.ContainsFunc(n.children, (*Node).isStale)
}
