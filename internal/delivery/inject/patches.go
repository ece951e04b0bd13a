package inject

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/nodeagent/nodeagent/internal/delivery/customdata"
	"github.com/nodeagent/nodeagent/internal/delivery/kubeadmspec"
	"github.com/nodeagent/nodeagent/internal/delivery/yamledit"
	"github.com/nodeagent/nodeagent/internal/model/diag"
)

// outcome is a template's kubeadm config after some of its class's patches.
type outcome struct {
	spec *yamledit.Node
	// improbable marks the outcome of all patches together, some of which may exclude each other.
	improbable bool
}

// patch is one of the operator's inline patches, with its operations on one template.
type patch struct {
	node       *yamledit.Node
	operations []*yamledit.Node
}

func (p patch) isOptional() bool { return p.node.Get("enabledIf") != nil }

func (r *run) patchesOf(t *target) (patches []patch) {
	for _, node := range t.slot.class.node.Items("spec", "patches") {
		if node.Get("external") != nil {
			r.report(t.slot.class.problem(diag.Note, node, "the patch %s is external, so what it adds is neither checked nor counted", node.Text("name")))
		}
		if operations := t.slot.operationsIn(node); !isOurPatch(node) && len(operations) > 0 {
			patches = append(patches, patch{node, operations})
		}
	}
	return patches
}

func (s *slot) operationsIn(patch *yamledit.Node) (operations []*yamledit.Node) {
	for _, definition := range patch.Items("definitions") {
		if s.isSelectedBy(definition.Get("selector")) {
			operations = append(operations, definition.Items("jsonPatches")...)
		}
	}
	return operations
}

// outcomesOf patches copies of a template, since enabledIf differs from cluster to cluster: with no optional
// patch, with each alone, and with all.
func outcomesOf(template *yamledit.Node, specPath []string, patches []patch) []outcome {
	with := func(enabled ...*yamledit.Node) outcome {
		patched := template.Clone()
		for _, p := range patches {
			if !p.isOptional() || slices.Contains(enabled, p.node) {
				applyOperations(patched, p.operations)
			}
		}
		return outcome{cmp.Or(patched.Get(specPath...), yamledit.Map()), len(enabled) > 1}
	}
	outcomes := []outcome{with()}
	var optional []*yamledit.Node
	for _, p := range patches {
		if p.isOptional() {
			optional = append(optional, p.node)
			outcomes = append(outcomes, with(p.node))
		}
	}
	if len(optional) > 1 {
		outcomes = append(outcomes, with(optional...))
	}
	return outcomes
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
		if doc, problem := yamledit.Parse([]byte(yamledit.Resolve(controlLine().ReplaceAllString(text, ""))), 1); problem == nil {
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
func (r *run) checkOutcomes(t *target, p *pool, outcomes []outcome, variables int) {
	var largest kubeadmspec.Size
	for _, o := range outcomes {
		own, ok := r.read(t, o.spec, nothing)
		if !ok {
			return
		}
		for _, overlap := range p.jobs.Find(own) {
			if overlap.Conflict && overlap.Node.Line < 0 && !o.improbable {
				r.reportUnremovable(t, overlap, "--replace does not edit patches: take it out yourself")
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
	largest.Add("the class's variables", variables)
	r.reportSize(t, largest)
}

// variablesSize measures the class's variables that the patches put in, each at its longest value in the input.
func variablesSize(class *object, patches []patch) (total int) {
	var used strings.Builder
	for _, p := range patches {
		for _, op := range p.operations {
			used.WriteString(op.Text("valueFrom", "template") + " ." + op.Text("valueFrom", "variable") + " ")
		}
	}
	for _, variable := range class.node.Items("spec", "variables") {
		name := variable.Text("name")
		if !strings.Contains(used.String(), "."+name) {
			continue
		}
		longest := valueSize(variable.Get("schema", "openAPIV3Schema", "default"))
		for _, topology := range class.topologies {
			for _, given := range topology.Items("variables") {
				if given.Text("name") == name {
					longest = max(longest, valueSize(given.Get("value")))
				}
			}
		}
		total += longest
	}
	return total
}

func valueSize(value *yamledit.Node) (size int) {
	for node := range value.All() {
		size += customdata.PercentEncodedSize([]byte(node.Text()))
	}
	return size
}
