package yamldoc

import (
	"encoding/json"
	"reflect"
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

	index          int
	optionalSecret bool
	nonzero        bool
	isSwitch       bool
}

var fieldCache sync.Map // reflect.Type to []Field

// Fields returns the keys of a struct type in the order of their declaration.
func Fields(t reflect.Type) []Field {
	if cached, ok := fieldCache.Load(t); ok {
		return cached.([]Field)
	}
	fields := make([]Field, 0, t.NumField())
	for i := range t.NumField() {
		sf := t.Field(i)
		name, _, _ := strings.Cut(sf.Tag.Get("json"), ",")
		if name == "" || name == "-" {
			continue
		}
		f := Field{
			Name:           name,
			Doc:            sf.Tag.Get("doc"),
			Type:           sf.Type,
			Required:       sf.Tag.Get("required") == "true",
			index:          i,
			optionalSecret: sf.Tag.Get("secret") == "optional",
			nonzero:        sf.Tag.Get("nonzero") == "true",
			isSwitch:       sf.Tag.Get("switch") == "true",
		}
		if enum := sf.Tag.Get("enum"); enum != "" {
			f.Enum = strings.Split(enum, ",")
		}
		fields = append(fields, f)
	}
	fieldCache.Store(t, fields)
	return fields
}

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
	for _, f := range fields {
		if isSecret(indirect(f.Type)) {
			return true
		}
	}
	return false
}

// isExtension reports whether a top-level key is the user's own, a place for anchors.
func isExtension(key string) bool { return strings.HasPrefix(key, "x-") }
