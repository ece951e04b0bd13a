package containerdconf

import (
	"maps"
	"slices"
	"strings"
)

// Type is what containerd takes at one key.
type Type struct {
	// kind is one of the constants below, or the name of a Go type such as bool or uint32.
	kind string
	// members are a table's keys. A list has the one member anyItem.
	members map[string]*Type
}

const (
	kindTable    = "table"
	kindList     = "list"
	kindDuration = "duration"
	kindAny      = "any"

	anyKey  = "*"
	anyItem = "[]"
)

// Untyped takes any value that TOML can hold.
func Untyped() *Type { return &Type{kind: kindAny} }

func (t *Type) add(path []string, kind string) {
	for _, key := range path {
		if key == anyItem {
			t.kind = kindList
		}
		if t.members == nil {
			t.members = map[string]*Type{}
		}
		if t.members[key] == nil {
			t.members[key] = &Type{kind: kindTable}
		}
		t = t.members[key]
	}
	// containerd keeps these as strings, and fails to start on one that is no duration.
	if kind == "string" && strings.HasSuffix(path[len(path)-1], "_timeout") {
		kind = kindDuration
	}
	t.kind = kind
}

// At returns the type at a path below t, or nil if there is no such key.
func (t *Type) At(keys ...string) *Type {
	for _, key := range keys {
		switch {
		case t == nil || t.kind == kindAny:
			return t
		case t.kind != kindTable:
			return nil
		case t.members[key] != nil:
			t = t.members[key]
		default:
			t = t.members[anyKey]
		}
	}
	return t
}

// Keys returns the names of a table's keys, without those that the user chooses.
func (t *Type) Keys() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(t.members)), func(key string) bool { return key == anyKey || key == anyItem })
}

// PassesValue reports whether a path goes on below a key that holds no table.
func (t *Type) PassesValue(keys []string) bool {
	for n := range keys {
		if above := t.At(keys[:n]...); above != nil && above.kind != kindTable && above.kind != kindAny {
			return true
		}
	}
	return false
}
