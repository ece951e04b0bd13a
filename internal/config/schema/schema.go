// Package schema describes the config as a JSON Schema, generated from the types that the decoder fills.
package schema

import (
	"bytes"
	"encoding/json"
	"reflect"

	"github.com/nodeagent/nodeagent/internal/config"
	"github.com/nodeagent/nodeagent/internal/config/yamldoc"
	"github.com/nodeagent/nodeagent/internal/model/spec"
)

// schema has the few keywords that the config needs. They mean the same from draft 7 on.
type schema struct {
	Dialect           string             `json:"$schema,omitempty"`
	Title             string             `json:"title,omitempty"`
	Description       string             `json:"description,omitempty"`
	Type              types              `json:"type,omitempty"`
	Enum              []*string          `json:"enum,omitempty"`
	Pattern           string             `json:"pattern,omitempty"`
	Required          []string           `json:"required,omitempty"`
	Properties        map[string]*schema `json:"properties,omitempty"`
	PatternProperties map[string]*schema `json:"patternProperties,omitempty"`
	Additional        *additional        `json:"additionalProperties,omitempty"`
	Items             *schema            `json:"items,omitempty"`
}

// types is written as one name when there is only one.
type types []string

func (t types) MarshalJSON() ([]byte, error) {
	if len(t) == 1 {
		return json.Marshal(t[0])
	}
	return json.Marshal([]string(t))
}

// additional is the schema of a map's values, or without one, a ban on other keys.
type additional struct{ values *schema }

func (a additional) MarshalJSON() ([]byte, error) {
	if a.values == nil {
		return []byte("false"), nil
	}
	return json.Marshal(a.values)
}

// JSON returns the schema of a whole NodeConfig. It checks keys and types; validate also checks values.
func JSON() ([]byte, error) {
	root := describe(reflect.TypeFor[config.NodeConfig]())
	root.Dialect = "https://json-schema.org/draft/2020-12/schema"
	root.Title = config.Kind
	root.Description = "How nodeagent configures a Kubernetes node."
	root.PatternProperties = map[string]*schema{"^x-": {Description: "Ignored: a place for YAML anchors."}}

	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(root)
	return out.Bytes(), err
}

// scalar is what a string field takes, since YAML makes a number of 1.10 and a boolean of true.
func scalar() types { return types{"string", "number", "boolean"} }

func describe(t reflect.Type) *schema {
	switch t {
	case reflect.TypeFor[json.RawMessage]():
		return &schema{}
	case reflect.TypeFor[spec.Secret]():
		return &schema{
			Type:     append(scalar(), "object"),
			Required: []string{"file"},
			Properties: map[string]*schema{"file": {
				Description: "The absolute path of the file that holds the value. One trailing newline is dropped.",
				Type:        types{"string"},
				Pattern:     "^/",
			}},
			Additional: &additional{},
		}
	case reflect.TypeFor[spec.Taint]():
		s := object(t)
		s.Type = types{"string", "object"}
		return s
	}
	switch t.Kind() {
	case reflect.Pointer:
		return describe(t.Elem())
	case reflect.Struct:
		return object(t)
	case reflect.Map:
		return &schema{Type: types{"object"}, Additional: &additional{removable(describe(t.Elem()))}}
	case reflect.Slice:
		return &schema{Type: types{"array"}, Items: describe(t.Elem())}
	case reflect.String:
		return &schema{Type: scalar()}
	case reflect.Bool:
		return &schema{Type: types{"boolean"}}
	default:
		return &schema{Type: types{"integer"}}
	}
}

func object(t reflect.Type) *schema {
	s := &schema{Type: types{"object"}, Properties: map[string]*schema{}, Additional: &additional{}}
	for _, f := range yamldoc.Fields(t) {
		property := describe(f.Type)
		property.Description = f.Doc
		for _, choice := range f.Enum {
			property.Type = types{"string"}
			property.Enum = append(property.Enum, &choice)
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
	if s.Type != nil {
		s.Type = append(s.Type, "null")
	}
	if s.Enum != nil {
		s.Enum = append(s.Enum, nil)
	}
	return s
}
