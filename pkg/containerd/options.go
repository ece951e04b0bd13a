package containerd

import (
	"maps"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/feature"
	"github.com/nodeagent/nodeagent/internal/format/containerdconf"
	"github.com/nodeagent/nodeagent/internal/model/diag"
)

// shimOptions checks each runtime's options, and returns them at their place in config.toml.
func (c Config) shimOptions(in feature.Input, rules rules, r diag.Report) (values []containerdconf.Value) {
	for _, name := range slices.Sorted(maps.Keys(c.Runtimes)) {
		rt, at := c.Runtimes[name], r.At(name, "options")
		for _, v := range containerdconf.Values(rt.Options) {
			if !rt.allowsOption(v, at.Key(v.Keys[0])) {
				continue
			}
			known, ours := containerdconf.Untyped(), containerdconf.Untyped()
			if rt.shim() == runcShim {
				known, ours = containerdconf.Any().RuncOptions(), rules.release.RuncOptions()
			}
			if !known.Knows(v.Keys, at) {
				continue
			}
			if ours.At(v.Keys...) == nil {
				reportLacking(in, rules, at.At(v.Keys...))
				continue
			}
			if value, ok := ours.At(v.Keys...).Convert(v.Value, at.At(v.Keys...)); ok {
				table, _ := rules.release.Place([]string{"plugins", containerdconf.CRI, "containerd", "runtimes", name, "options"})
				values = append(values, containerdconf.Value{Keys: slices.Concat(table, v.Keys), Value: value})
			}
		}
	}
	return values
}

// allowsOption refuses what collides with the runtime's other keys. containerd takes a name in any letter case.
func (rt Runtime) allowsOption(v containerdconf.Value, r diag.Report) bool {
	is := func(name string) bool { return strings.EqualFold(v.Keys[0], name) }
	_, isText := v.Value.(string)
	switch isRunc := rt.shim() == runcShim; {
	case isRunc && is("BinaryName"):
		r.Errorf("nodeagent manages %s", v.Keys[0]).Hintf("use the runtime's binary instead")
	case isRunc && is("SystemdCgroup") && v.Value == false:
		r.Errorf("the kubelet uses the systemd cgroup driver, and runc must agree").Hintf("remove it")
	case isRunc:
		return true
	case is("ConfigPath") || is("ConfigBody"):
		r.Errorf("nodeagent manages %s", v.Keys[0]).Hintf("use the runtime's configPath instead")
	case is("TypeUrl") && rt.optionsType() != "":
		r.Errorf("nodeagent manages %s", v.Keys[0]).Hintf("remove it")
	case is("TypeUrl") && (!isText || len(v.Keys) > 1):
		r.Errorf("%s takes text", v.Keys[0]).Hintf("containerd would start no pod with this runtime")
	case rt.ConfigPath != "" && !is("TypeUrl"):
		r.Errorf("containerd would ignore this option, because the shim gets configPath in the options' place").Hintf("move it to that file")
	default:
		return true
	}
	return false
}
