// Package pipeline turns a config and a machine's facts into the desired state. It is pure, and every
// command starts from its result, so they cannot disagree.
package pipeline

import (
	"slices"

	"github.com/nodeagent/nodeagent/internal/config"
	"github.com/nodeagent/nodeagent/internal/feature"
	"github.com/nodeagent/nodeagent/internal/feature/apihosts"
	"github.com/nodeagent/nodeagent/internal/feature/azure"
	"github.com/nodeagent/nodeagent/internal/feature/identity"
	"github.com/nodeagent/nodeagent/internal/format/envfile"
	"github.com/nodeagent/nodeagent/internal/format/kubeletplan"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/systemd"
)

// Options steer Compile.
type Options struct {
	// Lenient becomes feature.Input.Lenient.
	Lenient bool
}

// Result is a compiled config. With an error among the Problems, only they are meaningful.
type Result struct {
	// Node and Teleport are apart so that Teleport can be set up when the rest cannot.
	Node, Teleport desired.State
	Kubelet        kubeletplan.Summary
	Proxy          []envfile.Var
	SandboxImage   string
	// Problems holds those of loading too, each placed in its file.
	Problems diag.Problems
}

type entry struct {
	section string
	needs   func() facts.Needs
	render  func(feature.Input, *desired.State, diag.Report)
}

// features lists everything that goes into Result.Node.
func features(c *config.NodeConfig, res *Result) []entry {
	return []entry{
		{"proxy", nil, c.Proxy.Render},
		{"disks", nil, c.Disks.Render},
		{"hardening", c.Hardening.Needs, c.Hardening.Render},
		{"auditd", c.Auditd.Needs, c.Auditd.Render},
		{"containerd", c.Containerd.Needs, c.Containerd.Render},
		{"kubelet", c.Kubelet.Needs, func(in feature.Input, out *desired.State, r diag.Report) {
			res.Kubelet = c.Kubelet.Render(in, out, r)
		}},
		{"cluster", apihosts.Needs, apihosts.Render},
		{"azure", c.Azure.Needs, c.Azure.Render},
		{"verify", nil, c.Verify.Render},
	}
}

// Needs lists the other people's files that Compile wants among the facts.
func Needs(c *config.NodeConfig) facts.Needs {
	all := c.Teleport.Needs()
	for _, f := range features(c, nil) {
		if f.needs != nil {
			n := f.needs()
			all = facts.Needs{Read: slices.Concat(all.Read, n.Read), Exist: slices.Concat(all.Exist, n.Exist)}
		}
	}
	return all
}

// Compile validates and renders a whole config.
func Compile(l *config.Loaded, f facts.Facts, opts Options) *Result {
	if !l.Parsed {
		return &Result{Problems: l.Locate(nil)}
	}
	c, r := &l.Config, diag.NewReport()
	in := input(c, f)
	in.Lenient, in.SandboxImage = opts.Lenient, c.Containerd.SandboxFor(in)
	metadata := f.Azure
	if metadata == nil {
		metadata, _ = azure.Cached(f)
	}
	in.NodeLabels, in.TeleportLabels = c.Azure.Labels(metadata)

	res := &Result{Proxy: in.Proxy, SandboxImage: in.SandboxImage}
	identity.Validate(in, r)
	systemd.Render(&res.Node)
	for _, feature := range features(c, res) {
		feature.render(in, &res.Node, r.At(feature.section))
	}
	c.Teleport.Render(in, &res.Teleport, r.At("teleport"))
	checkOverlap(r, &res.Node, &res.Teleport)
	if opts.Lenient {
		// A kernel update may have taken a key away, which must not cost the node its other settings.
		for i := range res.Node.Sysctls {
			res.Node.Sysctls[i].Optional = true
		}
	}
	res.Problems = l.Locate(r.Problems())
	return res
}

func input(c *config.NodeConfig, f facts.Facts) feature.Input {
	return feature.Input{Profile: c.Profile, Cluster: c.Cluster, Node: c.Node, Facts: f, Proxy: c.Proxy.Env(c.Cluster)}
}

// checkOverlap refuses a config in which two features want one path, as when a unit that nodeagent writes
// or runs is also masked.
func checkOverlap(r diag.Report, states ...*desired.State) {
	taken := map[string]bool{}
	claim := func(path string) {
		if taken[path] {
			r.Errorf("two settings both want %s", path).Hintf("a unit that nodeagent writes or runs cannot also be masked")
		}
		taken[path] = true
	}
	for _, s := range states {
		for _, f := range s.Files {
			claim(f.Path)
		}
		for _, u := range s.Units {
			if u.Masked {
				claim(desired.UnitDir + "/" + u.Name)
			}
		}
	}
}
