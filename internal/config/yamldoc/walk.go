package yamldoc

import (
	"reflect"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/spec"
)

// EachSecret calls visit for every secret that is set in the struct that in points at, in a fixed order.
// visit may change the secret. optional is the field's tag secret:"optional".
func EachSecret(in any, visit func(path diag.Path, s *spec.Secret, optional bool)) {
	var walk func(v reflect.Value, at diag.Path, optional bool)
	walk = func(v reflect.Value, at diag.Path, optional bool) {
		switch t := v.Type(); {
		case v.IsZero() || isRaw(t):
		case isSecret(t):
			visit(at, v.Addr().Interface().(*spec.Secret), optional)
		case t.Kind() == reflect.Pointer:
			walk(v.Elem(), at, optional)
		case t.Kind() == reflect.Struct:
			for _, f := range Fields(t) {
				if field := v.Field(f.index); !field.IsZero() { // most are, and a path costs an allocation
					walk(field, at.Child(f.Name), f.tag.Get("secret") == "optional")
				}
			}
		case t.Kind() == reflect.Slice:
			for i := range v.Len() {
				walk(v.Index(i), at.Index(i), optional)
			}
		case t.Kind() == reflect.Map && t.Elem().Kind() != reflect.String:
			// A map's values cannot be changed in place.
			elem := reflect.New(t.Elem()).Elem()
			for _, key := range sortedKeys(v) {
				elem.Set(v.MapIndex(key))
				walk(elem, at.Child(key.String()), optional)
				v.SetMapIndex(key, elem)
			}
		}
	}
	walk(reflect.ValueOf(in), nil, false)
}

func sortedKeys(v reflect.Value) []reflect.Value {
	keys := v.MapKeys()
	slices.SortFunc(keys, func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) })
	return keys
}
