package yamldoc

import (
	"bytes"
	"errors"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Marshal writes a tree as YAML. The same tree always gives the same bytes.
func Marshal(n *Node) []byte {
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := errors.Join(encoder.Encode(toYAML(n)), encoder.Close()); err != nil {
		panic("yamldoc: " + err.Error()) // the writer cannot fail, and toYAML makes only valid nodes
	}
	return out.Bytes()
}

func toYAML(n *Node) *yaml.Node {
	switch n.Kind {
	case Map:
		y := &yaml.Node{Kind: yaml.MappingNode}
		if n.flow {
			y.Style = yaml.FlowStyle
		}
		for _, e := range n.Entries {
			key := textNode(e.Key, false)
			key.HeadComment = e.Comment
			y.Content = append(y.Content, key, toYAML(e.Value))
		}
		return y
	case List:
		y := &yaml.Node{Kind: yaml.SequenceNode, Content: make([]*yaml.Node, len(n.Items))}
		for i, item := range n.Items {
			y.Content[i] = toYAML(item)
		}
		return y
	case String:
		return textNode(n.Text, true)
	case Number, Bool:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: n.Text}
	default:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: "null"}
	}
}

// textNode leaves the style to the encoder only for printable ASCII. Its block scalars do not keep every
// arrangement of white space, so only tidy text, such as a certificate, is written as one.
func textNode(text string, mayBeBlock bool) *yaml.Node {
	y := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: strings.ToValidUTF8(text, "\ufffd")}
	_, boolean := Text(text).Boolean()
	switch {
	case boolean, text == "<<", strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && (r < ' ' || r > '~') }):
		y.Style = yaml.DoubleQuotedStyle
	case !strings.Contains(text, "\n"):
	case mayBeBlock && text[0] > ' ' && !strings.Contains(text+"\n", " \n") && !strings.HasSuffix(text, "\n\n"):
		y.Style = yaml.LiteralStyle
	default:
		y.Style = yaml.DoubleQuotedStyle
	}
	return y
}
