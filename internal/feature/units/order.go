package units

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/format/unitconf"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/paths"
)

// order maps each unit to those that start after it.
type order map[string][]string

func (o order) chain(names ...string) {
	for i, name := range names[1:] {
		o[names[i]] = append(o[names[i]], name)
	}
}

// checkOrder refuses an ordering cycle, which systemd breaks at boot by leaving out a unit of its own choice.
// It knows the units of this config, and the outline of every boot.
func (c Config) checkOrder(state desired.State, r diag.Report) {
	if len(c) == 0 {
		return
	}
	o := order{}
	o.chain("local-fs.target", "sysinit.target", "basic.target", desired.Nodeagent, desired.Containerd, "multi-user.target")
	o.chain(desired.Containerd, desired.Kubelet, "multi-user.target")
	o.chain(desired.Containerd, paths.KubeadmUnit, "multi-user.target")

	units := map[string]unit{}
	for _, f := range state.Files {
		if paths.Within(f.Path, desired.UnitDir) {
			name := unitconf.UnitOf(f.Path)
			units[name] = unit{
				found:   units[name].found || path.Base(f.Path) == name,
				options: append(units[name].options, unitconf.Options(facts.File{Content: f.Content})...),
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(units)) {
		u := units[name]
		for _, earlier := range u.list("After") {
			o.chain(earlier, name)
		}
		for _, later := range u.list("Before") {
			o.chain(name, later)
		}
		if u.found && path.Ext(name) == ".service" && u.is("DefaultDependencies", true) {
			o.chain("basic.target", name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c)) {
		if cycle := o.path(name, name, map[string]bool{}); cycle != nil {
			r.At(name).Errorf("%s would wait for itself: %s", name, strings.Join(cycle, " starts before ")).
				Hintf("remove one After= or Before=; a service starts after basic.target unless it has DefaultDependencies=no")
			return
		}
	}
}

// path returns the units on a way from one unit to another, or nil. A unit that names itself is no cycle to systemd.
func (o order) path(from, to string, seen map[string]bool) []string {
	seen[from] = true
	for _, next := range o[from] {
		if next == to && from != to {
			return []string{from, to}
		}
		if !seen[next] {
			if rest := o.path(next, to, seen); rest != nil {
				return append([]string{from}, rest...)
			}
		}
	}
	return nil
}
