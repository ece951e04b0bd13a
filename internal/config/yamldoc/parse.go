package yamldoc

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"regexp"

	"go.yaml.in/yaml/v3"

	"github.com/nodeagent/nodeagent/internal/model/diag"
)

// Parse reads a file that holds one map. An empty file gives a Blank node. The node is nil when the file
// cannot be read at all; other problems, such as a duplicate key, leave a usable tree.
func Parse(name string, data []byte) (*Node, diag.Problems) {
	docs, problems, ok := ParseAll(name, data)
	switch {
	case !ok:
		return nil, problems
	case len(docs) == 0:
		return &Node{Position: Position{File: name}}, problems
	case len(docs) > 1:
		return nil, append(problems, docs[1].problem(
			"remove the --- above this line, or put each document in a file of its own; later files win",
			"a second YAML document starts here, and a file may hold only one"))
	case docs[0].Kind != Map:
		return nil, append(problems, docs[0].problem(
			"write lines of key: value, with a space after the colon",
			"expected a map of keys at the top of the file, found "+docs[0].Describe()))
	}
	return docs[0], problems
}

// ParseAll returns the documents of a file that are not empty, and whether the file could be read.
func ParseAll(name string, data []byte) (docs []*Node, problems diag.Problems, ok bool) {
	raw, refused := parseFile(name, data)
	if refused == nil {
		_, refused = measure(name, &yaml.Node{Kind: yaml.DocumentNode, Content: raw}, map[*yaml.Node]size{})
	}
	if refused != nil {
		return nil, diag.Problems{*refused}, false
	}
	b := builder{file: name, anchors: map[*yaml.Node]*Node{}}
	for _, doc := range raw {
		if n := b.build(doc, nil); n.IsSet() {
			docs = append(docs, n)
		}
	}
	return docs, b.problems, true
}

func parseFile(name string, data []byte) ([]*yaml.Node, *diag.Problem) {
	if refused := tooBig(name, data); refused != nil {
		return nil, refused
	}
	text, refused := normalize(name, data)
	if refused != nil {
		return nil, refused
	}
	if looksLikeJSON(text) {
		if json.Valid(text) {
			return []*yaml.Node{parseJSON(text)}, nil
		}
		// YAML would take the comment for a part of the next key.
		if p, comment := explainJSON(name, text); comment {
			return nil, &p
		}
	}
	text = forParser(text)
	var docs []*yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var doc yaml.Node
		switch err := decoder.Decode(&doc); {
		case errors.Is(err, io.EOF):
			return docs, nil
		case err != nil:
			return nil, new(Explain(name, text, err))
		}
		docs = append(docs, doc.Content...)
	}
}

// blockHeader ends the line before a block scalar. Its group is the indentation indicator.
var blockHeader = regexp.MustCompile(`(?:^|[-:?]\s+)(?:[&!]\S+\s+)*[|>][-+]?(\d?)[-+]?\s*(?:#.*)?$`)

// forParser blanks what YAML allows but the parser refuses: tabs on a line without content, the directive
// of version 1.2, and an end marker with no document before it. Lines keep their numbers, and the lines of a
// block scalar their tabs.
func forParser(text []byte) []byte {
	var out []byte
	started := false
	header := -1 // the indentation of a block scalar's header, until its first line
	block := 0   // the indentation of its lines; 0 outside of one
	for line := range bytes.Lines(text) {
		content := bytes.TrimSpace(line)
		indent := len(line) - len(bytes.TrimLeft(line, " "))
		switch {
		case block > 0 && indent >= block:
		case header >= 0 && indent > header && len(content) > 0 && line[indent] != '\t':
			block = indent
			header = -1
		case len(content) == 0 || content[0] == '#':
			if len(content) > 0 {
				header, block = -1, 0
			}
			rest := bytes.TrimLeft(line, " \t")
			line = append(bytes.Repeat([]byte(" "), len(line)-len(rest)), rest...)
		case !started && (string(content) == "%YAML 1.2" || string(content) == "..."):
			line = []byte("\n")
		default:
			started = true
			header, block = -1, 0
			if m := blockHeader.FindSubmatch(content); m != nil && len(m[1]) > 0 {
				block = indent + int(m[1][0]-'0')
			} else if m != nil {
				header = indent
			}
		}
		out = append(out, line...)
	}
	return out
}
