package main

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"
)

// objectKey names an object, whatever its API version.
type objectKey struct {
	Group, Kind, Namespace, Name string
}

func keyOf(u *unstructured.Unstructured) objectKey {
	return objectKey{u.GroupVersionKind().Group, u.GetKind(), u.GetNamespace(), u.GetName()}
}

// readObjects splits a stream as kubectl does, and unpacks Lists.
func readObjects(text []byte) ([]*unstructured.Unstructured, error) {
	var objects []*unstructured.Unstructured
	add := func(object runtime.Object) error {
		objects = append(objects, object.(*unstructured.Unstructured))
		return nil
	}
	reader := utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(text)))
	for number := 1; ; number++ {
		document, err := reader.Read()
		if errors.Is(err, io.EOF) {
			setNamespaces(objects)
			return objects, nil
		}
		if err == nil {
			err = eachObject(document, add)
		}
		if err != nil {
			return nil, fmt.Errorf("document %d: %w", number, err)
		}
	}
}

// setNamespaces takes the first namespace in the manifests to be the one that they are applied to.
func setNamespaces(objects []*unstructured.Unstructured) {
	namespace := ""
	for _, u := range objects {
		namespace = cmp.Or(namespace, u.GetNamespace())
	}
	for _, u := range objects {
		u.SetNamespace(cmp.Or(u.GetNamespace(), namespace, metav1.NamespaceDefault))
	}
}

func eachObject(document []byte, visit func(runtime.Object) error) error {
	data, err := yaml.YAMLToJSONStrict(document)
	if err != nil || string(data) == "null" {
		return err
	}
	object, err := runtime.Decode(unstructured.UnstructuredJSONScheme, data)
	if err != nil {
		return err
	}
	if list, ok := object.(*unstructured.UnstructuredList); ok {
		return list.EachListItem(visit)
	}
	return visit(object)
}
