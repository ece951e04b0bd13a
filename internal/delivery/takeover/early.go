package takeover

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/delivery/kubeadmspec"
	"github.com/nodeagent/nodeagent/internal/delivery/yamledit"
	"github.com/nodeagent/nodeagent/internal/format/shell"
	"github.com/nodeagent/nodeagent/internal/format/unitconf"
	"github.com/nodeagent/nodeagent/internal/format/unitfile"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/paths"
)

// findEarlyUsers finds what stays in the object and may run before nodeagent has written a file or unit that it names.
func (s *search) findEarlyUsers() {
	check := func(node *yamledit.Node, what, text, hint string) {
		for _, name := range slices.Sorted(maps.Keys(s.custom)) {
			if shell.Mentions(text, name) || path.Dir(name) == desired.UnitDir && shell.Mentions(text, path.Base(name)) {
				s.add(Overlap{
					Node: node, What: what, Why: "on the first boot it may run before nodeagent has written " + name,
					Hint: hint, Conflict: true, Mixed: true, Guess: true,
				})
				return
			}
		}
	}
	for _, c := range s.spec.Commands {
		if c.List != kubeadmspec.PostKey && (!s.spec.Ignition || c.List != kubeadmspec.PreKey) {
			check(c.Node, describeCommand(c), c.Text, "make it a unit of the config, or keep that file in the manifests")
		}
	}
	for _, f := range s.spec.Files {
		if s.isCustom(f.Path) || !paths.Within(f.Path, desired.UnitDir) {
			continue
		}
		if needs, waits := needsOf(f); !waits {
			check(f.Node, describe(f), needs, "move it to the config's units, or order it after "+desired.Nodeagent)
		}
	}
}

// needsOf returns the text in which a unit names what it cannot do without, and whether it waits for nodeagent.
func needsOf(f kubeadmspec.File) (needs string, waits bool) {
	later := []string{desired.Nodeagent, desired.Containerd, desired.Kubelet, paths.KubeadmUnit}
	waits = slices.Contains(later, unitconf.UnitOf(f.Path))
	for _, o := range unitfile.Parse(f.Content) {
		switch {
		case o.Name == "After":
			waits = waits || slices.ContainsFunc(strings.Fields(o.Value), func(name string) bool { return slices.Contains(later, name) })
		case o.Section != "Unit" && o.Section != "Install", o.Name == "Requires", o.Name == "BindsTo":
			needs += o.Value + "\n"
		}
	}
	return needs, waits
}
