package pipeline

import (
	"slices"

	"github.com/nodeagent/nodeagent/internal/config"
	"github.com/nodeagent/nodeagent/internal/feature/azure"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/facts"
)

// TeleportSections names the sections that CompileTeleport reads.
func TeleportSections() []string { return []string{"profile", "teleport", "cluster", "node", "proxy"} }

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
	c.Teleport.Render(in, &res.Teleport, r.At("teleport"))
	res.Problems = slices.DeleteFunc(l.Locate(r.Problems()), func(p diag.Problem) bool {
		return len(p.Path) == 0 || p.Path[0] != "teleport" && p.Path[0] != "proxy"
	})
	return res
}
