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
	w := secretWalker{visit: visit, trail: make(trail, 0, 8)}
	w.walk(reflect.ValueOf(in), false)
}

type secretWalker struct {
	visit func(diag.Path, *spec.Secret, bool)
	trail trail
}

func (w *secretWalker) walk(v reflect.Value, optional bool) {
	switch t := v.Type(); {
	case v.IsZero() || isRaw(t):
	case isSecret(t):
		w.visit(w.trail.path(), v.Addr().Interface().(*spec.Secret), optional)
	case t.Kind() == reflect.Pointer:
		w.walk(v.Elem(), optional)
	case t.Kind() == reflect.Struct:
		for _, f := range Fields(t) {
			w.trail.pushKey(f.Name)
			w.walk(v.Field(f.index), f.optionalSecret)
			w.trail.pop()
		}
	case t.Kind() == reflect.Slice:
		for i := range v.Len() {
			w.trail.pushIndex(i)
			w.walk(v.Index(i), optional)
			w.trail.pop()
		}
	case t.Kind() == reflect.Map && t.Elem().Kind() != reflect.String:
		// A map's values cannot be changed in place.
		elem := reflect.New(t.Elem()).Elem()
		for _, key := range sortedKeys(v) {
			elem.Set(v.MapIndex(key))
			w.trail.pushKey(key.String())
			w.walk(elem, optional)
			w.trail.pop()
			v.SetMapIndex(key, elem)
		}
	}
}

func sortedKeys(v reflect.Value) []reflect.Value {
	keys := v.MapKeys()
	slices.SortFunc(keys, func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) })
	return keys
}
