package helmimport

import (
	"bytes"
	"encoding/base64"
	"path"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/config"
	"github.com/nodeagent/nodeagent/internal/config/yamldoc"
	"github.com/nodeagent/nodeagent/internal/model/diag"
)

type layerReader struct {
	source   config.Source
	layers   []*yamldoc.Node
	problems diag.Problems
}

// readLayers merges the values in the sources, whether bare or inside ConfigMaps and Secrets.
func readLayers(sources []config.Source) (*yamldoc.Node, diag.Problems) {
	var r layerReader
	for _, r.source = range sources {
		docs, problems, _ := yamldoc.ParseAll(r.source.Name, r.source.Data)
		r.problems = append(r.problems, problems...)
		for _, doc := range docs {
			r.document(doc)
		}
	}
	merged := yamldoc.Merge(nil, r.layers...)
	if len(r.problems.Errors()) == 0 && !merged.Get("global").IsSet() {
		r.report(diag.Error, yamldoc.Position{File: r.source.Name}, `found no values of cluster-azure: there is no "global" key`,
			"give the values file, or the ConfigMap that holds it")
	}
	return merged, r.problems
}

func (r *layerReader) report(severity diag.Severity, pos yamldoc.Position, message, hint string) {
	p := diag.Problem{Severity: severity, Message: message, Hint: hint}
	pos.Place(&p)
	r.problems = append(r.problems, p)
}

func (r *layerReader) document(doc *yamldoc.Node) {
	switch kind := doc.Get("kind"); {
	case !kind.IsScalar():
		r.addValues(doc, 0)
	case kind.Text == "ConfigMap", kind.Text == "Secret":
		r.manifest(doc, kind.Text == "Secret")
	case strings.HasSuffix(kind.Text, "List") && doc.Get("items").IsSet():
		for _, item := range doc.Get("items").Items {
			r.document(item)
		}
	case kind.Text == config.Kind:
		r.report(diag.Error, kind.Position, "this is a NodeConfig already", "import reads the Helm values of cluster-azure")
	default:
		r.report(diag.Note, kind.Position, "this document is skipped: values are read from ConfigMaps and Secrets only", "")
	}
}

func (r *layerReader) addValues(doc *yamldoc.Node, indent int) {
	if doc.Kind != yamldoc.Map {
		r.report(diag.Error, doc.Position, "expected a map of values, found "+doc.Describe(), "give the values file, or the ConfigMap that holds it")
		return
	}
	r.layers = append(r.layers, asHelm(doc, indent))
}

func (r *layerReader) manifest(doc *yamldoc.Node, secret bool) {
	found := false
	for _, field := range []string{"data", "stringData"} {
		for _, e := range valueEntries(doc.Get(field)) {
			found = true
			r.embedded(e, secret && field == "data")
		}
	}
	if !found {
		r.report(diag.Warning, doc.Position, "this document is skipped: it has no values", "the values belong in data.values, as text")
	}
}

// valueEntries picks the key "values", or else the only key, or else those named like YAML files.
func valueEntries(data *yamldoc.Node) []yamldoc.Entry {
	if e := data.Entry("values"); e != nil {
		return []yamldoc.Entry{*e}
	}
	if data == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(data.Entries), func(e yamldoc.Entry) bool {
		return len(data.Entries) > 1 && path.Ext(e.Key) != ".yaml" && path.Ext(e.Key) != ".yml"
	})
}

func (r *layerReader) embedded(e yamldoc.Entry, encoded bool) {
	if !e.Value.IsScalar() {
		r.report(diag.Error, e.Position, "expected the values as text, found "+e.Value.Describe(), "write | after the key's colon")
		return
	}
	name := r.source.Name + "[" + e.Key + "]"
	text := []byte(e.Value.Text)
	indent, block := blockIndent(r.source.Data, e.Value.Position)
	switch {
	case encoded:
		var err error
		if text, err = base64.StdEncoding.DecodeString(strings.Join(strings.Fields(e.Value.Text), "")); err != nil {
			r.report(diag.Error, e.Position, "a Secret's data must be base64", "plain text belongs in stringData")
			return
		}
		indent = 0
	case block:
		// The text stands in the file line for line, so problems can point there.
		name = r.source.Name
		text = append(bytes.Repeat([]byte("\n"), e.Value.Line), text...)
	}
	docs, problems, _ := yamldoc.ParseAll(name, text)
	for _, p := range problems {
		p.Column += indent
		r.problems = append(r.problems, p)
	}
	for _, doc := range docs {
		r.addValues(doc, indent)
	}
}

// blockIndent reports whether a literal block starts at pos, and how far its lines are indented.
func blockIndent(data []byte, pos yamldoc.Position) (indent int, block bool) {
	number := 0
	for line := range bytes.Lines(yamldoc.UTF8(data)) {
		switch number++; {
		case number == pos.Line && (pos.Column > len(line) || line[pos.Column-1] != '|'):
			return 0, false
		case number > pos.Line && len(bytes.TrimSpace(line)) > 0:
			return len(line) - len(bytes.TrimLeft(line, " ")), true
		}
	}
	return 0, false
}

// asHelm copies a tree with its columns shifted. To Helm, a key with nothing after it is null, and deletes.
func asHelm(n *yamldoc.Node, indent int) *yamldoc.Node {
	out := &yamldoc.Node{Position: n.Position, Kind: n.Kind, Text: n.Text}
	out.Column += indent
	if n.Kind == yamldoc.Blank {
		out.Kind = yamldoc.Null
	}
	for _, item := range n.Items {
		out.Items = append(out.Items, asHelm(item, indent))
	}
	for _, e := range n.Entries {
		e.Column += indent
		e.Value = asHelm(e.Value, indent)
		out.Entries = append(out.Entries, e)
	}
	return out
}

// overDefaults layers the given values over the chart's.
func (c *converter) overDefaults(given *yamldoc.Node) value {
	defaults := c.chart.values()
	keepDefaults(value{node: given, seen: &seen{}, problems: &c.problems}.at("global"), defaults.Get("global"))
	return value{node: yamldoc.Merge(nil, defaults, given), seen: &seen{}, problems: &c.problems}
}

// keepDefaults makes each null below v change nothing. Under global, Helm hands the subchart that renders
// the nodes its defaults again after a null has deleted them.
func keepDefaults(v value, defaults *yamldoc.Node) {
	if v.node == nil || !defaults.IsSet() {
		return
	}
	if v.node.Kind == yamldoc.Null {
		v.node.Kind = yamldoc.Blank
		v.report(diag.Warning, "to be rid of a list, set it to []", "null does not remove the chart's default under global, so the config has it too")
	}
	for _, child := range v.children() {
		keepDefaults(child, defaults.Get(child.key()))
	}
}
