package kubeletconf

import (
	"maps"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/format/kubeletflags"
)

// walkOrder compares two paths by the order in which the kubelet walks its config directory.
func walkOrder(a, b string) int { return slices.Compare(strings.Split(a, "/"), strings.Split(b, "/")) }

// Overrides reports whether a source comes after our drop-in.
func Overrides(source, mainConfig string) bool {
	return strings.HasPrefix(source, "--") || source != mainConfig && walkOrder(source, kubeletflags.ConfigFile) > 0
}

// Overriding returns the sorted keys at which something later than our drop-in changes ours, or adds to what
// decides allocatable or eviction.
func (s Settings) Overriding(ours Settings, mainConfig string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s)), func(key string) bool {
		got := s[key]
		field, _, _ := strings.Cut(key, ".")
		if !Overrides(got.Source, mainConfig) || field == "apiVersion" || field == "kind" {
			return true
		}
		if want, isOurs := ours[key]; isOurs {
			return !got.Removed && SameValue(want.Text, got.Text)
		}
		return got.Removed || !isBudget(field) && field != "reservedSystemCPUs"
	})
}
