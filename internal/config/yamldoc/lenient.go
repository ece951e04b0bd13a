package yamldoc

import (
	"bytes"
	"regexp"
	"sync"
)

// leniencies blank, one after the other, what YAML allows but the parser refuses. Lines keep their numbers.
// Each is tried only if the parser refuses the text so far, because the later ones can change a value.
var leniencies = []func([]byte) []byte{
	withoutDirective,
	func(text []byte) []byte { return withoutTabs(text, new(blockScalar).contains) },
	func(text []byte) []byte { return withoutTabs(text, func([]byte) bool { return false }) },
}

var directive = regexp.MustCompile(`^(?:%YAML[ \t]+1\.2|\.\.\.)(?:[ \t]+#.*)?$`)

// withoutDirective blanks the directive of version 1.2, and an end marker with no document before it.
func withoutDirective(text []byte) []byte {
	var head []byte
	for line := range bytes.Lines(text) {
		switch {
		case isBlank(line):
			head = append(head, line...)
		case directive.Match(bytes.TrimSpace(line)):
			head = append(head, '\n')
		default:
			return append(head, text...)
		}
		text = text[len(line):]
	}
	return head
}

// isBlank reports whether a line holds no more than a comment.
func isBlank(line []byte) bool {
	content := bytes.TrimSpace(line)
	return len(content) == 0 || content[0] == '#'
}

// withoutTabs indents the blank lines with spaces, except those to keep. keep sees every line.
func withoutTabs(text []byte, keep func(line []byte) bool) []byte {
	var out []byte
	for line := range bytes.Lines(text) {
		if !keep(line) && isBlank(line) {
			rest := bytes.TrimLeft(line, " \t")
			line = append(bytes.Repeat([]byte(" "), len(line)-len(rest)), rest...)
		}
		out = append(out, line...)
	}
	return out
}

// blockHeader ends the line before a block scalar. Its group is the indentation indicator.
var blockHeader = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:^|[-:?]\s+)(?:[&!]\S+\s+)*[|>][-+]?(\d?)[-+]?\s*(?:#.*)?$`)
})

// blockScalar guesses which lines belong to a block scalar.
type blockScalar struct {
	// least is the least indentation of the first line, after a header. indent is that of the lines, once known.
	least, indent int
}

func (b *blockScalar) contains(line []byte) bool {
	content := bytes.TrimSpace(line)
	indent := len(line) - len(bytes.TrimLeft(line, " "))
	switch {
	case b.indent > 0 && indent >= b.indent:
		return true
	case len(content) == 0:
		return false
	case b.least > 0 && indent >= b.least && line[indent] != '\t':
		*b = blockScalar{indent: indent}
		return true
	}
	*b = blockScalar{}
	switch m := blockHeader().FindSubmatch(content); {
	case m == nil || isBlank(line):
	case len(m[1]) > 0:
		b.indent = indent + int(m[1][0]-'0')
	default:
		b.least = indent + 1
	}
	return false
}
