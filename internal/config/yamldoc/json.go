package yamldoc

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"go.yaml.in/yaml/v3"

	"github.com/nodeagent/nodeagent/internal/model/diag"
)

// looksLikeJSON also takes text that starts with a comment of JavaScript's, which YAML would read as a key.
func looksLikeJSON(text []byte) bool {
	text = bytes.TrimSpace(text)
	if startsComment(text) {
		return true
	}
	rest, ok := bytes.CutPrefix(text, []byte("{"))
	rest = bytes.TrimSpace(rest)
	return ok && len(rest) > 0 && (rest[0] == '"' || rest[0] == '}' || rest[0] == '/')
}

func startsComment(text []byte) bool {
	return bytes.HasPrefix(text, []byte("//")) || bytes.HasPrefix(text, []byte("/*"))
}

// withoutHeader empties the lines of YAML comments, and the ---, that may stand above JSON.
func withoutHeader(text []byte) []byte {
	var empty []byte
	for line := range bytes.Lines(text) {
		if !isBlank(line) && string(bytes.TrimSpace(line)) != "---" {
			break
		}
		empty = append(empty, '\n')
		text = text[len(line):]
	}
	return append(empty, text...)
}

// parseJSON reads text that json.Valid has accepted. The YAML parser will not do: it refuses \/, surrogate
// pairs, and a line break between a key and its colon.
func parseJSON(text []byte) *yaml.Node {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	open := []*yaml.Node{{}} // the document, then each collection that is not yet closed
	pos := Position{Line: 1, Column: 1}
	for offset := 0; ; {
		start := len(text) - len(bytes.TrimLeft(text[decoder.InputOffset():], " \t\n,:"))
		pos = pos.after(text[offset:start])
		offset = start
		token, err := decoder.Token()
		if err != nil { // valid text can only end
			return open[0].Content[0]
		}
		if token == json.Delim('}') || token == json.Delim(']') {
			open = open[:len(open)-1]
			continue
		}
		n := &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint(token), Line: pos.Line, Column: pos.Column}
		parent := open[len(open)-1]
		parent.Content = append(parent.Content, n)
		switch token.(type) {
		case json.Delim:
			n.Kind = map[string]yaml.Kind{"{": yaml.MappingNode, "[": yaml.SequenceNode}[n.Value]
			open = append(open, n)
		case json.Number:
			n.Tag = "!!float"
		case bool:
			n.Tag = "!!bool"
		case nil:
			n.Tag, n.Value = "!!null", "null"
		}
	}
}

// explainJSON places the fault in invalid JSON. The library's message is not used: it quotes the input.
func explainJSON(name string, text []byte) (p diag.Problem, comment bool) {
	offset := 0
	if e, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text, new(json.RawMessage))); ok {
		offset = max(0, int(e.Offset)-1)
	}
	pos := positionAt(name, text, offset)
	switch rest := text[offset:]; {
	case startsComment(rest):
		return pos.problem("remove it, or write YAML, where a comment starts with #", "JSON has no comments"), true
	case len(rest) <= 1:
		return pos.problem("close every bracket and quote, and check that the file is complete", "the JSON ends too early, or with a stray character"), false
	}
	return pos.problem("look for a missing comma, quote or bracket, or a backslash that is not doubled", "invalid JSON"), false
}
