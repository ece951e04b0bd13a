// Package schema describes the config as a JSON Schema, generated from the types that the decoder fills.
package schema

import (
	"encoding/json"
	"reflect"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/nodeagent/nodeagent/internal/config"
	"github.com/nodeagent/nodeagent/internal/config/yamldoc"
	"github.com/nodeagent/nodeagent/internal/model/spec"
)

type schema = jsonschema.Schema

// JSON returns the schema of a whole NodeConfig. It checks keys and types; validate also checks values.
func JSON() ([]byte, error) {
	root := describe(reflect.TypeFor[config.NodeConfig]())
	root.Schema = "https://json-schema.org/draft/2020-12/schema"
	root.Title = config.Kind
	root.Description = "How nodeagent configures a Kubernetes node."
	root.PatternProperties = map[string]*schema{"^x-": {Description: "Ignored: a place for YAML anchors."}}

	document, err := json.MarshalIndent(root, "", "  ")
	return append(document, '\n'), err
}

// noOtherKeys is the schema false, which nothing matches.
func noOtherKeys() *schema { return &schema{Not: &schema{}} }

// scalar is what a string field takes, since YAML makes a number of 1.10 and a boolean of true.
func scalar() []string { return []string{"string", "number", "boolean"} }

func describe(t reflect.Type) *schema {
	switch t {
	case reflect.TypeFor[json.RawMessage]():
		return &schema{}
	case reflect.TypeFor[spec.Secret]():
		return &schema{
			Types:    append(scalar(), "object"),
			Required: []string{"file"},
			Properties: map[string]*schema{"file": {
				Description: "The absolute path of the file that holds the value. One trailing newline is dropped.",
				Type:        "string",
				Pattern:     "^/",
			}},
			AdditionalProperties: noOtherKeys(),
		}
	case reflect.TypeFor[spec.Taint]():
		s := object(t)
		s.Type, s.Types = "", []string{"string", "object"}
		return s
	}
	switch t.Kind() {
	case reflect.Pointer:
		return describe(t.Elem())
	case reflect.Struct:
		return object(t)
	case reflect.Map:
		return &schema{Type: "object", AdditionalProperties: removable(describe(t.Elem()))}
	case reflect.Slice:
		return &schema{Type: "array", Items: describe(t.Elem())}
	case reflect.String:
		return &schema{Types: scalar()}
	case reflect.Bool:
		return &schema{Type: "boolean"}
	default:
		return &schema{Type: "integer"}
	}
}

func object(t reflect.Type) *schema {
	s := &schema{Type: "object", Properties: map[string]*schema{}, AdditionalProperties: noOtherKeys()}
	for _, f := range yamldoc.Fields(t) {
		property := describe(f.Type)
		property.Description = f.Doc
		for _, choice := range f.Enum {
			property.Type, property.Types = "string", nil
			property.Enum = append(property.Enum, choice)
		}
		if f.Required {
			s.Required = append(s.Required, f.Name)
		} else {
			property = removable(property)
		}
		s.Properties[f.Name] = property
	}
	return s
}

// removable allows null, with which a layer removes a value.
func removable(s *schema) *schema {
	if s.Type != "" {
		s.Type, s.Types = "", []string{s.Type, "null"}
	} else if s.Types != nil {
		s.Types = append(s.Types, "null")
	}
	if s.Enum != nil {
		s.Enum = append(s.Enum, nil)
	}
	return s
}
