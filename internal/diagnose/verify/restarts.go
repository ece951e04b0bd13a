package verify

import (
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/format/kubeletconf"
	"github.com/nodeagent/nodeagent/internal/format/kubeletflags"
	"github.com/nodeagent/nodeagent/internal/format/override"
	"github.com/nodeagent/nodeagent/internal/format/unitconf"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/fault"
	"github.com/nodeagent/nodeagent/internal/model/redact"
)

// restarts finds the services that run with another command line than their files give them.
func (v verifier) restarts() {
	n := v.node
	if k := n.Kubelet; k.Predictable && !v.rewrites(kubeletflags.EnvFile, kubeletflags.UnitDropIn) {
		if gone, added := onlyIn(k.Flags, k.Next), onlyIn(k.Next, k.Flags); len(gone)+len(added) > 0 {
			v.restartNeeded(desired.Kubelet, describeFlags(added, gone), describeFlags(gone, added))
		}
	}
	if p := n.Units[desired.Containerd].Process; p != nil && !n.Resolved.Others.ContainerdIgnoresUs() {
		service := unitconf.Parse(unitconf.Files(n.Root, desired.Containerd)...)
		if next, running := override.ContainerdConfig(service.Command(service.Environment(n.Root))), override.ContainerdConfig(p.Args); next.Text != running.Text {
			v.restartNeeded(desired.Containerd, "--config="+next.Text, "--config="+redact.Value("config", running.Text))
		}
	}
}

func (v verifier) restartNeeded(unit, expected, actual string) {
	v.add(Finding{Code: fault.RestartNeeded, Subject: unit, Expected: expected, Actual: actual, Fix: override.RestartFix(unit)})
}

// onlyIn returns the flags that the others lack.
func onlyIn(these, others []kubeletconf.Flag) []string {
	var list []string
	for _, f := range these {
		if !f.CountsAtRegistration() && !slices.ContainsFunc(others, func(o kubeletconf.Flag) bool { return o.Flag == f.Flag }) {
			list = append(list, f.Redacted().String())
		}
	}
	return list
}

func describeFlags(with, without []string) string {
	if len(with) == 0 {
		return "running without " + strings.Join(without, " ")
	}
	return "running with " + strings.Join(with, " ")
}
