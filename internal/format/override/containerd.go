package override

import (
	"path"
	"slices"

	"github.com/nodeagent/nodeagent/internal/format/kubeletconf"
	"github.com/nodeagent/nodeagent/internal/format/unitconf"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/fault"
	"github.com/nodeagent/nodeagent/internal/model/paths"
	"github.com/nodeagent/nodeagent/internal/model/redact"
)

const (
	configSubject       = desired.Containerd + " --config"
	containerdConfigVar = "CONTAINERD_CONFIG"
	containerdDropIns   = "/etc/containerd/conf.d/*.toml"
)

// ContainerdIgnoresUs reports whether containerd reads another config than ours.
func (r Result) ContainerdIgnoresUs() bool {
	return slices.ContainsFunc(r.Overrides, func(o Override) bool { return o.Subject == configSubject })
}

// judgeContainerd finds the flags that beat config.toml, and the files that it beats. nodeagent could replace the
// command, but would then take away whatever the other config is for, such as a GPU's runtime.
func (n *node) judgeContainerd(ours []desired.File) {
	service := unitconf.Parse(unitconf.Files(n, desired.Containerd)...)
	command := service.Command(service.Environment(n))
	if got := ContainerdConfig(command); !n.leadsTo(got.Text, paths.ContainerdConfig) {
		o := n.containerdFlag("config", paths.ContainerdConfig, got)
		o.Consequence = "the containerd section is not in force, not even its mirrors"
		if paths.ReadOnly(got.File) {
			o.Fix += " For a whole pool, see the GPU recipe in docs/recipes.md."
		}
		o.Fix += " First add what is needed of the other config to the containerd section."
		n.add(o)
		return
	}
	for _, flag := range []struct{ name, want string }{{"root", paths.ContainerdRoot}, {"state", paths.ContainerdState}} {
		if got, given := pathFlag(command, flag.name); given && !n.leadsTo(got.Text, flag.want) {
			n.add(n.containerdFlag(flag.name, flag.want, got))
		}
	}
	n.remarkOnReplaced(ours[0])
	dropIns, _ := n.Glob(containerdDropIns)
	for _, name := range dropIns {
		n.remarks.Warnf("%s has no effect, because nodeagent's config.toml imports nothing", name).
			Hintf("move its settings to the containerd section, and delete it; docs/recipes.md shows that for the GPU operator")
	}
}

func (n *node) containerdFlag(name, want string, got unitconf.Value) Override {
	return Override{
		Code: fault.UnitOverridden, Subject: desired.Containerd + " --" + name, Expected: want, Actual: redact.Value(name, got.Text),
		By: got.File, Fix: n.fix(got.File, "Change that path to "+want, restart(desired.Containerd)),
	}
}

// ContainerdConfig returns the config that containerd reads when it is started with this command.
func ContainerdConfig(command []unitconf.Value) unitconf.Value {
	if config, given := pathFlag(command, "config", "c"); given {
		return config
	}
	return unitconf.Value{Text: paths.ContainerdConfig} // containerd's own default
}

// pathFlag returns the path that the last flag of one of these names gives.
func pathFlag(command []unitconf.Value, names ...string) (value unitconf.Value, given bool) {
	for _, f := range slices.Backward(kubeletconf.ParseFlags(command)) {
		if slices.Contains(names, f.Name) {
			return unitconf.Value{Text: path.Clean(f.Value), File: f.File}, true
		}
	}
	return unitconf.Value{}, false
}
