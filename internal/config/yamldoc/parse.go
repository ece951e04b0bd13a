package yamldoc

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"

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
	if body := withoutHeader(text); looksLikeJSON(body) {
		if json.Valid(body) {
			return []*yaml.Node{parseJSON(body)}, nil
		}
		// YAML would take the comment for a part of the next key.
		if p, comment := explainJSON(name, body); comment {
			return nil, &p
		}
	}
	var err error
	for _, lenient := range leniencies {
		next := lenient(text)
		if err != nil && bytes.Equal(next, text) {
			continue
		}
		text = next
		var docs []*yaml.Node
		if docs, err = parseYAML(text); err == nil {
			return docs, nil
		}
	}
	return nil, new(Explain(name, text, err))
}

func parseYAML(text []byte) (docs []*yaml.Node, err error) {
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var doc yaml.Node
		switch err := decoder.Decode(&doc); {
		case errors.Is(err, io.EOF):
			return docs, nil
		case err != nil:
			return nil, err
		}
		docs = append(docs, doc.Content...)
	}
}
