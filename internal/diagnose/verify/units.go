package verify

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	"github.com/nodeagent/nodeagent/internal/diagnose"
	"github.com/nodeagent/nodeagent/internal/format/kubeletconf"
	"github.com/nodeagent/nodeagent/internal/format/unitconf"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/fault"
	"github.com/nodeagent/nodeagent/internal/model/paths"
)

const unset = "not set"

// unitOverrides finds the drop-ins of others that undo ours.
func (v verifier) unitOverrides() {
	for _, file := range v.files() {
		name, isUnit := strings.CutPrefix(file.Path, desired.UnitDir+"/")
		name, _, _ = strings.Cut(name, ".d/")
		if !isUnit || path.Ext(name) != ".service" || v.rewrites(file.Path) {
			continue
		}
		ours := unitconf.Parse(facts.File{Path: file.Path, Content: file.Content})
		service := unitconf.Parse(unitconf.Files(v.node.Root, name)...)
		for _, option := range []string{"Slice", "ExecStart"} {
			if want, got := ours.Get(option), service.Get(option); want.Text != "" && got.Text != want.Text {
				v.overridden(name, option, want.Text, got)
			}
		}
		if ours.Get("Slice").Text == "" {
			continue // not the drop-in that configures containerd or the kubelet
		}
		env := service.Environment(v.node.Root)
		v.proxyOverride(name, service, env)
		if name == desired.Containerd {
			v.containerdCommand(service.Command(env))
		}
	}
}

func (v verifier) overridden(unit, setting, expected string, got unitconf.Value) {
	v.add(diagnose.Finding{
		Code: fault.UnitOverridden, Subject: unit + " " + setting, Expected: expected, Actual: cmp.Or(got.Text, unset), OverriddenBy: got.File,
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
			if i := strings.LastIndexByte(got.Text, '@'); i >= 0 {
				got.Text = got.Text[i+1:] + ", with credentials"
			}
			v.overridden(unit, want.Name, cmp.Or(want.Display, want.Value), got)
		}
	}
}

// containerdCommand checks that containerd reads our config, which depends on the image's unit.
func (v verifier) containerdCommand(command []unitconf.Value) {
	if got := configArgument(command); got.Text != paths.ContainerdConfig {
		v.overridden(desired.Containerd, "--config", paths.ContainerdConfig, got)
		return
	}
	if !v.Live {
		return
	}
	if p, ok := unitconf.Running(v.node.Root, desired.Containerd); ok {
		if got := configArgument(p.Args); got.Text != paths.ContainerdConfig {
			v.restartNeeded(desired.Containerd, "--config="+paths.ContainerdConfig, "--config="+got.Text)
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
	v.add(diagnose.Finding{
		Code: fault.RestartNeeded, Subject: unit, Expected: expected, Actual: actual,
		Fix: fmt.Sprintf("Run `systemctl daemon-reload` and `systemctl restart %s`.", unit),
	})
}
