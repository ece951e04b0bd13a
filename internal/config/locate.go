package config

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/redact"
)

// Locate returns l.Problems and ps, sorted by file and line. Each of ps is placed by its Path and Key; one
// about a default has no place. Those that only follow from a value that failed to decode are dropped.
// A feature may quote what it refuses, because this hides whatever may be a secret.
func (l *Loaded) Locate(ps diag.Problems) diag.Problems {
	all := slices.Clone(l.Problems)
	followsOn := l.followOns()
	for _, p := range ps {
		if followsOn(p) {
			continue
		}
		if p.File == "" {
			l.merged.Find(p.Path, p.Key).Place(&p)
		}
		all = append(all, p)
	}
	order := map[string]int{"": math.MaxInt}
	for i, layer := range l.layers {
		order[layer.File] = i + 1
	}
	slices.SortStableFunc(all, func(a, b diag.Problem) int {
		return cmp.Or(cmp.Compare(order[a.File], order[b.File]), strings.Compare(a.File, b.File), a.Line-b.Line, a.Column-b.Column)
	})
	if len(all) > 0 {
		redact.Problems(all, l.Secrets(), l.doubted(all))
	}
	return all
}

// doubted returns every key and value of a config that has an error, since a check may have stopped before any.
func (l *Loaded) doubted(problems diag.Problems) (texts []string) {
	if len(problems.Errors()) > 0 {
		for _, layer := range l.layers {
			texts = append(texts, layer.Texts()...)
		}
	}
	return texts
}

// followOns returns a test for problems at or below a failed value, or about its parent as a whole, such
// as "a username needs a password" where the password is misspelt.
func (l *Loaded) followOns() func(diag.Problem) bool {
	failed := map[string]bool{}
	parents := map[string]bool{}
	for _, path := range l.failed {
		failed[pathKey(path)] = true
		if len(path) > 1 {
			parents[pathKey(path[:len(path)-1])] = true
		}
	}
	return func(p diag.Problem) bool {
		for n := range p.Path {
			if failed[pathKey(p.Path[:n+1])] {
				return true
			}
		}
		// A key that was typed is wrong whatever its value is.
		return p.Key == "" && parents[pathKey(p.Path)]
	}
}

func pathKey(path diag.Path) string { return strings.Join(path, "\x00") }

func (l *Loaded) report(severity diag.Severity, at diag.Path, message, hint string) {
	p := diag.Problem{Severity: severity, Path: at, Message: message, Hint: hint}
	l.merged.Find(at, "").Place(&p)
	l.Problems = append(l.Problems, p)
}
