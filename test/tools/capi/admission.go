package main

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	jsonpatch "github.com/evanphx/json-patch/v5"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/uuid"
	bootstrapv1beta1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta1" //nolint:staticcheck // most clusters still use this version
	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
	controlplanev1beta1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta1" //nolint:staticcheck // as above
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1beta1 "sigs.k8s.io/cluster-api/api/core/v1beta1" //nolint:staticcheck // as above
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	bootstrapadmission "sigs.k8s.io/cluster-api/bootstrap/kubeadm/webhooks/admission"
	bootstrapconversion "sigs.k8s.io/cluster-api/bootstrap/kubeadm/webhooks/conversion"
	controlplaneadmission "sigs.k8s.io/cluster-api/controlplane/kubeadm/webhooks/admission"
	controlplaneconversion "sigs.k8s.io/cluster-api/controlplane/kubeadm/webhooks/conversion"
	coreadmission "sigs.k8s.io/cluster-api/core/webhooks/admission"
	coreconversion "sigs.k8s.io/cluster-api/core/webhooks/conversion"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
	"sigs.k8s.io/controller-runtime/pkg/webhook/conversion"
	strictjson "sigs.k8s.io/json"
)

// storedVersion is the version that Cluster API stores, and that its webhooks and controllers see.
const storedVersion = "v1beta2"

var scheme = runtime.NewScheme()

func init() {
	builder := runtime.NewSchemeBuilder(corev1.AddToScheme, apiextensionsv1.AddToScheme,
		clusterv1beta1.AddToScheme, clusterv1.AddToScheme,
		bootstrapv1beta1.AddToScheme, bootstrapv1.AddToScheme,
		controlplanev1beta1.AddToScheme, controlplanev1.AddToScheme)
	utilruntime.Must(builder.AddToScheme(scheme))

	// v1beta1 references have an API version, which Cluster API would look up in the other provider's CRD.
	apiVersion := func(_ context.Context, kind schema.GroupKind) (string, error) { return kind.Group + "/v1beta1", nil }
	coreconversion.SetAPIVersionGetter(apiVersion)
	controlplaneconversion.SetAPIVersionGetter(apiVersion)
}

// webhooks are Cluster API's webhooks for one kind.
type webhooks struct {
	converter conversion.Converter
	mutate    func(context.Context, client.Object) error
	validate  func(context.Context, client.Object) error
}

// apiServer admits the kinds that decide what a machine boots from.
type apiServer map[schema.GroupKind]webhooks

// newAPIServer takes the client in which the webhooks look up other objects.
func newAPIServer(c client.Reader) apiServer {
	s := apiServer{}
	register(s, bootstrapconversion.KubeadmConfig, &bootstrapadmission.KubeadmConfig{}, &bootstrapv1.KubeadmConfig{})
	register(s, bootstrapconversion.KubeadmConfigTemplate, &bootstrapadmission.KubeadmConfigTemplate{}, &bootstrapv1.KubeadmConfigTemplate{})
	register(s, controlplaneconversion.KubeadmControlPlane, &controlplaneadmission.KubeadmControlPlane{}, &controlplanev1.KubeadmControlPlane{})
	register(s, controlplaneconversion.KubeadmControlPlaneTemplate, &controlplaneadmission.KubeadmControlPlaneTemplate{}, &controlplanev1.KubeadmControlPlaneTemplate{})
	register(s, coreconversion.Cluster, &coreadmission.Cluster{Client: c}, &clusterv1.Cluster{})
	register(s, coreconversion.ClusterClass, &coreadmission.ClusterClass{Client: c}, &clusterv1.ClusterClass{})
	register(s, coreconversion.Machine, &coreadmission.Machine{}, &clusterv1.Machine{})
	register(s, coreconversion.MachineDeployment, &coreadmission.MachineDeployment{}, &clusterv1.MachineDeployment{})
	register(s, coreconversion.MachinePool, &coreadmission.MachinePool{}, &clusterv1.MachinePool{})
	return s
}

func register[T client.Object](s apiServer, newConverter func(*runtime.Scheme) (conversion.Converter, error), webhook admission.Validator[T], example T) {
	converter, err := newConverter(scheme)
	utilruntime.Must(err)
	s[kindOf(example).GroupKind()] = webhooks{
		converter: converter,
		mutate: func(ctx context.Context, object client.Object) error {
			if defaulter, ok := webhook.(admission.Defaulter[T]); ok {
				return defaulter.Default(ctx, object.(T))
			}
			return nil
		},
		validate: func(ctx context.Context, object client.Object) error {
			_, err := webhook.ValidateCreate(ctx, object.(T))
			return err
		},
	}
}

