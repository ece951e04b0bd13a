package yamldoc

import (
	"bytes"
	"encoding/json"
	"errors"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/nodeagent/nodeagent/internal/model/diag"
)

func looksLikeJSON(text []byte) bool {
	rest, ok := bytes.CutPrefix(bytes.TrimSpace(text), []byte("{"))
	rest = bytes.TrimSpace(rest)
	return ok && len(rest) > 0 && (rest[0] == '"' || rest[0] == '}' || rest[0] == '/')
}

// parseJSON finds the positions in text that json.Valid has accepted. The YAML parser will not do: it
// refuses \/, surrogate pairs, and a line break between a key and its colon.
func parseJSON(text []byte) *yaml.Node {
	s := jsonScanner{rest: text, line: 1, column: 1}
	return s.value()
}

type jsonScanner struct {
	rest         []byte
	line, column int
}

func (s *jsonScanner) take(n int) []byte {
	token := s.rest[:n]
	s.rest = s.rest[n:]
	s.column += utf8.RuneCount(token)
	return token
}

// peek skips to the next value or closing bracket.
func (s *jsonScanner) peek() byte {
	for {
		switch c := s.rest[0]; c {
		case '\n':
			s.line, s.column = s.line+1, 0
			s.take(1)
		case ' ', '\t', ',', ':':
			s.take(1)
		default:
			return c
		}
	}
}

func (s *jsonScanner) value() *yaml.Node {
	first := s.peek()
	n := &yaml.Node{Kind: yaml.ScalarNode, Line: s.line, Column: s.column}
	switch first {
	case '{', '[':
		n.Kind = yaml.MappingNode
		if first == '[' {
			n.Kind = yaml.SequenceNode
		}
		s.take(1)
		for c := s.peek(); c != '}' && c != ']'; c = s.peek() {
			n.Content = append(n.Content, s.value())
		}
		s.take(1)
	case '"':
		n.Tag, n.Value = "!!str", s.text()
	default:
		end := bytes.IndexAny(s.rest, ",]} \t\n")
		if end < 0 {
			end = len(s.rest)
		}
		n.Value = string(s.take(end))
		switch first {
		case 't', 'f':
			n.Tag = "!!bool"
		case 'n':
			n.Tag = "!!null"
		default:
			n.Tag = "!!float"
		}
	}
	return n
}

func (s *jsonScanner) text() string {
	end, escaped := 1, false
	for ; s.rest[end] != '"'; end++ {
		if s.rest[end] == '\\' {
			end, escaped = end+1, true
		}
	}
	token := s.take(end + 1)
	if !escaped {
		return string(token[1:end])
	}
	var text string
	_ = json.Unmarshal(token, &text) // the whole text is valid
	return text
}

// explainJSON places the fault in invalid JSON. The library's message is not used: it quotes the input.
func explainJSON(name string, text []byte) (p diag.Problem, comment bool) {
	offset := 0
	if e, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text, new(json.RawMessage))); ok {
		offset = max(0, int(e.Offset)-1)
	}
	pos := positionAt(name, text, offset)
	switch rest := text[offset:]; {
	case bytes.HasPrefix(rest, []byte("//")), bytes.HasPrefix(rest, []byte("/*")):
		return pos.errorf("remove it, or write YAML, where a comment starts with #", "JSON has no comments"), true
	case len(rest) <= 1:
		return pos.errorf("close every bracket and quote, and check that the file is complete", "the JSON ends too early, or with a stray character"), false
	}
	return pos.errorf("look for a missing comma, quote or bracket, or a backslash that is not doubled", "invalid JSON"), false
}
