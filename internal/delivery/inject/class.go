package inject

import (
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/delivery"
	"github.com/nodeagent/nodeagent/internal/delivery/kubeadmspec"
	"github.com/nodeagent/nodeagent/internal/delivery/yamledit"
	"github.com/nodeagent/nodeagent/internal/model/diag"
)

// A ClusterClass gets nodeagent through its last patch, which no earlier one can undo and which alone knows the
// cluster's and the pool's names. The templates, of which the control plane's is immutable, stay as they are.
//
// A JSON patch cannot append to a list that is not there. So a first patch makes the lists that a template lacks,
// and each of the operator's patches that takes one away is followed by one that makes it again.
const (
	lastPatch  = "nodeagent"
	listsPatch = "nodeagent-lists"

	maxOperations = 100 // in one definition, by the CRD
)

func listsPatchAfter(patch *yamledit.Node) string { return listsPatch + "-after-" + patch.Text("name") }

func isOurPatch(patch *yamledit.Node) bool {
	name := patch.Text("name")
	return name == lastPatch || strings.HasPrefix(name, listsPatch)
}

// operationFor returns the operation by which an earlier run adds a file, if there is one.
func (s *slot) operationFor(path string) *yamledit.Node {
	for _, patch := range s.class.node.Items("spec", "patches") {
		for _, op := range s.operationsIn(patch) {
			if isOurPatch(patch) && op.Text("value", "path") == path {
				return op
			}
		}
	}
	return nil
}

// definitions are the parts of our patches, by the patch's name.
type definitions map[string][]*yamledit.Node

func (d definitions) add(patchName string, s *slot, operations []*yamledit.Node) {
	if len(operations) > 0 {
		d[patchName] = append(d[patchName], yamledit.Map().Set("selector", s.selector()).Set("jsonPatches", yamledit.List(operations...)))
	}
}

// keep copies what a slot already has, for one that --only leaves out.
func (d definitions) keep(s *slot) {
	for _, patch := range s.class.node.Items("spec", "patches") {
		for _, definition := range patch.Items("definitions") {
			if name := patch.Text("name"); isOurPatch(patch) && s.isSelectedBy(definition.Get("selector")) {
				d[name] = append(d[name], definition.Clone())
			}
		}
	}
}

func (r *run) injectClass(class *object, targets []*target) {
	d := definitions{}
	for _, s := range slotsOf(class) {
		if i := slices.IndexFunc(targets, func(t *target) bool { return t.slot.ref == s.ref }); i >= 0 {
			r.injectSlot(targets[i], d)
		} else {
			d.keep(s)
		}
	}
	spec := class.node.Get("spec")
	var wanted []*yamledit.Node
	want := func(name string, enabledIf *yamledit.Node) {
		if len(d[name]) == 0 {
			return
		}
		patch := yamledit.Map().Set("name", yamledit.Text(name))
		if enabledIf != nil {
			patch.Set("enabledIf", yamledit.Text(enabledIf.Text()))
		}
		wanted = append(wanted, patch.Set("definitions", yamledit.List(d[name]...)))
	}
	want(listsPatch, nil)
	for _, patch := range spec.Items("patches") {
		if !isOurPatch(patch) {
			wanted = append(wanted, patch)
			want(listsPatchAfter(patch), patch.Get("enabledIf"))
		}
	}
	want(lastPatch, nil)
	setList(spec, "patches", wanted)
}

func (r *run) injectSlot(t *target, d definitions) {
	p := r.prepareTemplate(t)
	if p == nil {
		return
	}
	if old := t.slot.operationFor(delivery.DownloadPath); old != nil && r.Binary.URL == "" {
		r.report(lostDownload(t, nil))
	}
	additions := r.additions(p)
	base := t.node.Clone()
	first := makeLists(base, t.specPath(), additions, kubeadmspec.IsEmpty)
	d.add(listsPatch, t.slot, first)
	applyOperations(base, first)

	patches := r.patchesOf(t)
	for i, patch := range patches {
		patched := base.Clone()
		applyOperations(patched, patch.operations)
		again := makeLists(patched, t.specPath(), additions, (*yamledit.Node).IsNull)
		d.add(listsPatchAfter(patch.node), t.slot, again)
		patches[i].operations = slices.Concat(patch.operations, again)
	}
	r.checkOutcomes(t, p, outcomesOf(base, t.specPath(), patches), variablesSize(t.slot.class, patches))

	var last []*yamledit.Node
	for _, a := range additions {
		for _, item := range a.items {
			last = append(last, r.addOperation(t, a, item))
		}
	}
	if len(last) > maxOperations {
		r.report(withHint(t.slot.class.problem(diag.Error, t.slot.ref, "nodeagent needs %d patch operations, and Cluster API allows %d", len(last), maxOperations),
			"bake some secret files into the image"))
	}
	d.add(lastPatch, t.slot, last)
}

// prepareTemplate takes out of the template what conflicts, and what an earlier run put there without seeing the class.
func (r *run) prepareTemplate(t *target) *pool {
	node := t.node.Get(t.specPath()...)
	isOld := attachedTo(node)
	own, p := r.poolOf(t, node, isOld)
	if p == nil {
		return nil
	}
	old := slices.Concat(node.Items(kubeadmspec.FilesKey), node.Items(kubeadmspec.PreKey), node.Items(kubeadmspec.PostKey))
	_ = own.Remove(slices.DeleteFunc(old, func(n *yamledit.Node) bool { return !isOld(n) })...) // only additionalConfig can fail
	r.takeOver(t, own, p.jobs.Find(own))
	if node.Changed() && t.chosen < len(t.references) {
		r.report(withHint(t.problem(diag.Error, nil, "it must change, but nodes that --only leaves out use it too"), "choose those as well, or give them a copy of the template"))
	}
	if node.Changed() && kubeadmspec.IsEmpty(node) {
		node.Set("format", yamledit.Text("cloud-config")) // the default; v1beta2 refuses an empty spec
	}
	return p
}

// makeLists returns the operations that make the lists which a template lacks.
func makeLists(template *yamledit.Node, path []string, additions []addition, lacks func(*yamledit.Node) bool) (operations []*yamledit.Node) {
	depth := len(path)
	for depth > 1 && lacks(template.Get(path[:depth]...)) {
		depth--
	}
	missing := yamledit.Map()
	for _, a := range additions {
		switch {
		case depth < len(path):
			mapAt(missing, path[depth+1:]...).Set(a.list, yamledit.List())
		case lacks(template.Get(path...).Get(a.list)):
			operations = append(operations, operation(path, a.list).Set("value", yamledit.List()))
		}
	}
	if depth < len(path) {
		return []*yamledit.Node{operation(path[:depth+1]).Set("value", missing)}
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
