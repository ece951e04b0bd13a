package override

import (
	"maps"
	"path"
	"slices"

	"github.com/nodeagent/nodeagent/internal/format/kubeletflags"
	"github.com/nodeagent/nodeagent/internal/format/unitconf"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/fault"
	"github.com/nodeagent/nodeagent/internal/model/paths"
	"github.com/nodeagent/nodeagent/internal/model/redact"
)

// judgeUnits covers each unit that nodeagent runs, or for which it writes the file or a drop-in.
func (n *node) judgeUnits(ours []desired.File) {
	byUnit := map[string][]facts.File{}
	for _, file := range ours {
		name := unitconf.UnitOf(file.Path)
		byUnit[name] = append(byUnit[name], facts.File{Path: file.Path, Content: file.Content})
	}
	for _, name := range slices.Sorted(maps.Keys(byUnit)) {
		all := unitconf.Files(n, name)
		n.judgeMask(name)
		n.judgeHidden(name, byUnit[name], all)
		if slices.ContainsFunc(all, func(f facts.File) bool { return !n.owns(f.Path) }) {
			options := unitconf.Options(all...)
			n.judgeOptions(fault.UnitOverridden, name, options, restart(name))
			n.judgeVariables(name, options)
		}
	}
	for _, u := range n.units {
		if u.Running {
			n.judgeMask(u.Name)
		}
	}
}

// judgeMask finds the link that keeps a unit from running.
func (n *node) judgeMask(unit string) {
	if unit == paths.KubeadmUnit {
		return // of no use after the join, and status names a join that never starts
	}
	links := []string{desired.UnitDir + "/" + unit, "/run/systemd/system/" + unit}
	if i := slices.IndexFunc(n.units, func(u desired.Unit) bool { return u.Name == unit }); i >= 0 && !n.owns(links[0]) {
		links = links[1:] // apply takes the image's mask away from such a unit
	}
	for _, link := range links {
		if n.owns(link) {
			return
		}
		if !n.mayExist(link) {
			continue
		}
		if target, _ := n.root.Resolve(link); target == "/dev/null" {
			n.add(Override{
				Code: fault.UnitOverridden, Subject: unit, Expected: "able to start", Actual: "masked", By: link,
				Fix: "Delete that link, then " + restart(unit) + ".",
			})
		}
		return // the first of the two decides
	}
}

// judgeHidden finds the files that systemd reads in place of ours.
func (n *node) judgeHidden(unit string, ours, all []facts.File) {
	for _, theirs := range all {
		for _, our := range ours {
			if path.Base(theirs.Path) == path.Base(our.Path) && theirs.Path != our.Path {
				n.add(Override{
					Code: fault.UnitOverridden, Subject: our.Path, Expected: "read", Actual: "ignored", By: theirs.Path,
					Fix: "Delete that file, then " + restart(unit) + ".",
				})
			}
		}
	}
}

// judgeVariables compares a service's environment with the one that our files alone would give it.
func (n *node) judgeVariables(unit string, all []unitconf.Option) {
	alone := unitconf.Merge(slices.DeleteFunc(slices.Clone(all), func(o unitconf.Option) bool { return !n.owns(o.File) }))
	wanted := alone.Environment(n.ours)
	if len(wanted) == 0 {
		return
	}
	shown := alone.Environment(n.shown)
	service := unitconf.Merge(all)
	actual := service.Environment(n)
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		got := actual[name]
		if got.Text == wanted[name].Text || onlyForCommand(name) {
			continue
		}
		edit := "Remove " + name
		if got.File == "" {
			got.File = service.ClearedBy()
			edit = "Remove the empty Environment= or EnvironmentFile="
		}
		o := Override{Code: fault.UnitOverridden, Subject: unit + " " + name, Expected: shown[name].Text, By: got.File, Fix: n.fix(got.File, edit, restart(unit))}
		if redact.HasUserinfo(got.Text) {
			o.Actual = redact.Value(name, redact.Address(got.Text)) + ", with credentials"
		} else if got.Text != "" {
			o.Actual = redact.Value(name, got.Text)
		}
		n.add(o)
	}
}

// onlyForCommand reports whether a variable counts only by the command line that it leads to, which is judged.
func onlyForCommand(variable string) bool {
	return variable == containerdConfigVar || variable == kubeletflags.RemovedVar || variable == kubeletflags.ExtraArgs
}
