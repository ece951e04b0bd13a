package yamledit

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// oldBooleans are strings to the encoder, but not to Kubernetes, which reads YAML 1.1.
var oldBooleans = []string{"y", "n", "yes", "no", "on", "off"}

// YAML returns n as a document of its own, in the encoder's layout.
func (n *Node) YAML() (string, error) { return encode(n.toYAML()) }

func encode(n *yaml.Node) (string, error) {
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	err := errors.Join(encoder.Encode(n), encoder.Close())
	return showVariables(out.String()), err
}

// toYAML spells out aliases and merge keys, and keeps comments, anchors and the quoting of scalars.
func (n *Node) toYAML() *yaml.Node {
	out := &yaml.Node{Kind: n.kind, Value: n.value}
	if s := n.source; s != nil {
		out.Tag = s.Tag
		if !n.copied {
			out.Anchor, out.HeadComment, out.LineComment, out.FootComment = s.Anchor, s.HeadComment, s.LineComment, s.FootComment
		}
		if n.kind == yaml.ScalarNode {
			out.Style = s.Style &^ yaml.FlowStyle
		}
	}
	if n.kind == yaml.ScalarNode && out.Tag == "" {
		out.Tag = "!!str"
		if slices.Contains(oldBooleans, strings.ToLower(n.value)) {
			out.Style = yaml.DoubleQuotedStyle
		}
	}
	for _, child := range n.children {
		out.Content = append(out.Content, child.entry(n.kind)...)
	}
	return out
}

// entry returns what n adds to the content of a list or a map.
func (n *Node) entry(parent yaml.Kind) []*yaml.Node {
	value := n.toYAML()
	if parent == yaml.SequenceNode {
		return []*yaml.Node{value}
	}
	key := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: n.Key}
	if n.sourceKey != nil && n.sourceKey.Kind == yaml.ScalarNode {
		*key = *n.sourceKey
	}
	if len(value.Content) > 0 && value.LineComment != "" {
		// The comment was behind brackets, which have become lines.
		key.LineComment, value.LineComment = value.LineComment, ""
	}
	return []*yaml.Node{key, value}
}

// encodeEntry returns one child of a list or a map, without the comments above and below it.
func encodeEntry(parent yaml.Kind, n *Node) (string, error) {
	if n.encoded != nil && !n.changed && parent == yaml.SequenceNode {
		return n.encoded()
	}
	out := &yaml.Node{Kind: parent, Content: n.entry(parent)}
	for _, part := range out.Content {
		part.HeadComment, part.FootComment = "", ""
	}
	return encode(out)
}
