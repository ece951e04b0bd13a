package inject

import (
	"cmp"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/delivery/yamledit"
	"github.com/nodeagent/nodeagent/internal/model/facts"
)

// slot is a place where a ClusterClass names a template: its control plane, or one class of workers.
type slot struct {
	class *object
	// ref names the template, and infrastructure the machines' template.
	ref, infrastructure *yamledit.Node
	// resource is the key of matchResources that selects the slot, and name the class of workers.
	resource, name string
}

const controlPlaneResource = "controlPlane"

// slotsOf reads v1beta1, which has template and ref, and v1beta2, which has templateRef.
func slotsOf(class *object) []*slot {
	refIn := func(node *yamledit.Node) *yamledit.Node { return cmp.Or(node.Get("ref"), node.Get("templateRef")) }
	controlPlane := class.node.Get("spec", "controlPlane")
	slots := []*slot{{class: class, ref: refIn(controlPlane), infrastructure: refIn(controlPlane.Get("machineInfrastructure")), resource: controlPlaneResource}}
	for _, kind := range []string{"machineDeployment", "machinePool"} {
		for _, workers := range class.node.Items("spec", "workers", kind+"s") {
			templates := cmp.Or(workers.Get("template"), workers)
			slots = append(slots, &slot{
				class: class, ref: refIn(templates.Get("bootstrap")), infrastructure: refIn(templates.Get("infrastructure")),
				resource: kind + "Class", name: workers.Text("class"),
			})
		}
	}
	return slots
}

func (r *run) classTargets(class *object) []*target {
	var targets []*target
	for _, s := range slotsOf(class) {
		template := r.stream.resolve(class, s.ref)
		if template == nil || template.specPath() == nil {
			continue
		}
		t := &target{
			object: template, slot: s, controlPlane: s.resource == controlPlaneResource, cluster: "{{ .builtin.cluster.name }}",
			infrastructure: s.infrastructure, machines: r.stream.resolve(class, s.infrastructure),
		}
		if len(class.topologies) > 0 {
			t.kubernetes, _ = facts.ParseVersion(class.topologies[0].Text("version")) // it may be a variable
		}
		if !t.controlPlane {
			t.pool = "{{ .builtin." + strings.TrimSuffix(s.resource, "Class") + ".topologyName }}"
		}
		targets = append(targets, t)
	}
	return targets
}

func (s *slot) selector() *yamledit.Node {
	match := yamledit.True()
	if s.resource != controlPlaneResource {
		match = yamledit.Map().Set("names", yamledit.List(yamledit.Text(s.name)))
	}
	return yamledit.Map().
		Set("apiVersion", yamledit.Text(s.ref.Text("apiVersion"))).
		Set("kind", yamledit.Text(s.ref.Text("kind"))).
		Set("matchResources", yamledit.Map().Set(s.resource, match))
}

// isSelectedBy follows Cluster API, where a name may start or end with *.
func (s *slot) isSelectedBy(selector *yamledit.Node) bool {
	if selector.Text("kind") != s.ref.Text("kind") {
		return false
	}
	match := selector.Get("matchResources", s.resource)
	return match.Text() == "true" || slices.ContainsFunc(match.Items("names"), func(n *yamledit.Node) bool {
		suffix, anyStart := strings.CutPrefix(n.Text(), "*")
		prefix, anyEnd := strings.CutSuffix(n.Text(), "*")
		return n.Text() == s.name || anyStart && strings.HasSuffix(s.name, suffix) || anyEnd && strings.HasPrefix(s.name, prefix)
	})
}
