package inject

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/nodeagent/nodeagent/internal/diag"
	"github.com/nodeagent/nodeagent/internal/kubeadmspec"
	"github.com/nodeagent/nodeagent/internal/yamledit"
)

// outcome is a template's kubeadm config after some of its class's patches.
type outcome struct {
	spec *yamledit.Node
	// improbable marks the outcome of all patches together, some of which may exclude each other.
	improbable bool
}

// patchOutcomes applies the operator's inline patches to copies of a template: first those that always apply,
// then those with each one that has enabledIf, then all. Which are enabled differs from cluster to cluster.
func (r *run) patchOutcomes(t *target, template *yamledit.Node) []outcome {
	var patches, optional []*yamledit.Node
	for _, patch := range t.slot.class.node.Items("spec", "patches") {
		name := patch.Text("name")
		if patch.Get("external") != nil {
			r.report(t.slot.class.problem(diag.Note, patch, "the patch %s is external, so what it adds is neither checked nor counted", name))
		}
		if name != firstPatch && name != lastPatch && len(t.slot.operationsIn(patch)) > 0 {
			if patches = append(patches, patch); patch.Get("enabledIf") != nil {
				optional = append(optional, patch)
			}
		}
	}
	with := func(enabled ...*yamledit.Node) (o outcome) {
		patched := template.Clone()
		for _, patch := range patches {
			if patch.Get("enabledIf") == nil || slices.Contains(enabled, patch) {
				applyOperations(patched, t.slot.operationsIn(patch))
			}
		}
		o.spec, o.improbable = cmp.Or(patched.Get(t.specPath()...), yamledit.Map()), len(enabled) > 1
		return o
	}
	outcomes := []outcome{with()}
	for _, patch := range optional {
		outcomes = append(outcomes, with(patch))
	}
	if len(optional) > 1 {
		outcomes = append(outcomes, with(optional...))
	}
	return outcomes
}

func (s *slot) operationsIn(patch *yamledit.Node) (operations []*yamledit.Node) {
	for _, definition := range patch.Items("definitions") {
		if s.isSelectedBy(definition.Get("selector")) {
			operations = append(operations, definition.Items("jsonPatches")...)
		}
	}
	return operations
}

// applyOperations passes over an operation that Cluster API would fail on, or whose value cannot be told.
func applyOperations(root *yamledit.Node, operations []*yamledit.Node) {
	unescape := strings.NewReplacer("~1", "/", "~0", "~")
	for _, op := range operations {
		keys := strings.Split(strings.TrimPrefix(op.Text("path"), "/"), "/")
		for i, key := range keys {
			keys[i] = unescape.Replace(key)
		}
		parent, key := root.Get(keys[:len(keys)-1]...), keys[len(keys)-1]
		switch value := valueOf(op); {
		case op.Text("op") == "remove" && parent.Get(key) != nil:
			parent.Get(key).Remove()
		case value == nil:
		case parent.IsMap():
			parent.Set(key, value)
			parent.Get(key).Line = value.Line
		case parent.IsList() && key == "0":
			parent.Insert(0, value)
		case parent.IsList():
			parent.Append(value)
		}
	}
}

// controlLine matches a line of a Go template that prints nothing.
var controlLine = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^\s*(?:\{\{-?\s*(?:if|else|end|range|with|\$\w+ :?=|/\*).*?\}\}\s*)+$`)
})

// valueOf reads a template with each branch taken once, and a stand-in for each variable. The lines of a
// value are negative, which tells them from those of the template that it is patched into.
func valueOf(op *yamledit.Node) *yamledit.Node {
	value := op.Get("value").Clone()
	if text := op.Text("valueFrom", "template"); text != "" {
		if doc, problem := yamledit.Parse([]byte(kubeadmspec.Resolve(controlLine().ReplaceAllString(text, ""))), 1); problem == nil {
			value = doc.Root.Clone()
		}
	}
	for node := range value.All() {
		node.Line = -op.Line
	}
	if value != nil {
		value.Key = ""
	}
	return value
}

// checkOutcomes judges what the class's patches add, which --replace cannot remove, and the whole with nodeagent in it.
func (r *run) checkOutcomes(t *target, p *pool, outcomes []outcome) {
	var largest kubeadmspec.Size
	for _, o := range outcomes {
		own, ok := r.read(t, o.spec, nothing)
		if !ok {
			return
		}
		for _, f := range p.jobs.Find(own) {
			if f.Conflict && f.Node.Line < 0 && !o.improbable {
				r.reportUnremovable(t, f, "--replace does not edit patches: take it out yourself")
			}
		}
		attach(o.spec, nothing, r.additions(p)...)
		whole := own.Current()
		if !o.improbable {
			r.checkWhole(t, p, whole)
		}
		if size := r.sizeOf(t, whole); size.Total > largest.Total {
			largest = size
		}
	}
	r.reportSize(t, largest)
}
