package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/certs"
	"sigs.k8s.io/cluster-api/util/contract"
	"sigs.k8s.io/cluster-api/util/secret"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
)

// management is a management cluster to which the manifests have been applied.
type management struct {
	opts   *options
	api    apiServer
	order  []objectKey                 // as in the manifests
	stored map[objectKey]client.Object // unstructured where Cluster API does not know the kind
	// classes holds what a topology is made from: ClusterClasses, their templates and CRDs.
	classes  client.Client
	keyPairs map[secret.Purpose]*certs.KeyPair
}

func newManagement(ctx context.Context, objects []*unstructured.Unstructured, opts *options) (*management, error) {
	m := &management{opts: opts, stored: map[objectKey]client.Object{}, classes: newClient(), keyPairs: map[secret.Purpose]*certs.KeyPair{}}
	m.api = newAPIServer(m.classes)
	var clusters []*unstructured.Unstructured
	for _, u := range objects {
		key := keyOf(u)
		if slices.Contains(m.order, key) && m.api.serves(u) {
			return nil, fmt.Errorf("%s %s appears twice", key.Kind, key.Name)
		}
		m.order = append(m.order, key)
		if key.Group == clusterv1.GroupVersion.Group && key.Kind == "Cluster" {
			clusters = append(clusters, u)
		} else if err := m.apply(ctx, u); err != nil {
			return nil, err
		}
	}
	for _, class := range all[*clusterv1.ClusterClass](m) {
		if err := m.reconcileClass(ctx, class); err != nil {
			return nil, fmt.Errorf("ClusterClass %s: %w", class.Name, err)
		}
	}
	// Clusters come last, because their webhook checks them against a reconciled class.
	for _, u := range clusters {
		if err := m.apply(ctx, u); err != nil {
			return nil, err
		}
	}
	return m, nil
}

func (m *management) apply(ctx context.Context, u *unstructured.Unstructured) (err error) {
	switch {
	case m.api.serves(u):
		completeControlPlane(u)
		overrideVersion(u, m.opts.version)
		m.stored[keyOf(u)], err = m.api.admit(ctx, u)
	case u.GroupVersionKind() == corev1.SchemeGroupVersion.WithKind("Secret"):
		if m.stored[keyOf(u)], err = decodeStrictly(u); err != nil {
			err = fmt.Errorf("Secret %s: %w", u.GetName(), err) //nolint:staticcheck // the kind's name
		}
	default:
		m.stored[keyOf(u)] = u
	}
	return err
}

// completeControlPlane adds what the CRD requires to a KubeadmControlPlane that has nothing but its
// kubeadmConfigSpec, as `nodeagent render capi` prints it.
func completeControlPlane(u *unstructured.Unstructured) {
	spec, _ := u.Object["spec"].(map[string]any)
	if u.GetKind() != "KubeadmControlPlane" || len(spec) != 1 || spec["kubeadmConfigSpec"] == nil {
		return
	}
	const group = "infrastructure.cluster.x-k8s.io"
	ref := map[string]any{"kind": "AzureMachineTemplate", "name": u.GetName()}
	template := map[string]any{"infrastructureRef": ref}
	if u.GroupVersionKind().Version == storedVersion {
		ref["apiGroup"] = group
		template = map[string]any{"spec": template}
	} else {
		ref["apiVersion"] = group + "/v1beta1"
	}
	spec["machineTemplate"] = template
	spec["version"] = defaultVersion
}

// overrideVersion comes before admission, so that it also helps a chart that was rendered without its release.
func overrideVersion(u *unstructured.Unstructured, version string) {
	for _, path := range [][]string{{"spec"}, {"spec", "template", "spec"}, {"spec", "topology"}} {
		parent, _, _ := unstructured.NestedFieldNoCopy(u.Object, path...)
		if fields, ok := parent.(map[string]any); ok && fields["version"] != nil && version != "" {
			fields["version"] = version
		}
	}
}

// all returns the stored objects of one type, in the order of the manifests.
func all[T client.Object](m *management) []T {
	var objects []T
	for _, key := range m.order {
		if object, ok := m.stored[key].(T); ok {
			objects = append(objects, object)
		}
	}
	return objects
}

func (m *management) get(key objectKey) (client.Object, error) {
	object, ok := m.stored[key]
	if !ok {
		return nil, fmt.Errorf("it refers to %s %s/%s, which is not in the manifests", key.Kind, key.Namespace, key.Name)
	}
	return object, nil
}

// cluster returns the Cluster of that name, or makes one up. Without a name it is the namespace's only Cluster.
func (m *management) cluster(namespace, name string) *clusterv1.Cluster {
	matches := slices.DeleteFunc(all[*clusterv1.Cluster](m), func(c *clusterv1.Cluster) bool {
		return c.Namespace != namespace || name != "" && c.Name != name
	})
	if len(matches) == 1 {
		return matches[0]
	}
	return &clusterv1.Cluster{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: cmp.Or(name, m.opts.clusterName)}}
}

func newClient(objects ...client.Object) client.Client {
	return fake.NewClientBuilder().WithScheme(scheme).WithObjects(objects...).
		WithStatusSubresource(&bootstrapv1.KubeadmConfig{}, &clusterv1.ClusterClass{}).Build()
}

// contractCRD is the part of a CRD from which Cluster API learns which contract a version keeps.
func contractCRD(gvk schema.GroupVersionKind) *apiextensionsv1.CustomResourceDefinition {
	label := clusterv1.GroupVersion.Group + "/v1beta1"
	if gvk.Version == controlplanev1.GroupVersion.Version {
		label = clusterv1.GroupVersion.String()
	}
	return &apiextensionsv1.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{
		Name:   contract.CalculateCRDName(gvk.Group, gvk.Kind),
		Labels: map[string]string{label: gvk.Version},
	}}
}
