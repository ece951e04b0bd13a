package kubeletconf

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/nodeagent/nodeagent/internal/format/kubeletapi"
	"github.com/nodeagent/nodeagent/internal/format/quantity"
)

// Settings is a KubeletConfiguration by the paths of its values, such as evictionHard.memory.available.
type Settings map[string]Setting

// Setting is a value as a flag would spell it, and what set it last.
type Setting struct {
	Text, Source string
	// Removed marks a value that the source took away.
	Removed bool

	// A value from a file keeps its place and its type, for Object.
	path  []string
	value any
}

// Merge lays a file over s as the kubelet does, and with its YAML library: objects merge, null removes, and all
// else replaces. Its error quotes nothing.
func (s Settings) Merge(file string, content []byte) error {
	var doc map[string]any // any key may appear
	if !json.Valid(content) {
		content, _ = yaml.YAMLToJSON(content) // an error leaves nothing to decode
	}
	decoder := json.NewDecoder(bytes.NewReader(content))
	decoder.UseNumber()
	if decoder.Decode(&doc) != nil || doc == nil {
		return errors.New("it is not a YAML object")
	}
	s.merge(nil, doc, file)
	return nil
}

func (s Settings) merge(path []string, value any, source string) {
	switch value := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			s.merge(append(slices.Clip(path), key), value[key], source)
		}
	case nil:
		s.remove(strings.Join(path, "."), source)
	default:
		s[strings.Join(path, ".")] = Setting{Text: flagText(value), Source: source, path: path, value: value}
	}
}

func flagText(value any) string {
	list, ok := value.([]any)
	if !ok {
		return fmt.Sprint(value)
	}
	parts := make([]string, len(list))
	for i, item := range list {
		parts[i] = flagText(item)
	}
	return strings.Join(parts, ",")
}

func (s Settings) remove(field, source string) {
	for key := range maps.Keys(s) {
		if key == field || strings.HasPrefix(key, field+".") {
			s[key] = Setting{Source: source, Removed: true}
		}
	}
}

// Object returns the values that come from files, as one KubeletConfiguration.
func (s Settings) Object() kubeletapi.Object {
	o := kubeletapi.Object{}
	for _, key := range slices.Sorted(maps.Keys(s)) {
		setting := s[key]
		value := setting.value
		if value == nil {
			continue
		}
		for _, name := range slices.Backward(setting.path[1:]) {
			value = map[string]any{name: value}
		}
		if encoded, err := json.Marshal(value); err == nil {
			o.Merge(kubeletapi.Object{setting.path[0]: encoded})
		}
	}
	return o
}

// MergeFlags lays the flags over s. A flag for a map replaces the whole map, except that gates merge by name.
func (s Settings) MergeFlags(flags []Flag) {
	seen := map[string]bool{}
	for _, f := range flags {
		field := kubeletapi.FieldOfFlag(f.Name)
		if !f.HasValue {
			f.Value = "true"
		}
		switch {
		case field == "":
		case isMap(field):
			if !seen[field] && field != "featureGates" {
				s.remove(field, f.Source())
			}
			for pair := range strings.SplitSeq(f.Value, ",") {
				if i := strings.IndexAny(pair, "=<"); i > 0 {
					s[field+"."+strings.TrimSpace(pair[:i])] = Setting{Text: strings.TrimSpace(pair[i+1:]), Source: f.Source()}
				}
			}
		default:
			s[field] = Setting{Text: f.Value, Source: f.Source()}
		}
		seen[field] = true
	}
}

func isMap(field string) bool {
	return isBudget(field) || field == "featureGates" || field == "qosReserved" || field == "cpuManagerPolicyOptions" || field == "topologyManagerPolicyOptions"
}

// isBudget reports whether a map decides allocatable or eviction, so that even a further key in it matters.
func isBudget(field string) bool {
	switch field {
	case "kubeReserved", "systemReserved", "evictionHard", "evictionSoft", "evictionSoftGracePeriod", "evictionMinimumReclaim":
		return true
	}
	return false
}

// SameValue knows the spellings of one switch, duration, number or quantity.
func SameValue(a, b string) bool {
	return a == b || parseAlike(a, b, strconv.ParseBool) || parseAlike(a, b, time.ParseDuration) || parseAlike(a, b, quantity.Bytes) ||
		parseAlike(a, b, func(s string) (float64, error) {
			digits, milli := strings.CutSuffix(s, "m")
			n, err := strconv.ParseFloat(digits, 64)
			if milli {
				n /= 1000
			}
			return n, err
		})
}

func parseAlike[T comparable](a, b string, parse func(string) (T, error)) bool {
	x, errA := parse(a)
	y, errB := parse(b)
	return errA == nil && errB == nil && x == y
}
