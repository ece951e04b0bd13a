// Package pipeline turns a config and a machine's facts into the desired state. It is pure, and every
// command starts from its result, so they cannot disagree.
package pipeline

import (
	"cmp"

	"github.com/nodeagent/nodeagent/internal/config"
	"github.com/nodeagent/nodeagent/internal/feature"
	"github.com/nodeagent/nodeagent/internal/feature/apihosts"
	"github.com/nodeagent/nodeagent/internal/feature/identity"
	"github.com/nodeagent/nodeagent/internal/format/envfile"
	"github.com/nodeagent/nodeagent/internal/format/kubeletplan"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/redact"
	"github.com/nodeagent/nodeagent/systemd"
)

// Options steer Compile.
type Options struct {
	// Lenient is for a stored config, which is never refused: see stored.go. It also becomes feature.Input.Lenient.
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

// entry is one feature. Package feature describes the functions.
type entry struct {
	// section is where its problems are placed; empty for the top of the config.
	section string
	needs   func() facts.Needs
	share   func(*feature.Input)
	render  func(feature.Input, *desired.State, diag.Report)
	// into is nil for Result.Node.
	into *desired.State
}

// features is the one list of features, in the order in which they render.
func features(c *config.NodeConfig, res *Result) []entry {
	return []entry{
		{render: func(in feature.Input, out *desired.State, r diag.Report) {
			identity.Validate(in, r)
			systemd.Render(out)
		}},
		{section: "proxy", render: c.Proxy.Render},
		{section: "disks", render: c.Disks.Render},
		{section: "hardening", needs: c.Hardening.Needs, render: c.Hardening.Render, share: func(in *feature.Input) {
			in.Sysctls = c.Hardening.Sysctls
		}},
		{section: "memory", needs: c.Memory.Needs, render: c.Memory.Render, share: c.Memory.Share},
		{section: "trust", needs: c.Trust.Needs, render: c.Trust.Render},
		{section: "time", needs: c.Time.Needs, render: c.Time.Render},
		{section: "auditd", needs: c.Auditd.Needs, render: c.Auditd.Render},
		{section: "containerd", needs: c.Containerd.Needs, render: c.Containerd.Render, share: func(in *feature.Input) {
			in.SandboxImage = c.Containerd.SandboxFor(*in)
			in.Endpoints = c.Containerd.Endpoints
		}},
		{section: "kubelet", needs: c.Kubelet.Needs, render: func(in feature.Input, out *desired.State, r diag.Report) {
			res.Kubelet = c.Kubelet.Render(in, out, r)
		}},
		{section: "cluster", needs: apihosts.Needs, render: apihosts.Render},
		{section: "azure", needs: c.Azure.Needs, render: c.Azure.Render, share: c.Azure.Share},
		{section: "verify", render: c.Verify.Render},
		{section: "report", render: c.Report.Render, share: c.Report.Share},
		// These two come after every feature whose paths they must keep clear of.
		{section: "units", needs: c.Units.Needs, render: c.Units.Render, share: c.Units.Share},
		{section: "files", needs: c.Files.Needs, render: c.Files.Render, share: c.Files.Share},
		{section: "teleport", needs: c.Teleport.Needs, render: renderTeleport(c), into: &res.Teleport},
	}
}

// Needs lists the other people's files that Compile wants among the facts.
func Needs(c *config.NodeConfig) facts.Needs {
	var all facts.Needs
	for _, f := range features(c, new(Result)) {
		if f.needs != nil {
			needs := f.needs()
			all.Read = append(all.Read, needs.Read...)
			all.Exist = append(all.Exist, needs.Exist...)
		}
	}
	return all
}

// NeedsMetadata reports whether Compile wants Azure's metadata among the facts. It does not for a config that
// is already known to be refused, so that a wrong endpoint is never asked.
func NeedsMetadata(l *config.Loaded) bool {
	if l.Config.Azure == nil {
		return false
	}
	r := diag.NewReport()
	l.Config.Azure.Render(feature.Input{}, new(desired.State), r.At("azure"))
	return len(l.Locate(r.Problems()).Errors()) == 0
}

// Compile validates and renders a whole config.
func Compile(l *config.Loaded, f facts.Facts, opts Options) *Result {
	if !l.Parsed {
		return opts.finish(l, &Result{Problems: l.Locate(nil)})
	}
	res := new(Result)
	list := features(&l.Config, res)
	in := input(&l.Config, f)
	in.Lenient = opts.Lenient
	for _, e := range list {
		if e.share != nil {
			e.share(&in)
		}
	}
	res.Proxy = in.Proxy
	res.SandboxImage = in.SandboxImage

	r := diag.NewReport()
	for _, e := range list {
		at := r
		if e.section != "" {
			at = r.At(e.section)
		}
		out := cmp.Or(e.into, &res.Node)
		before := *out
		earlier := len(r.Problems().Errors())
		e.render(in, out, at)
		if opts.Lenient && len(r.Problems().Errors()) > earlier {
			discard(out, before)
		}
	}
	checkOverlap(r, &res.Node, &res.Teleport)
	res.Problems = l.Locate(r.Problems())
	hideForeign(res.Problems, l, in.Facts)
	return opts.finish(l, res)
}

// hideForeign lets a feature quote someone else's file.
func hideForeign(problems diag.Problems, l *config.Loaded, f facts.Facts) {
	var names string
	var contents [][]byte
	for _, file := range f.Files {
		names += file.Path + "\n"
		contents = append(contents, file.Content)
	}
	redact.Borrowed(problems, contents, func() string { return names + string(l.RedactedYAML(problems)) })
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
