package takeover

import (
	"path"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/delivery/kubeadmspec"
	"github.com/nodeagent/nodeagent/internal/format/shell"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/paths"
)

// findRendered finds the output of render capi in an object that it was merged into. Its secret files may stay.
func (s *search) findRendered() {
	const why = "it is from nodeagent render, whose place inject takes"
	if !slices.ContainsFunc(s.spec.Files, func(f kubeadmspec.File) bool { return f.Path == desired.UnitDir+"/"+desired.Nodeagent }) {
		return
	}
	removed := map[string]bool{}
	for _, f := range s.spec.Files {
		if isRendered(f) {
			removed[f.Path] = true
			s.add(Overlap{Node: f.Node, What: describe(f), Why: why, Conflict: true, Loss: s.lostRendered(f)})
		}
	}
	for _, u := range s.spec.Units {
		if removed[desired.UnitDir+"/"+u.Name] {
			s.add(Overlap{Node: u.Node, What: "the entry for " + u.Name, Why: why, Conflict: true})
		}
	}
	// Under cloud-init, its commands are one run, from a systemctl with --no-reload to the proxy's.
	first := slices.IndexFunc(s.spec.Commands, func(c kubeadmspec.Command) bool { return strings.Contains(c.Text, " --no-reload ") })
	last := slices.IndexFunc(s.spec.Commands, func(c kubeadmspec.Command) bool { return strings.HasPrefix(c.Text, "if test -f "+paths.ProxyEnv) })
	for i := first; first >= 0 && i <= last; i++ {
		if c := s.spec.Commands[i]; i == last || strings.HasPrefix(c.Text, "systemctl ") || strings.Contains(c.Text, "nodeagent hook") {
			s.add(Overlap{Node: c.Node, What: describeCommand(c), Why: why, Conflict: true})
		}
	}
}

func isRendered(f kubeadmspec.File) bool {
	name := path.Base(f.Path)
	if path.Dir(f.Path) == path.Dir(paths.Config) {
		return f.Path == paths.Config || strings.HasPrefix(name, "fetch")
	}
	return paths.Within(f.Path, desired.UnitDir) && (strings.Contains(name, "nodeagent") ||
		shell.Mentions(string(f.Content), desired.DiskLinkDir) || strings.HasPrefix(name, "teleport") && strings.Contains(string(f.Content), "teleport-init"))
}

func (s *search) lostRendered(f kubeadmspec.File) Loss {
	switch {
	case f.Path == paths.Config:
		return s.lost(f)
	case path.Base(f.Path) == "fetch.env" && !s.delivers(f.Path):
		return lose("the download of the binary")
	}
	return Loss{}
}
