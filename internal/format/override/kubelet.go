package override

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/format/kubeadm"
	"github.com/nodeagent/nodeagent/internal/format/kubeletconf"
	"github.com/nodeagent/nodeagent/internal/format/kubeletflags"
	"github.com/nodeagent/nodeagent/internal/format/unitconf"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/fault"
	"github.com/nodeagent/nodeagent/internal/model/paths"
	"github.com/nodeagent/nodeagent/internal/model/redact"
)

// judgeKubelet compares the kubelet's flags and settings with ours: those of its next start, and those that it runs with.
func (n *node) judgeKubelet(ours []desired.File) {
	c := kubeletconf.ReadCommand(n, n.live.Started != nil)
	// A process tells nothing of files that apply has yet to write.
	running := !slices.Equal(c.Flags, c.Next) && !slices.ContainsFunc(ours, n.differs)
	if running && !c.Predictable {
		c.Next = c.Flags // behind a wrapper only the process tells
	}
	n.judgeKubeletFlags(c, running)
	n.remarkOnComingFiles(c.Service)
	n.judgeKubeletSettings(append(n.comingFlags(), c.Next...))
	if running {
		n.judgeKubeletSettings(c.Flags)
	}
}

// remarkOnComingFiles names the environment files that are read after ours, and that cannot be judged because they
// do not exist yet.
func (n *node) remarkOnComingFiles(service unitconf.Service) {
	names := service.EnvironmentFiles()
	last := slices.Index(names, kubeletflags.StartEnvFile)
	for _, name := range names[last+1:] {
		if _, err := n.ReadFile(name); err != nil && last >= 0 && name != paths.ProxyEnv {
			n.remarks.Warnf("%s has the kubelet read %s after nodeagent's flags, which it may replace", service.Get("EnvironmentFile").File, redact.Value("", name)).
				Hintf("keep %s out of that file", kubeletflags.ExtraArgs)
		}
	}
}

// comingFlags returns the flags that kubeadm has yet to write for the kubelet.
func (n *node) comingFlags() (flags []kubeletconf.Flag) {
	if _, err := n.ReadFile(facts.KubeadmFlags); err == nil {
		return nil
	}
	config := kubeadm.ReadConfig(n)
	for _, f := range config.KubeletFlags {
		flags = append(flags, kubeletconf.Flag{Flag: f, File: config.Path})
	}
	return flags
}

// judgeKubeletFlags finds those of our flags that will not reach the kubelet.
func (n *node) judgeKubeletFlags(c kubeletconf.Command, running bool) {
	env, _ := n.ReadFile(kubeletflags.EnvFile)
	ours := kubeletflags.FromEnv(env, kubeletflags.ExtraArgs)
	extra := c.Env[kubeletflags.ExtraArgs]
	start := c.Service.Get("ExecStart")
	for _, want := range ours {
		got, given := kubeletconf.Lookup(c.Next, want.Name)
		if last, _ := kubeletflags.Lookup(ours, want.Name); last != want.Value || want.CountsAtRegistration() || given && got.Flag == want {
			continue
		}
		o := Override{Code: fault.KubeletOverridden, Subject: "--" + want.Name, Expected: want.Redacted().String()}
		switch {
		case given:
			o.Actual = kubeletflags.New(got.Name, redact.Value(got.Name, got.Value)).String()
			o.By = got.Source()
			o.Fix = n.kubeletFix(got.File, "Remove the flag")
		case extra.File != kubeletflags.EnvFile:
			o.By = cmp.Or(extra.File, c.Service.ClearedBy())
			o.Fix = n.kubeletFix(o.By, "Remove what sets or clears "+kubeletflags.ExtraArgs)
		case !strings.Contains(start.Text, kubeletflags.ExtraArgs), running && !c.Predictable:
			o.By = "ExecStart in " + start.File
			o.Fix = n.kubeletFix(start.File, "End the command with $"+kubeletflags.ExtraArgs)
			if !c.Predictable && !running {
				o.Severity = diag.Warning // the wrapper may read the variable itself
			}
		default:
			continue // a wrapper is given our flags, or the start hook drops one that this kubelet lacks
		}
		if want.Name == "config-dir" {
			o.Consequence = "the kubelet section is not in force"
		}
		// Where one file keeps all of our flags away, the first stands for them.
		if given || !slices.ContainsFunc(n.found, func(seen Override) bool { return seen.Code == o.Code && seen.By == o.By }) {
			n.add(o)
		}
	}
}

// judgeKubeletSettings finds the values that something later than our drop-in changes, and the files that stop the
// kubelet.
func (n *node) judgeKubeletSettings(flags []kubeletconf.Flag) {
	if dir, _ := kubeletconf.Lookup(flags, "config-dir"); dir.Value != kubeletflags.ConfigDir {
		return // every setting differs, for the one reason that has been given
	}
	config := kubeletconf.Load(n, flags)
	for _, name := range slices.Sorted(maps.Keys(config.Broken)) {
		n.add(Override{
			Code: fault.KubeletConfigBad, Subject: name, Expected: "a KubeletConfiguration", Actual: config.Broken[name].Error(),
			Consequence: "the kubelet does not start", Fix: fault.KubeletConfigBad.Fix(),
		})
	}
	if !isContested(config) {
		return
	}
	ours := kubeletconf.Settings{}
	content, _ := n.ours.ReadFile(kubeletflags.ConfigFile)
	_ = ours.Merge(kubeletflags.ConfigFile, content) // JSON that was just rendered
	for _, key := range config.Settings.Overriding(ours, config.MainFile) {
		got := config.Settings[key]
		o := Override{Code: fault.KubeletOverridden, Subject: key, Expected: unset, By: got.Source}
		field, _, _ := strings.Cut(key, ".")
		want, isOurs := ours[key]
		if isOurs {
			o.Expected = want.Text
		}
		if redact.SecretName(field) || !isOurs && !redact.Plain(key) { // a key may hold credentials too
			o.Subject = redact.Value("", field)
			o.Expected = "the config's value"
		}
		if !got.Removed {
			o.Actual = redact.Value(field, got.Text)
		}
		file := got.Source
		if i := slices.IndexFunc(flags, func(f kubeletconf.Flag) bool { return f.Source() == got.Source }); i >= 0 {
			file = flags[i].File
		}
		o.Fix = n.kubeletFix(file, "Remove it") + " Or put that value into the config."
		n.add(o)
	}
}

// isContested reports whether anything that comes after our drop-in sets a value.
func isContested(config kubeletconf.Config) bool {
	for _, s := range config.Settings {
		if s.Source != kubeletflags.ConfigFile && kubeletconf.Overrides(s.Source, config.MainFile) {
			return true
		}
	}
	return false
}

func (n *node) kubeletFix(file, edit string) string {
	switch {
	case file == "":
		return "No file has that flag, so look for a wrapper in `systemctl cat kubelet`, and " + restart(desired.Kubelet) + "."
	case slices.Contains(facts.KubeadmConfigs(), file):
		return edit + " from kubeletExtraArgs, there and in the manifest from which that file came."
	case file == facts.KubeadmFlags:
		edit += " from the kubeletExtraArgs that put it there, and"
	}
	return n.fix(file, edit, restart(desired.Kubelet))
}
