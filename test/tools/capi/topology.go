package main

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/controllers/clustercache"
	"sigs.k8s.io/cluster-api/core/reconcilers/clusterclass"
	"sigs.k8s.io/cluster-api/exp/topology/desiredstate"
	"sigs.k8s.io/cluster-api/exp/topology/scope"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

type templateRef = clusterv1.ClusterClassTemplateReference

func templateKey(class *clusterv1.ClusterClass, ref templateRef) objectKey {
	return objectKey{ref.GroupVersionKind().Group, ref.Kind, class.Namespace, ref.Name}
}

func templateRefs(class *clusterv1.ClusterClass) []templateRef {
	spec := class.Spec
	refs := []templateRef{spec.Infrastructure.TemplateRef, spec.ControlPlane.TemplateRef, spec.ControlPlane.MachineInfrastructure.TemplateRef}
	for _, worker := range spec.Workers.MachineDeployments {
		refs = append(refs, worker.Bootstrap.TemplateRef, worker.Infrastructure.TemplateRef)
	}
	for _, worker := range spec.Workers.MachinePools {
		refs = append(refs, worker.Bootstrap.TemplateRef, worker.Infrastructure.TemplateRef)
	}
	return slices.DeleteFunc(refs, func(ref templateRef) bool { return !ref.IsDefined() })
}

// templates returns a class's templates as the API server would: converted from the stored version to
// the one that the class names. That drops empty lists, so a patch that appends to one fails.
func (m *management) templates(ctx context.Context, class *clusterv1.ClusterClass) (map[templateRef]*unstructured.Unstructured, error) {
	templates := map[templateRef]*unstructured.Unstructured{}
	for _, ref := range templateRefs(class) {
		object, err := m.get(templateKey(class, ref))
		if err != nil {
			return nil, err
		}
		if templates[ref], err = m.api.read(ctx, object, ref.GroupVersionKind().Version); err != nil {
			return nil, err
		}
	}
	return templates, nil
}

// reconcileClass runs the ClusterClass controller, which publishes the class's variables in its status.
func (m *management) reconcileClass(ctx context.Context, class *clusterv1.ClusterClass) error {
	templates, err := m.templates(ctx, class)
	if err != nil {
		return err
	}
	objects := []client.Object{class}
	for _, template := range templates {
		kind := template.GroupVersionKind()
		instance := kind.GroupVersion().WithKind(strings.TrimSuffix(kind.Kind, clusterv1.TemplateSuffix))
		objects = append(objects, template, contractCRD(kind), contractCRD(instance))
	}
	for _, object := range objects {
		if err := client.IgnoreAlreadyExists(m.classes.Create(ctx, object)); err != nil {
			return err
		}
	}
	if err := reconcileTwice(ctx, &clusterclass.Reconciler{Client: m.classes}, class); err != nil {
		return err
	}
	return m.classes.Get(ctx, client.ObjectKeyFromObject(class), class)
}

// reconcileTwice is needed because a Cluster API controller's first pass only sets the Paused condition.
func reconcileTwice(ctx context.Context, controller reconcile.Reconciler, object client.Object) error {
	for range 2 {
		if _, err := controller.Reconcile(ctx, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(object)}); err != nil {
			return err
		}
	}
	return nil
}

// exampleTopology makes up a Cluster for a class that no Cluster in the manifests uses.
func (m *management) exampleTopology(ctx context.Context, class *clusterv1.ClusterClass) ([]machine, error) {
	for _, cluster := range all[*clusterv1.Cluster](m) {
		if cluster.Spec.Topology.IsDefined() && cluster.GetClassKey() == client.ObjectKeyFromObject(class) {
			return nil, nil
		}
	}
	cluster := &clusterv1.Cluster{}
	cluster.Namespace = class.Namespace
	cluster.Name = m.opts.clusterName
	cluster.Spec.Topology.ClassRef.Name = class.Name
	cluster.Spec.Topology.Version = cmp.Or(m.opts.version, defaultVersion)
	admitted, err := m.api.create(ctx, cluster)
	if err != nil {
		return nil, err
	}
	return m.topology(ctx, admitted.(*clusterv1.Cluster))
}

