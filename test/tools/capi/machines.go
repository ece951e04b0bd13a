package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/controlplane/kubeadm/pkg/desiredstate"
	"sigs.k8s.io/cluster-api/util"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

type role string

const (
	roleWorker role = "worker"
	roleInit   role = "init" // the first control plane
	roleJoin   role = "join" // a later one
)

// machine is one that Cluster API would ask bootstrap data for.
type machine struct {
	source  objectKey // the object in the manifests that spec comes from
	cluster *clusterv1.Cluster
	pool    string
	version string
	role    role
	spec    bootstrapv1.KubeadmConfigSpec
}

// machines follows every reference to a kubeadm object. An object that nothing refers to gets machines too.
func (m *management) machines(ctx context.Context) ([]machine, error) {
	var machines []machine
	for _, key := range m.order {
		found, err := m.referredBy(ctx, m.stored[key])
		if err != nil {
			return nil, fmt.Errorf("%s %s: %w", key.Kind, key.Name, err)
		}
		machines = append(machines, found...)
	}
	for _, key := range m.order {
		if slices.ContainsFunc(machines, func(found machine) bool { return found.source == key }) {
			continue
		}
		found, err := m.expand(m.stored[key], machine{source: key, cluster: m.cluster(key.Namespace, "")})
		if err != nil {
			return nil, fmt.Errorf("%s %s: %w", key.Kind, key.Name, err)
		}
		machines = append(machines, found...)
	}
	slices.SortStableFunc(machines, func(a, b machine) int {
		return slices.Index(m.order, a.source) - slices.Index(m.order, b.source)
	})
	return machines, nil
}

func (m *management) referredBy(ctx context.Context, object client.Object) ([]machine, error) {
	switch o := object.(type) {
	case *clusterv1.MachineDeployment:
		return m.pool(o, o.Spec.Template.Spec, "KubeadmConfigTemplate")
	case *clusterv1.MachinePool:
		return m.pool(o, o.Spec.Template.Spec, "KubeadmConfig")
	case *clusterv1.Machine:
		return m.single(o)
	case *clusterv1.ClusterClass:
		return m.exampleTopology(ctx, o)
	case *clusterv1.Cluster:
		if o.Spec.Topology.IsDefined() {
			return m.topology(ctx, o)
		}
		return m.follow(o.Spec.ControlPlaneRef, "KubeadmControlPlane", machine{cluster: o})
	}
	return nil, nil
}

func (m *management) pool(owner client.Object, spec clusterv1.MachineSpec, kind string) ([]machine, error) {
	base := machine{cluster: m.cluster(owner.GetNamespace(), spec.ClusterName), pool: owner.GetName(), version: spec.Version}
	return m.follow(spec.Bootstrap.ConfigRef, kind, base)
}

// single handles a Machine that the manifests define themselves, which may be a control plane.
func (m *management) single(owner *clusterv1.Machine) ([]machine, error) {
	machines, err := m.pool(owner, owner.Spec, "KubeadmConfig")
	if len(machines) == 1 && util.IsControlPlaneMachine(owner) {
		machines = append(machines, machines[0])
		machines[0].role = roleInit
		machines[1].role = roleJoin
	}
	return machines, err
}

// follow returns the machines of the object at ref, which must be of the given kind unless it is another provider's.
func (m *management) follow(ref clusterv1.ContractVersionedObjectReference, kind string, base machine) ([]machine, error) {
	if _, known := m.api[ref.GroupKind()]; !known {
		return nil, nil
	}
	if ref.Kind != kind {
		return nil, fmt.Errorf("it refers to a %s, but needs a %s", ref.Kind, kind)
	}
	base.source = objectKey{ref.APIGroup, ref.Kind, base.cluster.Namespace, ref.Name}
	object, err := m.get(base.source)
	if err != nil {
		return nil, err
	}
	return m.expand(object, base)
}

// expand completes base for each role that a kubeadm object has. Other objects have none.
func (m *management) expand(object client.Object, base machine) ([]machine, error) {
	base.version = cmp.Or(m.opts.version, base.version, defaultVersion)
	base.role = roleWorker
	switch o := object.(type) {
	case *bootstrapv1.KubeadmConfig:
		base.spec = o.Spec
	case *bootstrapv1.KubeadmConfigTemplate:
		base.spec = o.Spec.Template.Spec
	case *controlplanev1.KubeadmControlPlane:
		base.version = o.Spec.Version
		return controlPlanes(o.Spec.KubeadmConfigSpec, base)
	case *controlplanev1.KubeadmControlPlaneTemplate:
		return controlPlanes(o.Spec.Template.Spec.KubeadmConfigSpec, base)
	default:
		return nil, nil
	}
	return []machine{base}, nil
}

func controlPlanes(spec bootstrapv1.KubeadmConfigSpec, base machine) ([]machine, error) {
	controlPlane := &controlplanev1.KubeadmControlPlane{
		ObjectMeta: metav1.ObjectMeta{Name: base.source.Name},
		Spec:       controlplanev1.KubeadmControlPlaneSpec{KubeadmConfigSpec: spec, Version: base.version},
	}
	var machines []machine
	for _, base.role = range []role{roleInit, roleJoin} {
		config, err := desiredstate.ComputeDesiredKubeadmConfig(controlPlane, base.cluster, base.role == roleJoin, base.source.Name, nil)
		if err != nil {
			return nil, err
		}
		base.spec = config.Spec
		machines = append(machines, base)
	}
	return machines, nil
}
