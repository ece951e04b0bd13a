package kubelet

import (
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/nodeagent/nodeagent/internal/feature"
	"github.com/nodeagent/nodeagent/internal/format/envfile"
	"github.com/nodeagent/nodeagent/internal/format/kubeletapi"
	"github.com/nodeagent/nodeagent/internal/format/kubeletflags"
	"github.com/nodeagent/nodeagent/internal/format/kubeletplan"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/facts"
)

const gib = 1 << 30

// option changes the input from a worker with 8 CPUs, 32Gi and kubelet 1.30.
type option func(*feature.Input)

func minor(n int) option { return func(in *feature.Input) { in.Facts.Kubelet.Version.Minor = n } }

func size(cpus int, bytes int64) option {
	return func(in *feature.Input) { in.Facts.CPUs, in.Facts.MemoryBytes = cpus, bytes }
}

func withFile(name, content string) option {
	return func(in *feature.Input) {
		in.Facts.Files = append(in.Facts.Files, facts.File{Path: name, Content: []byte(content)})
	}
}

func lastGood(in *feature.Input) { in.Lenient = true }
func live(in *feature.Input)     { in.Facts.Live = true }
func offline(in *feature.Input)  { in.Facts = facts.Facts{Offline: true, Kubelet: in.Facts.Kubelet} }

type result struct {
	t        *testing.T
	state    desired.State
	summary  kubeletplan.Summary
	problems diag.Problems
}

func render(t *testing.T, config string, options ...option) result {
	t.Helper()
	var c Config
	decoder := json.NewDecoder(strings.NewReader(config))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&c); err != nil {
		t.Fatalf("%s: %v", config, err)
	}
	return renderConfig(t, c, options...)
}

func renderConfig(t *testing.T, c Config, options ...option) result {
	in := feature.Input{
		Facts:        facts.Facts{CPUs: 8, MemoryBytes: 32 * gib, Kubelet: facts.Program{Version: facts.DefaultKubelet}},
		SandboxImage: "example.com/pause:3.9",
	}
	for _, o := range options {
		o(&in)
	}
	// As on a node, Render sees only what Needs asks for.
	in.Facts.Files = slices.DeleteFunc(in.Facts.Files, func(f facts.File) bool {
		return !slices.ContainsFunc(c.Needs().Read, func(pattern string) bool {
			ok, _ := path.Match(pattern, f.Path)
			return ok || pattern == dropInPattern && strings.HasPrefix(f.Path, kubeletflags.ConfigDir)
		})
	})
	in.Facts.Existing = slices.DeleteFunc(in.Facts.Existing, func(name string) bool { return !slices.Contains(c.Needs().Exist, name) })
	slices.SortFunc(in.Facts.Files, func(a, b facts.File) int { return strings.Compare(a.Path, b.Path) })

	r, report := result{t: t}, diag.NewReport()
	r.summary = c.Render(in, &r.state, report.At("kubelet"))
	r.problems = report.Problems()
	return r
}

// expect demands one problem for each text, in order, and no others.
func (r result) expect(texts ...string) result {
	r.t.Helper()
	ok := len(r.problems) == len(texts)
	for i := 0; ok && i < len(texts); i++ {
		p := r.problems[i]
		ok = p.Hint != "" && strings.Contains(fmt.Sprintf("%s: %s: %s; %s", p.Severity, p.Path, p.Message, p.Hint), texts[i])
	}
	if !ok {
		r.t.Errorf("got problems %v\nwant %q", r.problems, texts)
	}
	return r
}

func (r result) file(name string) desired.File {
	if i := slices.IndexFunc(r.state.Files, func(f desired.File) bool { return f.Path == name }); i >= 0 {
		return r.state.Files[i]
	}
	return desired.File{}
}

// setting returns a value of the drop-in as compact JSON, or null.
func (r result) setting(field string) string {
	r.t.Helper()
	var o kubeletapi.Object
	if err := json.Unmarshal(r.file(kubeletflags.ConfigFile).Content, &o); err != nil {
		r.t.Fatal(err)
	}
	compact, err := json.Marshal(o.Get(field))
	if err != nil {
		r.t.Fatal(err)
	}
	return string(compact)
}

func (r result) env(name string) string {
	value, _ := envfile.Lookup(envfile.Parse(r.file(kubeletflags.EnvFile).Content), name)
	return value
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}
