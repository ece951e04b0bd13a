// Package featuretest runs one feature in a test.
package featuretest

import (
	"flag"
	"path"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/nodeagent/nodeagent/internal/feature"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/facts"
)

// Result is what a feature rendered and reported.
type Result struct {
	desired.State
	Problems diag.Problems
}

// Render runs a feature's Render method.
func Render(render func(feature.Input, *desired.State, diag.Report), in feature.Input) Result {
	var result Result
	r := diag.NewReport()
	render(in, &result.State, r)
	result.Problems = r.Problems()
	return result
}

// Machine returns the facts of a running node with these files. Like the real thing it answers only what
// needs asks, so a feature that forgets to ask fails its test.
func Machine(needs facts.Needs, files map[string]string) facts.Facts {
	f := facts.Facts{Live: true}
	for name, content := range files {
		if slices.ContainsFunc(needs.Read, func(pattern string) bool {
			ok, _ := path.Match(pattern, name)
			return ok
		}) {
			f.Files = append(f.Files, facts.File{Path: name, Content: []byte(content)})
		}
		for ; name != "/"; name = path.Dir(name) {
			if slices.Contains(needs.Exist, name) {
				f.Existing = append(f.Existing, name)
			}
		}
	}
	slices.SortFunc(f.Files, func(a, b facts.File) int { return strings.Compare(a.Path, b.Path) })
	slices.Sort(f.Existing)
	return f
}

// File returns the rendered file at name, or the zero File.
func (r Result) File(name string) desired.File {
	if i := slices.IndexFunc(r.Files, func(f desired.File) bool { return f.Path == name }); i >= 0 {
		return r.Files[i]
	}
	return desired.File{}
}

// Text returns the content of the rendered file at name.
func (r Result) Text(name string) string { return string(r.File(name).Content) }

// Report returns the problems as "SEVERITY: PATH: MESSAGE; HINT".
func (r Result) Report() []string {
	var lines []string
	for _, p := range r.Problems {
		lines = append(lines, string(p.Severity)+": "+p.Path.String()+": "+p.Message+"; "+p.Hint)
	}
	return lines
}

// Expect fails the test unless there is one problem for each of want, in order. The pieces of a want
// between "…" must all appear in the problem's line of Report.
func (r Result) Expect(t testing.TB, want ...string) {
	t.Helper()
	got := r.Report()
	if !slices.EqualFunc(got, want, func(got, want string) bool {
		return !slices.ContainsFunc(strings.Split(want, "…"), func(piece string) bool { return !strings.Contains(got, piece) })
	}) {
		t.Errorf("problems:\n\t%s\nwant:\n\t%s", strings.Join(got, "\n\t"), strings.Join(want, "\n\t"))
	}
}

// Property checks a property with a fixed seed, unless -rapid.seed gives another.
func Property(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		if err := seed.Set("1"); err != nil {
			t.Fatal(err)
		}
	}
	rapid.Check(t, property)
}
