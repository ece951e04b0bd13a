package yamldoc

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/nodeagent/nodeagent/internal/model/spec"
)

// Field is a struct field as its tags describe it.
type Field struct {
	Name, Doc string
	Type      reflect.Type
	Enum      []string
	Required  bool

	index int
	tag   reflect.StructTag
}

// Fields returns the keys of a struct type in the order of their declaration.
func Fields(t reflect.Type) []Field {
	if known, ok := fieldsByType.Load(t); ok {
		return known.([]Field)
	}
	var fields []Field
	for i := range t.NumField() {
		sf := t.Field(i)
		name, _, _ := strings.Cut(sf.Tag.Get("json"), ",")
		if name == "" || name == "-" {
			continue
		}
		f := Field{
			Name:     name,
			Doc:      sf.Tag.Get("doc"),
			Type:     sf.Type,
			Required: sf.Tag.Get("required") == "true",
			index:    i,
			tag:      sf.Tag,
		}
		if enum := sf.Tag.Get("enum"); enum != "" {
			f.Enum = strings.Split(enum, ",")
		}
		fields = append(fields, f)
	}
	fieldsByType.Store(t, fields)
	return fields
}

// fieldsByType spares each walk of a config from reading the tags again.
var fieldsByType sync.Map

func fieldNamed(fields []Field, name string) *Field {
	for i := range fields {
		if fields[i].Name == name {
			return &fields[i]
		}
	}
	return nil
}

func isSecret(t reflect.Type) bool { return t == reflect.TypeFor[spec.Secret]() }
func isTaint(t reflect.Type) bool  { return t == reflect.TypeFor[spec.Taint]() }
func isRaw(t reflect.Type) bool    { return t == reflect.TypeFor[json.RawMessage]() }

func indirect(t reflect.Type) reflect.Type {
	for t != nil && t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return t
}

// childType returns the type of the value at a key of t, or nil if t does not say.
func childType(t reflect.Type, key string) reflect.Type {
	switch {
	case t == nil:
	case t.Kind() == reflect.Map:
		return indirect(t.Elem())
	case t.Kind() == reflect.Struct:
		if f := fieldNamed(Fields(t), key); f != nil {
			return indirect(f.Type)
		}
	}
	return nil
}

func hasSecretField(fields []Field) bool {
	return slices.ContainsFunc(fields, func(f Field) bool { return isSecret(indirect(f.Type)) })
}

// IsExtension reports whether a top-level key is the user's own, a place for anchors.
func IsExtension(key string) bool { return strings.HasPrefix(key, "x-") }
