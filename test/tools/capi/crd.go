package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	metavalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"sigs.k8s.io/yaml"
)

// crdVersion is one version of a CustomResourceDefinition.
type crdVersion struct {
	structural *structuralschema.Structural
	openAPI    validation.SchemaValidator
	rules      *cel.Validator
}

var crdVersions = map[schema.GroupVersionKind]*crdVersion{}

func crdFor(gvk schema.GroupVersionKind) (*crdVersion, error) {
	if crdVersions[gvk] == nil {
		if err := loadCRD(gvk.GroupKind()); err != nil {
			return nil, err
		}
	}
	if crdVersions[gvk] == nil {
		return nil, fmt.Errorf("%s is not served", gvk.GroupVersion())
	}
	return crdVersions[gvk], nil
}

func (crd *crdVersion) setDefaults(u *unstructured.Unstructured) {
	delete(u.Object, "status")
	defaulting.PruneNonNullableNullsWithoutDefaults(u.Object, crd.structural)
	defaulting.Default(u.Object, crd.structural)
}

// validate has the API server's checks of a create (apiextensions-apiserver, pkg/registry/customresource/strategy.go).
func (crd *crdVersion) validate(ctx context.Context, u *unstructured.Unstructured) error {
	errs := metavalidation.ValidateObjectMetaAccessor(u, true, metavalidation.NameIsDNSSubdomain, field.NewPath("metadata"))
	errs = append(errs, validation.ValidateCustomResource(nil, u.Object, crd.openAPI)...)
	errs = append(errs, listtype.ValidateListSetsAndMaps(nil, crd.structural, u.Object)...)
	if len(errs) == 0 {
		errs, _ = crd.rules.Validate(ctx, nil, crd.structural, u.Object, nil, celconfig.RuntimeCELCostBudget)
	}
	return errs.ToAggregate()
}

// loadCRD reads the copy that build-programs makes, since go:embed cannot reach into another module.
func loadCRD(kind schema.GroupKind) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	name := fmt.Sprintf("%s_%s.yaml", kind.Group, plural(kind.Kind))
	text, err := os.ReadFile(filepath.Join(filepath.Dir(program), "../share/capi-bootstrap", name))
	if err != nil {
		return fmt.Errorf("%w; build this program with test/tools/build-programs", err)
	}
	var crd apiextensionsv1.CustomResourceDefinition
	if err := yaml.Unmarshal(text, &crd); err != nil {
		return err
	}
	for _, version := range crd.Spec.Versions {
		if !version.Served {
			continue
		}
		if crdVersions[kind.WithVersion(version.Name)], err = compileSchema(version.Schema.OpenAPIV3Schema); err != nil {
			return err
		}
	}
	return nil
}

func plural(kind string) string {
	if strings.HasSuffix(kind, "s") {
		kind += "e"
	}
	return strings.ToLower(kind) + "s"
}

func compileSchema(external *apiextensionsv1.JSONSchemaProps) (*crdVersion, error) {
	var props apiextensions.JSONSchemaProps
	if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(external, &props, nil); err != nil {
		return nil, err
	}
	structural, err := structuralschema.NewStructural(&props)
	if err != nil {
		return nil, err
	}
	openAPI, _, err := validation.NewSchemaValidator(&props)
	if err != nil {
		return nil, err
	}
	return &crdVersion{structural, openAPI, cel.NewValidator(structural, true, celconfig.PerCallLimit)}, nil
}
