package inject

import (
	"cmp"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/delivery"
	"github.com/nodeagent/nodeagent/internal/delivery/kubeadmspec"
	"github.com/nodeagent/nodeagent/internal/delivery/yamledit"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/facts"
)

// target is a kubeadm config, with what the manifests say of the nodes that boot from it.
type target struct {
	*object
	// slot is set if the object is a ClusterClass's template.
	slot *slot

	controlPlane bool
	// cluster and pool may hold variables. Each is empty if the manifests do not tell.
	cluster, pool string
	kubernetes    facts.Version
	// infrastructure refers to the machines' template, and machines is that object if it is in the input.
	infrastructure *yamledit.Node
	machines       *object
}

// findTargets returns the targets that --only leaves, and reports the objects that are passed over.
func (r *run) findTargets() []*target {
	var targets []*target
	for _, o := range r.stream.objects {
		for _, t := range r.targetsOf(o) {
			switch {
			case len(r.Only) > 0 && !slices.ContainsFunc(r.Only, t.matches):
			case t.version != delivery.V1Beta1 && t.version != delivery.V1Beta2:
				r.report(withHint(t.problem(diag.Error, t.node.Get("apiVersion"), "nodeagent does not know the API version %q", t.version),
					"use v1beta1 or v1beta2, or upgrade nodeagent"))
			case r.isWindows(t):
				r.report(t.problem(diag.Note, nil, "left as it is: it is for Windows"))
			default:
				targets = append(targets, t)
			}
		}
	}
	for _, ref := range r.stream.unresolved {
		r.reportUnresolved(ref)
	}
	return targets
}

// reportUnresolved only warns of a pool, whose template may get nodeagent in another run. A class cannot.
func (r *run) reportUnresolved(ref reference) {
	missing := &target{object: &object{name: ref.node.Text("name")}}
	severity := diag.Warning
	if ref.from.kind == "ClusterClass" {
		missing.slot = &slot{class: ref.from}
		severity = diag.Error
	}
	if len(r.Only) == 0 || slices.ContainsFunc(r.Only, missing.matches) {
		r.report(withHint(ref.from.problem(severity, ref.node, "its %s %s is not in the input, so its nodes get no nodeagent", ref.node.Text("kind"), missing.name),
			"give both in one run"))
	}
}

func (r *run) targetsOf(o *object) []*target {
	inClass := slices.ContainsFunc(o.references, func(ref reference) bool { return ref.from.kind == "ClusterClass" })
	switch {
	case o.group == coreGroup && o.kind == "ClusterClass":
		return r.classTargets(o)
	case o.specPath() != nil && !inClass:
		return []*target{r.directTarget(o)}
	case o.specPath() != nil:
		for _, ref := range o.references {
			if ref.from.kind != "ClusterClass" {
				r.report(withHint(ref.from.problem(diag.Error, ref.node, "it shares %s with a ClusterClass, whose nodes get nodeagent through a patch", o.name),
					"give it a copy of the template"))
			}
		}
	case o.group == bootstrapGroup || o.group == controlPlaneGroup:
		r.report(o.problem(diag.Note, nil, "left as it is: nodeagent works only with kubeadm"))
	}
	return nil
}

func (r *run) directTarget(o *object) *target {
	t := &target{object: o, controlPlane: o.group == controlPlaneGroup, cluster: o.node.Text("metadata", "labels", clusterLabel)}
	if t.controlPlane {
		machines := o.node.Get("spec", "machineTemplate")
		t.infrastructure = cmp.Or(machines.Get("infrastructureRef"), machines.Get("spec", "infrastructureRef"))
		t.kubernetes, _ = facts.ParseVersion(o.node.Text("spec", "version")) // it may be a variable
	}
	if o.kind == delivery.KubeadmConfig && o.node.Get("spec", "joinConfiguration", "controlPlane") != nil {
		t.controlPlane = true
	}
	var clusters, pools []string
	for _, ref := range o.references {
		if user := ref.from; user.kind == "Cluster" {
			clusters = append(clusters, user.name)
		} else {
			r.readUser(t, ref)
			clusters = append(clusters, user.node.Text("spec", "clusterName"))
			pools = append(pools, user.name)
		}
	}
	if len(o.references) > 0 {
		t.cluster = cmp.Or(only(clusters), t.cluster)
		t.pool = poolName(only(pools), t.cluster)
	} else if strings.HasPrefix(o.name, clusterVariable) {
		t.cluster = cmp.Or(t.cluster, clusterVariable)
	}
	if len(pools) > 1 && t.pool == "" && !t.controlPlane {
		r.report(withHint(o.problem(diag.Note, nil, "%d pools share it, so their nodes get the config's node.pool", len(pools)),
			"give each pool a template of its own"))
	}
	t.machines = r.stream.resolve(o, t.infrastructure)
	return t
}

// clusterVariable is clusterctl's.
const clusterVariable = "${CLUSTER_NAME}"

// readUser takes what a MachineDeployment, MachineSet, MachinePool or Machine says of its nodes.
func (r *run) readUser(t *target, ref reference) {
	user := ref.from
	if user.kind == "MachinePool" && t.kind != delivery.KubeadmConfig {
		r.report(withHint(user.problem(diag.Error, ref.node, "it refers to a %s, so it would never get bootstrap data", t.kind),
			"a MachinePool needs a KubeadmConfig: move the template's spec.template.spec into one"))
	}
	if user.kind == "Machine" && user.node.Get("metadata", "labels", controlPlaneLabel) != nil {
		t.controlPlane = true
	}
	t.infrastructure = user.machineSpec().Get("infrastructureRef")
	t.kubernetes, _ = facts.ParseVersion(user.machineSpec().Text("version")) // it may be a variable
}

// only returns the value that all have, or "".
func only(values []string) string {
	if values = slices.Compact(values); len(values) == 1 {
		return values[0]
	}
	return ""
}

// poolName takes the cluster's name off an object's, as in shop-payments.
func poolName(name, cluster string) string {
	if cluster == "" {
		return name
	}
	return strings.TrimPrefix(name, cluster+"-")
}

func (r *run) isWindows(t *target) bool {
	if t.machines != nil {
		for node := range t.machines.node.Get("spec").All() {
			if (node.Key == "osType" || node.Key == "os") && strings.EqualFold(node.Text(), "windows") {
				return true
			}
		}
	}
	return kubeadmspec.IsWindows(t.node.Get(t.specPath()...))
}

// onAzure is true too where the manifests do not tell.
func (t *target) onAzure() bool {
	return t.infrastructure == nil || strings.HasPrefix(t.infrastructure.Text("kind"), "Azure")
}
