package kubeletapi

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/format/quantity"
)

// Object is a KubeletConfiguration, or an object within one, that holds only the fields that were set.
// Its readers take paths such as authorization.mode, and treat a value of the wrong type as absent.
type Object map[string]json.RawMessage

// Get returns the value at a path, or nil.
func (o Object) Get(path string) json.RawMessage {
	key, rest, nested := strings.Cut(path, ".")
	if !nested {
		return o[key]
	}
	child, _ := decode[Object](o[key])
	return child.Get(rest)
}

// Text returns the string at a path, or "".
func (o Object) Text(path string) string {
	s, _ := decode[string](o.Get(path))
	return s
}

// Int returns the integer at a path, or 0.
func (o Object) Int(path string) int64 {
	n, _ := decode[int64](o.Get(path))
	return n
}

// Scalar returns the string or number at a path as a flag would spell it, or "".
func (o Object) Scalar(path string) string { return strings.Trim(string(o.Get(path)), `"`) }

// count returns the quantity at a path, or 0.
func (o Object) count(path string) int64 {
	n, _ := quantity.Count(o.Scalar(path))
	return n
}

// Is reports whether the boolean at a path is set, and to that value.
func (o Object) Is(path string, want bool) bool {
	b, ok := decode[bool](o.Get(path))
	return ok && b == want
}

// Strings returns the list of strings at a path, or nil.
func (o Object) Strings(path string) []string {
	list, _ := decode[[]string](o.Get(path))
	return list
}

// Objects returns the list of objects at a path, or nil.
func (o Object) Objects(path string) []Object {
	list, _ := decode[[]Object](o.Get(path))
	return list
}

// Keys returns the sorted keys of the object at a path.
func (o Object) Keys(path string) []string {
	child, _ := decode[Object](o.Get(path))
	return slices.Sorted(maps.Keys(child))
}

// Merge lays patch over o as the kubelet lays a drop-in over its config: objects merge, and all else replaces.
func (o Object) Merge(patch Object) {
	for key, value := range patch {
		if old, ok := decode[Object](o[key]); ok {
			if child, ok := decode[Object](value); ok {
				old.Merge(child)
				value, _ = json.Marshal(old) // every value in it has been decoded
			}
		}
		o[key] = value
	}
}

func decode[T any](raw json.RawMessage) (T, bool) {
	var value, zero T
	if len(raw) == 0 || isNull(raw) || json.Unmarshal(raw, &value) != nil {
		return zero, false
	}
	return value, true
}

func isNull(raw json.RawMessage) bool { return string(bytes.TrimSpace(raw)) == "null" }
