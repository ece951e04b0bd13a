package override

import (
	"path"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/format/modprobeconf"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/fault"
	"github.com/nodeagent/nodeagent/internal/model/paths"
)

// judgeModules finds the commands that modprobe runs in place of loading a module, as hardening guides set
// them up. A blacklist does not count: nodeagent loads its modules by name on each boot.
func (n *node) judgeModules([]desired.File) {
	all := modprobeconf.Load(n)
	for _, name := range n.modules {
		if install, ok := all.First("install", name); ok && !install.Loads() {
			n.add(Override{
				Code: fault.FileOverridden, Severity: diag.Warning, Subject: name, Expected: "loaded", Actual: "disabled",
				By: atLine(install.File, install.Number), Fix: n.fix(install.File, "Remove the line", "run `nodeagent apply`"),
			})
		}
	}
}

// judgeDeniedModules finds the modules that are in the kernel, or can get there, although they are denied.
func (n *node) judgeDeniedModules([]desired.File) {
	all := modprobeconf.Load(n)
	builtIn := n.builtInModules()
	for _, ours := range all {
		if ours.File != paths.DeniedModules || ours.Command != "install" {
			continue
		}
		name := ours.Module
		// modprobe follows the first line of each kind, and runs no install command for a module with a softdep.
		for _, command := range []string{"install", "softdep"} {
			first, _ := all.First(command, name)
			if !n.owns(first.File) && (first.Loads() || first.HasSoftdep()) {
				n.add(Override{
					Code: fault.FileOverridden, Subject: name, Expected: "denied", Actual: "loadable",
					By: atLine(first.File, first.Number), Fix: n.fix(first.File, "Remove the line", "run `nodeagent verify`"),
				})
			}
		}
		o := Override{Code: fault.ModuleLoaded, Severity: diag.Warning, Subject: name, Expected: "not in the kernel"}
		if slices.Contains(builtIn, name) {
			o.Actual = "built into the kernel, so it cannot be denied"
			o.Fix = "Take it out of hardening.denyModules, or use another kernel."
			n.add(o)
		} else if _, err := n.root.Stat("/sys/module/" + name + "/initstate"); err == nil {
			o.Actual = "loaded already, so denying it waits for a reboot"
			o.Fix = "Reboot, or run `modprobe -r " + name + "` if nothing uses it."
			n.add(o)
		}
	}
}

func (n *node) builtInModules() []string {
	release, _ := n.root.ReadFile("/proc/sys/kernel/osrelease") // a directory has no kernel
	list, _ := n.root.ReadFile("/lib/modules/" + strings.TrimSpace(string(release)) + "/modules.builtin")
	var names []string
	for file := range strings.FieldsSeq(string(list)) {
		names = append(names, modprobeconf.Canonical(strings.TrimSuffix(path.Base(file), ".ko")))
	}
	return names
}
