package yamledit

import (
	"strings"

	"go.yaml.in/yaml/v3"
)

// span is the lines of one entry of a list or map, without the comments and blank lines around it.
type span struct {
	node       *Node
	start, end int
	// prefix is what stands before the entry's key or dash.
	prefix string
}

// spans finds the entries of n, whose text ends at that line. The parser tells only where each value starts.
func (p *printer) spans(n *Node, end int) ([]span, bool) {
	if len(n.parsed) == 0 || len(n.children) == 0 || len(n.uses) > 0 || n.source.Style&yaml.FlowStyle != 0 {
		return nil, false
	}
	spans := make([]span, len(n.parsed))
	for i := len(spans) - 1; i >= 0; i-- {
		s, ok := p.entryStart(n.parsed[i], n.IsList())
		if !ok || s.start >= end || s.start < p.next {
			return nil, false
		}
		// In a block of text, a line that is indented further is no comment.
		deepest := len(s.prefix)
		if !endsInText(n.source.Content[(i+1)*len(n.source.Content)/len(spans)-1]) {
			deepest = anyIndent
		}
		s.end = p.skipCommentsBack(end, s.start+1, deepest)
		spans[i] = s
		end = s.start
	}
	return spans, true
}

func (p *printer) entryStart(n *Node, inList bool) (span, bool) {
	at := n.sourceKey
	if inList {
		at = n.source
	}
	line := at.Line - 1
	if line >= len(p.lines) || at.Column-1 > len(p.lines[line]) {
		return span{}, false
	}
	prefix, found := p.lines[line][:at.Column-1], true
	if inList {
		for strings.TrimSpace(prefix) == "" && line > 0 { // the dash has a line of its own
			line--
			prefix, _, _ = strings.Cut(p.lines[line], "#")
		}
		prefix, found = strings.CutSuffix(strings.TrimRight(prefix, " \t\r\n"), "-")
	}
	return span{node: n, start: line, prefix: prefix}, found && strings.Trim(prefix, " -") == ""
}

const anyIndent = 1 << 30

// skipCommentsBack moves up from a line, no further than limit, over blank lines and over comments that are
// indented by at most deepest.
func (p *printer) skipCommentsBack(line, limit, deepest int) int {
	for ; line > limit; line-- {
		text := strings.TrimSpace(p.lines[line-1])
		if text != "" && (text[0] != '#' || indentOf(p.lines[line-1]) > deepest) {
			break
		}
	}
	return line
}

func endsInText(n *yaml.Node) bool {
	for len(n.Content) > 0 {
		n = n.Content[len(n.Content)-1]
	}
	return n.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0
}

func indentOf(line string) int { return len(line) - len(strings.TrimLeft(line, " ")) }