// addMissingPools gives each worker class that the topology does not use a pool named CLASS-0.
func addMissingPools(workers *clusterv1.WorkersTopology, classes clusterv1.WorkersClass) {
	for _, c := range classes.MachineDeployments {
		if !slices.ContainsFunc(workers.MachineDeployments, func(p clusterv1.MachineDeploymentTopology) bool { return p.Class == c.Class }) {
			workers.MachineDeployments = append(workers.MachineDeployments, clusterv1.MachineDeploymentTopology{Class: c.Class, Name: c.Class + "-0"})
		}
	}
	for _, c := range classes.MachinePools {
		if !slices.ContainsFunc(workers.MachinePools, func(p clusterv1.MachinePoolTopology) bool { return p.Class == c.Class }) {
			workers.MachinePools = append(workers.MachinePools, clusterv1.MachinePoolTopology{Class: c.Class, Name: c.Class + "-0"})
		}
	}
}

// topology computes a new cluster's objects with the topology controller's generator, patches included.
func (m *management) topology(ctx context.Context, cluster *clusterv1.Cluster) ([]machine, error) {
	classKey := cluster.GetClassKey()
	object, err := m.get(objectKey{clusterv1.GroupVersion.Group, "ClusterClass", classKey.Namespace, classKey.Name})
	if err != nil {
		return nil, err
	}
	class := object.(*clusterv1.ClusterClass)
	cluster = cluster.DeepCopy()
	topology := &cluster.Spec.Topology
	addMissingPools(&topology.Workers, class.Spec.Workers)

	templates, err := m.templates(ctx, class)
	if err != nil {
		return nil, err
	}
	s := scope.New(cluster)
	s.Current.ControlPlane = &scope.ControlPlaneState{}
	s.Blueprint = blueprint(*topology, class, templates)
	generator, err := desiredstate.NewGenerator(m.classes, clustercache.NewFakeEmptyClusterCache(), nil, nil, nil)
	if err != nil {
		return nil, err
	}
	desired, err := generator.Generate(ctx, s)
	if err != nil {
		return nil, err
	}

	type clone struct {
		pool             string
		template, object *unstructured.Unstructured
	}
	clones := []clone{{"", s.Blueprint.ControlPlane.Template, desired.ControlPlane.Object}}
	for _, p := range topology.Workers.MachineDeployments {
		clones = append(clones, clone{p.Name, s.Blueprint.MachineDeployments[p.Class].BootstrapTemplate, desired.MachineDeployments[p.Name].BootstrapTemplate})
	}
	for _, p := range topology.Workers.MachinePools {
		clones = append(clones, clone{p.Name, s.Blueprint.MachinePools[p.Class].BootstrapTemplate, desired.MachinePools[p.Name].BootstrapObject})
	}
	var machines []machine
	for _, c := range clones {
		if !m.api.serves(c.object) {
			continue
		}
		admitted, err := m.api.admit(ctx, c.object)
		if err != nil {
			return nil, err
		}
		found, err := m.expand(admitted, machine{source: keyOf(c.template), cluster: cluster, pool: c.pool, version: topology.Version})
		if err != nil {
			return nil, err
		}
		machines = append(machines, found...)
	}
	return machines, nil
}

// blueprint stands in for the unexported getBlueprint of core/reconcilers/topology/cluster, without health checks.
func blueprint(topology clusterv1.Topology, class *clusterv1.ClusterClass, templates map[templateRef]*unstructured.Unstructured) *scope.ClusterBlueprint {
	b := &scope.ClusterBlueprint{
		Topology:                      topology,
		ClusterClass:                  class,
		InfrastructureClusterTemplate: templates[class.Spec.Infrastructure.TemplateRef],
		ControlPlane: &scope.ControlPlaneBlueprint{
			Template:                      templates[class.Spec.ControlPlane.TemplateRef],
			InfrastructureMachineTemplate: templates[class.Spec.ControlPlane.MachineInfrastructure.TemplateRef],
		},
		MachineDeployments: map[string]*scope.MachineDeploymentBlueprint{},
		MachinePools:       map[string]*scope.MachinePoolBlueprint{},
	}
	for _, c := range class.Spec.Workers.MachineDeployments {
		b.MachineDeployments[c.Class] = &scope.MachineDeploymentBlueprint{
			Metadata:                      c.Metadata,
			BootstrapTemplate:             templates[c.Bootstrap.TemplateRef],
			InfrastructureMachineTemplate: templates[c.Infrastructure.TemplateRef],
		}
	}
	for _, c := range class.Spec.Workers.MachinePools {
		b.MachinePools[c.Class] = &scope.MachinePoolBlueprint{
			Metadata:                          c.Metadata,
			BootstrapTemplate:                 templates[c.Bootstrap.TemplateRef],
			InfrastructureMachinePoolTemplate: templates[c.Infrastructure.TemplateRef],
		}
	}
	return b
}
