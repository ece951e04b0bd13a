package kubeletconf

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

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
	path []string
	node *yaml.Node
}

// These limits stop a file whose aliases multiply, or contain themselves.
const (
	maxValues = 10000
	maxDepth  = 16
)

var errNotSettings = errors.New("it is not a YAML object")

// Merge lays a file over s as the kubelet does: objects merge, null removes, and all else replaces. Its error
// quotes nothing.
func (s Settings) Merge(file string, content []byte) error {
	var doc yaml.Node
	if yaml.Unmarshal(content, &doc) != nil || len(doc.Content) == 0 || doc.Content[0].Kind != yaml.MappingNode {
		return errNotSettings
	}
	m := merger{into: s, source: file, budget: maxValues}
	if m.object(nil, doc.Content[0]); m.budget <= 0 {
		return errors.New("it has too many values")
	}
	return nil
}

type merger struct {
	into   Settings
	source string
	budget int
}

// visit follows an alias, and returns nil once the budget is spent.
func (m *merger) visit(n *yaml.Node) *yaml.Node {
	if m.budget--; m.budget <= 0 {
		return nil
	}
	if n.Alias != nil {
		return n.Alias
	}
	return n
}

func (m *merger) object(parents []string, n *yaml.Node) {
	if len(parents) > maxDepth {
		m.budget = 0
	}
	for i := 0; i+1 < len(n.Content); i += 2 {
		key := n.Content[i]
		path := append(slices.Clip(parents), key.Value)
		switch value := m.visit(n.Content[i+1]); {
		case value == nil:
			return
		case key.Tag == "!!merge":
			m.object(parents, value)
		case value.Kind == yaml.MappingNode:
			m.object(path, value)
		case value.Tag == "!!null":
			m.into.remove(strings.Join(path, "."), m.source)
		default:
			m.into[strings.Join(path, ".")] = Setting{Text: m.text(value), Source: m.source, path: path, node: value}
		}
	}
}

func (m *merger) text(n *yaml.Node) string {
	if n.Kind == yaml.ScalarNode {
		return n.Value
	}
	var parts []string
	for _, item := range n.Content {
		if item = m.visit(item); item != nil {
			parts = append(parts, m.text(item))
		}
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
		var value any
		if setting.node == nil || setting.node.Decode(&value) != nil {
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
