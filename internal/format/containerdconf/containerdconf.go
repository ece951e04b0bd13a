// Package containerdconf reads someone else's config.toml, of any config version, and knows the keys and types that
// each containerd release takes there.
package containerdconf

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// Setting is one value, or an empty table.
type Setting struct {
	// Plugin is empty outside of [plugins]. Keys leave it out, because its name differs between config versions.
	Plugin string
	Keys   []string
	// Values are a list's items, or the one value.
	Values []string
}

// Name is the keys joined by dots.
func (s Setting) Name() string { return strings.Join(s.Keys, ".") }

// Text is the values joined by spaces.
func (s Setting) Text() string { return strings.Join(s.Values, " ") }

// Parse returns the settings by plugin and key. It gives no error, which might quote a password. After
// one, ok is false, and the settings are those that came before it.
func Parse(content []byte) (settings []Setting, ok bool) {
	document := map[string]any{} // any key may appear
	err := toml.Unmarshal(content, &document)
	settings = flatten(nil, document)
	slices.SortStableFunc(settings, func(a, b Setting) int { return strings.Compare(a.Plugin, b.Plugin) })
	return settings, err == nil
}

func flatten(keys []string, value any) (settings []Setting) {
	s := Setting{Keys: keys}
	switch value := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			settings = append(settings, flatten(append(slices.Clip(keys), key), value[key])...)
		}
		if len(value) > 0 || len(keys) == 0 {
			return settings
		}
	case []any:
		for _, item := range value {
			s.Values = append(s.Values, fmt.Sprint(item))
		}
	default:
		s.Values = []string{fmt.Sprint(value)}
	}
	if keys[0] == "plugins" && len(keys) > 2 {
		s.Plugin, s.Keys = keys[1], keys[2:]
	}
	return []Setting{s}
}
