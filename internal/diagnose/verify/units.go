package verify

import (
	"cmp"
	"fmt"
	"path"
	"slices"

	"github.com/nodeagent/nodeagent/internal/agent"
	"github.com/nodeagent/nodeagent/internal/format/kubeletconf"
	"github.com/nodeagent/nodeagent/internal/format/unitconf"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/fault"
	"github.com/nodeagent/nodeagent/internal/model/paths"
	"github.com/nodeagent/nodeagent/internal/model/redact"
)

const unset = "not set"

// unitOverrides finds the drop-ins of others that undo ours.
func (v verifier) unitOverrides() {
	n := v.node
	for _, file := range slices.Concat(n.Resolved.Node.Files, n.Resolved.Teleport.Files) {
		name := unitconf.ServiceOf(file.Path)
		if name == "" || v.rewrites(file.Path) {
			continue
		}
		ours := unitconf.Parse(facts.File{Path: file.Path, Content: file.Content})
		unit := n.Units[name]
		for _, option := range []string{"Slice", "ExecStart"} {
			if want, got := ours.Get(option), unit.Service.Get(option); want.Text != "" && got.Text != want.Text {
				v.overridden(name, option, want.Text, got)
			}
		}
		if ours.Get("Slice").Text == "" {
			continue // not the drop-in that configures containerd or the kubelet
		}
		v.proxyOverride(name, unit.Service, unit.Env)
		if name == desired.Containerd {
			v.containerdCommand(unit)
		}
	}
}

func (v verifier) overridden(unit, setting, expected string, got unitconf.Value) {
	v.add(Finding{
		Code: fault.UnitOverridden, Subject: unit + " " + setting, Expected: expected, Actual: cmp.Or(redact.Value(setting, got.Text), unset), OverriddenBy: got.File,
		Fix: fmt.Sprintf("Remove the setting there, then run `systemctl daemon-reload` and `systemctl restart %s`.", unit),
	})
}

func (v verifier) proxyOverride(unit string, service unitconf.Service, env map[string]unitconf.Value) {
	if v.rewrites(paths.ProxyEnv) {
		return
	}
	for _, want := range v.node.Resolved.Proxy {
		if got := env[want.Name]; got.Text != want.Value {
			got.File = cmp.Or(got.File, service.Get("EnvironmentFile").File)
			if redact.HasUserinfo(got.Text) {
				got.Text = redact.Address(got.Text) + ", with credentials"
			}
			v.overridden(unit, want.Name, cmp.Or(want.Display, want.Value), got)
		}
	}
}

// containerdCommand checks that containerd reads our config, which depends on the image's unit.
func (v verifier) containerdCommand(unit *agent.Unit) {
	if got := configArgument(unit.Service.Command(unit.Env)); got.Text != paths.ContainerdConfig {
		v.overridden(desired.Containerd, "--config", paths.ContainerdConfig, got)
	} else if unit.Process != nil {
		if got := configArgument(unit.Process.Args); got.Text != paths.ContainerdConfig {
			v.restartNeeded(desired.Containerd, "--config="+paths.ContainerdConfig, "--config="+redact.Value("config", got.Text))
		}
	}
}

func configArgument(command []unitconf.Value) unitconf.Value {
	config := unitconf.Value{Text: paths.ContainerdConfig} // containerd's own default
	for _, f := range kubeletconf.ParseFlags(command) {
		if f.Name == "config" || f.Name == "c" {
			config = unitconf.Value{Text: path.Clean(f.Value), File: f.File}
		}
	}
	return config
}

func (v verifier) restartNeeded(unit, expected, actual string) {
	v.add(Finding{
		Code: fault.RestartNeeded, Subject: unit, Expected: expected, Actual: actual,
		Fix: fmt.Sprintf("Run `systemctl daemon-reload` and `systemctl restart %s`.", unit),
	})
}