func kindOf(object runtime.Object) schema.GroupVersionKind {
	kinds, _, err := scheme.ObjectKinds(object)
	utilruntime.Must(err)
	return kinds[0]
}

func (s apiServer) serves(u *unstructured.Unstructured) bool {
	_, ok := s[u.GroupVersionKind().GroupKind()]
	return ok
}

// admit returns u as it would be stored, or the reason for refusing it.
func (s apiServer) admit(ctx context.Context, u *unstructured.Unstructured) (_ client.Object, err error) {
	gvk, name := u.GroupVersionKind(), u.GetName()
	defer func() {
		if err != nil {
			err = fmt.Errorf("%s %s: %w", gvk.Kind, name, err)
		}
	}()
	crd, err := crdFor(gvk)
	if err != nil {
		return nil, err
	}
	crd.setDefaults(u)
	u.SetUID(uuid.NewUUID())
	object, err := decodeStrictly(u)
	if err != nil {
		return nil, err
	}
	if object, err = s.convert(ctx, object, storedVersion); err != nil {
		return nil, err
	}
	before := object.DeepCopyObject().(client.Object)
	if err := s[gvk.GroupKind()].mutate(ctx, object); err != nil {
		return nil, err
	}
	// The schema sees the webhook's patch, and an older version is converted back after it
	// (apiserver, webhook/mutating/dispatcher.go).
	switch {
	case reflect.DeepEqual(before, object):
	case gvk.Version == storedVersion:
		err = applyDifference(u, before, object)
	default:
		u, err = s.read(ctx, object, gvk.Version)
	}
	if err != nil {
		return nil, err
	}
	crd.setDefaults(u)
	if err := crd.validate(ctx, u); err != nil {
		return nil, err
	}
	if err := s[gvk.GroupKind()].validate(ctx, object); err != nil {
		return nil, err
	}
	// Storage is JSON, in which an empty list is the same as none.
	if u, err = s.read(ctx, object, storedVersion); err != nil {
		return nil, err
	}
	return decodeStrictly(u)
}

func applyDifference(u *unstructured.Unstructured, before, after client.Object) error {
	patch, err := client.MergeFrom(before).Data(after)
	if err != nil {
		return err
	}
	data, err := u.MarshalJSON()
	if err != nil {
		return err
	}
	if data, err = jsonpatch.MergePatch(data, patch); err != nil {
		return err
	}
	return u.UnmarshalJSON(data)
}

// read returns a stored object as a client that asks for that version gets it.
func (s apiServer) read(ctx context.Context, object client.Object, version string) (*unstructured.Unstructured, error) {
	if u, ok := object.(*unstructured.Unstructured); ok {
		u = u.DeepCopy()
		u.SetGroupVersionKind(u.GroupVersionKind().GroupKind().WithVersion(version))
		return u, nil
	}
	object, err := s.convert(ctx, object, version)
	if err != nil {
		return nil, err
	}
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	u := &unstructured.Unstructured{Object: content}
	u.SetGroupVersionKind(kindOf(object))
	return u, err
}

// create admits an object that a controller makes.
func (s apiServer) create(ctx context.Context, object client.Object) (client.Object, error) {
	u, err := s.read(ctx, object, storedVersion)
	if err != nil {
		return nil, err
	}
	return s.admit(ctx, u)
}

// decodeStrictly refuses unknown fields, and is as case-sensitive as the API server.
func decodeStrictly(u *unstructured.Unstructured) (client.Object, error) {
	object, err := scheme.New(u.GroupVersionKind())
	if err != nil {
		return nil, err
	}
	data, err := u.MarshalJSON()
	if err != nil {
		return nil, err
	}
	unknown, err := strictjson.UnmarshalStrict(data, object)
	return object.(client.Object), errors.Join(append(unknown, err)...)
}

func (s apiServer) convert(ctx context.Context, object client.Object, version string) (client.Object, error) {
	from := kindOf(object)
	if from.Version == version {
		return object, nil
	}
	to := from.GroupKind().WithVersion(version)
	converted, err := scheme.New(to)
	if err != nil {
		return nil, err
	}
	source := object.DeepCopyObject()
	source.GetObjectKind().SetGroupVersionKind(from)
	converted.GetObjectKind().SetGroupVersionKind(to)
	return converted.(client.Object), s[from.GroupKind()].converter.ConvertObject(ctx, source, converted)
}
