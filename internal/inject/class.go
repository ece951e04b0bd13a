package inject

import (
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/diag"
	"github.com/nodeagent/nodeagent/internal/kubeadmspec"
	"github.com/nodeagent/nodeagent/internal/yamledit"
)

// A ClusterClass gets nodeagent through its last patch, which no earlier one can undo and which alone knows the
// cluster's and the pool's names. The templates, of which the control plane's is immutable, stay as they are.
// A JSON patch cannot append to a list that is not there, so a first patch makes those that a template lacks.
const (
	firstPatch = "nodeagent-lists"
	lastPatch  = "nodeagent"

	maxOperations = 100 // in one definition, by the CRD
)

// definitions are one slot's part of the two patches. Either may be nil.
type definitions struct{ first, last *yamledit.Node }

func (r *run) injectClass(class *object, targets []*target) {
	spec := class.node.Get("spec")
	var first, last []*yamledit.Node
	for _, s := range slotsOf(class) {
		// A slot that --only leaves out keeps what it has.
		d := definitions{existingDefinition(spec, firstPatch, s), existingDefinition(spec, lastPatch, s)}
		if i := slices.IndexFunc(targets, func(t *target) bool { return t.slot.ref == s.ref }); i >= 0 {
			d = r.injectSlot(targets[i])
		}
		if d.first != nil {
			first = append(first, d.first)
		}
		if d.last != nil {
			last = append(last, d.last)
		}
	}
	setPatch(spec, lastPatch, last)
	setPatch(spec, firstPatch, first)
}

func existingDefinition(spec *yamledit.Node, patchName string, s *slot) *yamledit.Node {
	for _, patch := range spec.Items("patches") {
		for _, definition := range patch.Items("definitions") {
			if patch.Text("name") == patchName && s.isSelectedBy(definition.Get("selector")) {
				return definition.Clone()
			}
		}
	}
	return nil
}

func setPatch(spec *yamledit.Node, name string, definitions []*yamledit.Node) {
	a := addition{list: "patches", first: name == firstPatch}
	if len(definitions) > 0 {
		a.items = append(a.items, yamledit.Map().Set("name", yamledit.Text(name)).Set("definitions", yamledit.List(definitions...)))
	}
	if len(a.items) > 0 || len(spec.Items(a.list)) > 0 {
		attach(spec, func(patch *yamledit.Node) bool { return patch.Text("name") == name }, a)
	}
}

func (r *run) injectSlot(t *target) (d definitions) {
	p := r.prepareTemplate(t)
	if p == nil {
		return d
	}
	additions := r.additions(p)
	base := t.node.Clone()
	if operations := makeLists(base, t.specPath(), additions); len(operations) > 0 {
		d.first = definition(t.slot, operations)
		applyOperations(base, operations)
	}
	outcomes := r.patchOutcomes(t, base)
	operations := r.remakeLists(t, outcomes, additions)
	for _, a := range additions {
		for _, item := range a.items {
			operations = append(operations, r.addOperation(t, a, item))
		}
	}
	if len(operations) > maxOperations {
		r.report(withHint(t.slot.class.problem(diag.Error, t.slot.ref, "nodeagent needs %d patch operations, and Cluster API allows %d", len(operations), maxOperations),
			"bake some secret files into the image"))
	}
	r.checkOutcomes(t, p, outcomes)
	d.last = definition(t.slot, operations)
	return d
}

// prepareTemplate takes out of the template what conflicts, and what an earlier run put there without seeing the class.
func (r *run) prepareTemplate(t *target) *pool {
	node := t.node.Get(t.specPath()...)
	isOld := attachedTo(node)
	own, ok := r.read(t, node, isOld)
	if !ok {
		return nil
	}
	p := r.poolOf(t, own)
	if p == nil {
		return nil
	}
	old := slices.Concat(node.Items(kubeadmspec.FilesKey), node.Items(kubeadmspec.PreKey), node.Items(kubeadmspec.PostKey))
	_ = own.Remove(slices.DeleteFunc(old, func(n *yamledit.Node) bool { return !isOld(n) })...) // only additionalConfig can fail
	r.takeOver(t, own, p.jobs.Find(own))
	return p
}

// makeLists returns the operations that make the lists which a template lacks. The API server drops what is empty.
func makeLists(template *yamledit.Node, path []string, additions []addition) (operations []*yamledit.Node) {
	depth := len(path)
	for depth > 1 && !hasValue(template.Get(path[:depth]...)) {
		depth--
	}
	missing := yamledit.Map()
	for _, a := range additions {
		switch {
		case depth < len(path):
			mapAt(missing, path[depth+1:]...).Set(a.list, yamledit.List())
		case len(template.Get(path...).Items(a.list)) == 0:
			operations = append(operations, operation(path, a.list).Set("value", yamledit.List()))
		}
	}
	if depth < len(path) {
		return []*yamledit.Node{operation(path[:depth+1]).Set("value", missing)}
	}
	return operations
}

func hasValue(node *yamledit.Node) bool {
	for n := range node.All() {
		if n.Text() != "" {
			return true
		}
	}
	return false
}

// remakeLists returns the operations that make the lists which the class's own patches take away.
func (r *run) remakeLists(t *target, outcomes []outcome, additions []addition) (operations []*yamledit.Node) {
	for _, a := range additions {
		lacks := func(o outcome) bool { return !o.spec.Get(a.list).IsList() }
		switch {
		case !slices.ContainsFunc(outcomes, lacks):
		case slices.ContainsFunc(outcomes, func(o outcome) bool { return !lacks(o) }):
			r.report(withHint(t.slot.class.problem(diag.Error, t.slot.ref, "a patch with enabledIf removes %s of %s, so nodeagent cannot add to it", a.list, t.name),
				"have that patch write an empty list instead"))
		default:
			operations = append(operations, operation(t.specPath(), a.list).Set("value", yamledit.List()))
		}
	}
	return operations
}

// addOperation uses a template only for what has one of the class's variables. All else stays text.
func (r *run) addOperation(t *target, a addition, item *yamledit.Node) *yamledit.Node {
	index := "-"
	if a.first {
		index = "0"
	}
	op := operation(t.specPath(), a.list, index)
	if !strings.Contains(item.Text("content")+item.Text("contentFrom", "secret", "name"), "{{") {
		return op.Set("value", item)
	}
	text, err := item.YAML()
	if err != nil {
		r.report(t.problem(diag.Error, nil, "%v", err))
	}
	return op.Set("valueFrom", yamledit.Map().Set("template", yamledit.Text(text)))
}

func operation(path []string, more ...string) *yamledit.Node {
	return yamledit.Map().Set("op", yamledit.Text("add")).Set("path", yamledit.Text("/"+strings.Join(slices.Concat(path, more), "/")))
}

func definition(s *slot, operations []*yamledit.Node) *yamledit.Node {
	return yamledit.Map().Set("selector", s.selector()).Set("jsonPatches", yamledit.List(operations...))
}
