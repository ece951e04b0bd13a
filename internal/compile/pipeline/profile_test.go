package pipeline

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/nodeagent/nodeagent/internal/config"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/facts"
)

func load(text string) *config.Loaded {
	return config.Load([]config.Source{{Name: "c.yaml", Data: []byte("apiVersion: nodeagent/v1\nkind: NodeConfig\n" + text)}})
}

func compile(t *testing.T, text string, kubeletMinor int) *Result {
	t.Helper()
	res := Compile(load(text), facts.Facts{
		CPUs: 4, MemoryBytes: 16 << 30, Address: "10.0.0.4",
		Kubelet: facts.Program{Version: facts.Version{Major: 1, Minor: kubeletMinor}},
	}, Options{})
	if errs := res.Problems.Errors(); len(errs) > 0 {
		t.Fatal(errs)
	}
	return res
}

func allText(s desired.State) string {
	var text strings.Builder
	for _, f := range s.Files {
		fmt.Fprintf(&text, "%s\n%s\n", f.Path, f.Content)
	}
	return text.String()
}

func TestUpstreamPauseImageFollowsTheKubelet(t *testing.T) {
	for minor, tag := range map[int]string{29: "3.9", 30: "3.9", 31: "3.10", 33: "3.10", 34: "3.10.1", 35: "3.10.1", 36: "3.10.2", 40: "3.10.2"} {
		res := compile(t, "profile: upstream\ncluster: {name: shop}\nnode: {pool: payments}", minor)
		text, want := allText(res.Node), "registry.k8s.io/pause:"+tag
		if res.SandboxImage != want || !strings.Contains(text, "sandbox_image = '"+want+"'") || strings.Contains(text, "giantswarm") {
			t.Errorf("1.%d has %s, want %s:\n%s", minor, res.SandboxImage, want, text)
		}
	}
}

func TestProfileChoosesDefaultsOnly(t *testing.T) {
	type node struct {
		Pause  string
		Labels map[string]string
		// Masks has the units whose mask is set or lifted.
		Masks map[string]bool
	}
	giantSwarm := node{
		"gsoci.azurecr.io/giantswarm/pause:3.9",
		map[string]string{"role": "worker", "giantswarm.io/machine-pool": "payments", "ip": "10.0.0.4"},
		map[string]bool{"update-engine.service": true, "locksmithd.service": true, "sshkeys.service": true},
	}
	for text, want := range map[string]node{
		"node: {pool: payments}":                                           giantSwarm,
		"profile: giantswarm\nnode: {pool: payments}":                      giantSwarm,
		"profile: upstream\nnode: {pool: " + strings.Repeat("p", 64) + "}": {Pause: "registry.k8s.io/pause:3.9"},
		`profile: upstream
node: {address: 10.0.0.9, labels: {role: batch}}
containerd: {sandboxImage: r.example/pause:1}
hardening: {maskUnits: {locksmithd.service: true, sshkeys.service: false}}`: {
			"r.example/pause:1",
			map[string]string{"role": "batch", "ip": "10.0.0.9"},
			map[string]bool{"locksmithd.service": true, "sshkeys.service": false},
		},
	} {
		res := compile(t, text, 30)
		got := node{res.SandboxImage, res.Kubelet.Labels, map[string]bool{}}
		for _, u := range res.Node.Units {
			if _, ok := giantSwarm.Masks[u.Name]; ok {
				got.Masks[u.Name] = u.Masked
			}
		}
		if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("%s:\n%s", text, diff)
		}
	}
}

func TestMisspeltProfileIsRefused(t *testing.T) {
	problems := Compile(load("profile: upstraem"), facts.Facts{Offline: true}, Options{}).Problems.Errors()
	if !slices.ContainsFunc(problems, func(p diag.Problem) bool { return p.Line == 3 && strings.Contains(p.Hint, "upstream") }) {
		t.Errorf("got %v", problems)
	}
}
