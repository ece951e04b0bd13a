package takeover

import (
	"maps"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/format/kubeletconf"
)

// settings are the values of a file, by a name that may be shown.
type settings map[string]string

// Loss names what the operator sets and nodeagent does not, or not to the same value.
type Loss struct{ Missing, Changed []string }

func lose(what string) Loss { return Loss{Missing: []string{what}} }

func change(what string) Loss { return Loss{Changed: []string{what}} }

// unseen is what is lost with a file whose settings cannot be compared.
const unseen = "whatever it holds, which is not in the input or cannot be read"

// IsZero reports whether nothing is lost.
func (l Loss) IsZero() bool { return len(l.Missing)+len(l.Changed) == 0 }

func (l Loss) plus(other Loss) Loss {
	union := func(a, b []string) []string { return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b)))) }
	return Loss{union(l.Missing, other.Missing), union(l.Changed, other.Changed)}
}

func (theirs settings) minus(ours settings) (loss Loss) {
	for _, key := range slices.Sorted(maps.Keys(theirs)) {
		switch value, ok := ours[key]; {
		case !ok:
			loss.Missing = append(loss.Missing, key)
		case !kubeletconf.SameValue(value, theirs[key]):
			loss.Changed = append(loss.Changed, key)
		}
	}
	return loss
}

func (l Loss) String() string {
	var parts []string
	if len(l.Missing) > 0 {
		parts = append(parts, "lost: "+strings.Join(l.Missing, ", "))
	}
	if len(l.Changed) > 0 {
		parts = append(parts, "changed: "+strings.Join(l.Changed, ", "))
	}
	return strings.Join(parts, "; ")
}
