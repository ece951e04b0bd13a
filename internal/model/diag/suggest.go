package diag

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

const (
	maxListed = 16  // a longer list of choices is noise
	maxTypos  = 2   // further from a valid word, text may be anything
	maxWord   = 128 // keeps the distance cheap on hostile input
)

// Suggest hints at the valid word nearest to got, or lists the choices when none is near.
func (p *Problem) Suggest(got string, valid []string) {
	if len(valid) == 0 {
		return
	}
	valid = slices.Sorted(slices.Values(valid))
	word := strings.ToLower(got[:min(len(got), maxWord)])
	best, bestDistance := "", 0
	for _, v := range valid {
		lower := strings.ToLower(v)
		d := levenshtein.ComputeDistance(word, lower)
		if len(word) >= 4 && (strings.HasPrefix(lower, word) || strings.HasSuffix(lower, word)) {
			d = min(d, 2)
		}
		if best == "" || d < bestDistance {
			best, bestDistance = v, d
		}
	}
	switch {
	case bestDistance <= max(2, len(word)/3):
		p.Hintf("did you mean %q?", best)
		p.Known = []string{best}
		if bestDistance <= maxTypos {
			p.Known = append(p.Known, got)
		}
	case len(valid) <= maxListed:
		p.Hint = "use one of: " + strings.Join(valid, ", ")
		p.Known = valid
	default:
		p.Hintf("the nearest valid name is %q", best)
		p.Known = []string{best}
	}
}
