package pipeline

import (
	"slices"

	"github.com/nodeagent/nodeagent/internal/config"
	"github.com/nodeagent/nodeagent/internal/feature"
	"github.com/nodeagent/nodeagent/internal/feature/azure"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/facts"
)

// TeleportSections names the sections that CompileTeleport reads.
func TeleportSections() []string {
	return []string{"profile", "teleport", "cluster", "node", "proxy", "trust"}
}

// TeleportNeeds is Needs for CompileTeleport.
func TeleportNeeds(c *config.NodeConfig) facts.Needs {
	needs := c.Teleport.Needs()
	needs.Read = append(needs.Read, new(azure.Config).Needs().Read...)
	return needs
}

// CompileTeleport renders Result.Teleport alone. Teleport is the only way into a node, so the only errors
// that count are those that would spoil its own files: in its section and in the proxy's.
func CompileTeleport(l *config.Loaded, f facts.Facts) *Result {
	if !l.Parsed {
		return &Result{Problems: l.Locate(nil)}
	}
	c := &l.Config
	r := diag.NewReport()
	in := input(c, f)
	_, in.TeleportLabels = azure.Cached(f)

	res := &Result{Proxy: in.Proxy}
	c.Proxy.Render(in, new(desired.State), r.At("proxy"))
	renderTeleport(c)(in, &res.Teleport, r.At("teleport"))
	problems := l.Locate(r.Problems())
	if slices.ContainsFunc(problems.Errors(), func(p diag.Problem) bool { return len(p.Path) > 0 && p.Path[0] == "trust" }) {
		res.Teleport.Partial = true // an entry did not decode, or its file cannot be read
	}
	res.Problems = slices.DeleteFunc(problems, func(p diag.Problem) bool {
		return len(p.Path) == 0 || p.Path[0] != "teleport" && p.Path[0] != "proxy"
	})
	return res
}

// renderTeleport renders Teleport's section, and its copy of the CAs. A CA that is refused costs Teleport neither
// the others nor the one that it had under that name.
func renderTeleport(c *config.NodeConfig) func(feature.Input, *desired.State, diag.Report) {
	return func(in feature.Input, out *desired.State, r diag.Report) {
		c.Teleport.Render(in, out, r)
		if c.Teleport.ProxyServer != "" {
			c.Trust.RenderForTeleport(out)
			out.Partial = out.Partial || c.Trust.Refused()
		}
	}
}
