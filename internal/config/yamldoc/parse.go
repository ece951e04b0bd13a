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
		return nil, append(problems, docs[1].errorf(
			"remove the --- above this line, or put each document in a file of its own; later files win",
			"a second YAML document starts here, and a file may hold only one"))
	case docs[0].Kind != Map:
		return nil, append(problems, docs[0].errorf(
			"write lines of key: value, with a space after the colon",
			"expected a map of keys at the top of the file, found "+docs[0].Describe()))
	}
	return docs[0], problems
}

// ParseAll returns the documents of a file that are not empty, and whether the file could be read.
func ParseAll(name string, data []byte) (docs []*Node, problems diag.Problems, ok bool) {
	refused := tooBig(name, data)
	if refused == nil {
		data, refused = normalize(name, data)
	}
	var raw []*yaml.Node
	if refused == nil {
		raw, refused = parseText(name, data)
	}
	if refused != nil {
		return nil, diag.Problems{*refused}, false
	}
	b := builder{file: name, trail: make(trail, 0, 8)}
	for _, doc := range raw {
		n := b.build(doc)
		if b.refused != nil {
			return nil, diag.Problems{*b.refused}, false
		}
		if n.IsSet() {
			docs = append(docs, n)
		}
	}
	return docs, b.problems, true
}

func parseText(name string, text []byte) ([]*yaml.Node, *diag.Problem) {
	if looksLikeJSON(text) {
		if json.Valid(text) {
			return []*yaml.Node{parseJSON(text)}, nil
		}
		// YAML would take the comment for a part of the next key.
		if p, comment := explainJSON(name, text); comment {
			return nil, &p
		}
	}
	docs, err := parseYAML(text)
	if err == nil {
		return docs, nil
	}
	if mended := mend(text); !bytes.Equal(mended, text) {
		text = mended
		if docs, err = parseYAML(text); err == nil {
			return docs, nil
		}
	}
	return nil, new(Explain(name, text, err))
}

func parseYAML(text []byte) ([]*yaml.Node, error) {
	var docs []*yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for {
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

// mend rewrites what YAML allows but the parser refuses: tabs on a line without content, the directive
// of version 1.2, and an end marker with no document before it. Lines keep their numbers.
func mend(text []byte) []byte {
	mended := make([]byte, 0, len(text))
	started := false
	for line := range bytes.Lines(text) {
		content := bytes.TrimSpace(line)
		switch {
		case len(content) == 0 || content[0] == '#':
			indent := len(line) - len(bytes.TrimLeft(line, " \t"))
			mended = append(mended, bytes.ReplaceAll(line[:indent], []byte("\t"), []byte(" "))...)
			line = line[indent:]
		case !started && (string(content) == "%YAML 1.2" || string(content) == "..."):
			line = []byte("\n")
		default:
			started = true
		}
		mended = append(mended, line...)
	}
	return mended
}
