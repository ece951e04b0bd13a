package verify

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/agent"
	"github.com/nodeagent/nodeagent/internal/format/kubeletconf"
	"github.com/nodeagent/nodeagent/internal/format/kubeletflags"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/fault"
	"github.com/nodeagent/nodeagent/internal/model/redact"
	"github.com/nodeagent/nodeagent/internal/model/spec"
)

// kubelet compares the kubelet's effective flags and settings with ours.
func (v verifier) kubelet(k agent.Kubelet) {
	for _, name := range slices.Sorted(maps.Keys(k.Broken)) {
		if name != kubeletflags.ConfigFile {
			v.add(Finding{Code: fault.KubeletConfigBad, Subject: name, Expected: "a KubeletConfiguration", Actual: k.Broken[name].Error()})
		}
	}
	if !v.rewrites(kubeletflags.EnvFile, kubeletflags.UnitDropIn) {
		v.add(judgeFlags(kubeletflags.FromEnv(v.wanted(kubeletflags.EnvFile), kubeletflags.ExtraArgs), k)...)
		if gone, added := flagChanges(k.Flags, k.Next); k.Predictable && len(gone)+len(added) > 0 {
			v.restartNeeded(desired.Kubelet, describeFlags(added, gone), describeFlags(gone, added))
		}
	}
	// Without our directory every setting differs, for the one reason that has been given.
	if dir, _ := kubeletconf.Lookup(k.Flags, "config-dir"); dir.Value == kubeletflags.ConfigDir {
		ours := kubeletconf.Settings{}
		_ = ours.Merge(kubeletflags.ConfigFile, v.wanted(kubeletflags.ConfigFile)) // JSON that was just rendered
		v.add(judgeSettings(ours, k)...)
	}
}

// countsAtRegistration reports whether a flag has no effect on a node that has joined.
func countsAtRegistration(name string) bool {
	return name == kubeletflags.LabelsFlag || name == kubeletflags.TaintsFlag
}

// judgeFlags finds those of our flags that will not reach the kubelet.
func judgeFlags(ours []kubeletflags.Flag, k agent.Kubelet) []Finding {
	if !k.Predictable {
		k.Next = k.Flags
	}
	var findings []Finding
	for _, want := range ours {
		got, given := kubeletconf.Lookup(k.Next, want.Name)
		if last, _ := kubeletflags.Lookup(ours, want.Name); last != want.Value || countsAtRegistration(want.Name) || given && got.Flag == want {
			continue
		}
		f := Finding{Code: fault.KubeletOverridden, Subject: "--" + want.Name, Expected: want.Redacted().String(), Actual: unset}
		switch extra := k.Env[kubeletflags.ExtraArgs]; {
		case given:
			f.Actual = got.Redacted().String()
			f.OverriddenBy = got.Source()
		case extra.File != kubeletflags.EnvFile:
			f.OverriddenBy = cmp.Or(extra.File, k.Service.Get("EnvironmentFile").File)
			f.Fix = "Take " + kubeletflags.ExtraArgs + " out of that file, or have it read before nodeagent's, and restart the kubelet."
		default:
			f.OverriddenBy = "ExecStart in " + k.Service.Get("ExecStart").File
			f.Fix = "End that command with $" + kubeletflags.ExtraArgs + ", then run `systemctl daemon-reload` and restart the kubelet."
		}
		findings = append(findings, f)
	}
	return findings
}

// flagChanges returns the flags that only the running kubelet has, and those that only its next start has.
func flagChanges(running, next []kubeletconf.Flag) (gone, added []string) {
	only := func(these, others []kubeletconf.Flag) (list []string) {
		for _, f := range these {
			if !countsAtRegistration(f.Name) && !slices.ContainsFunc(others, func(o kubeletconf.Flag) bool { return o.Flag == f.Flag }) {
				list = append(list, f.Redacted().String())
			}
		}
		return list
	}
	return only(running, next), only(next, running)
}

func describeFlags(with, without []string) string {
	if len(with) == 0 {
		return "running without " + strings.Join(without, " ")
	}
	return "running with " + strings.Join(with, " ")
}

// judgeSettings finds the values that something later than our drop-in changes.
func judgeSettings(ours kubeletconf.Settings, k agent.Kubelet) []Finding {
	var findings []Finding
	for _, key := range k.Settings.Overriding(ours, k.MainFile) {
		got := k.Settings[key]
		want, isOurs := ours[key]
		field, _, _ := strings.Cut(key, ".")
		f := Finding{Code: fault.KubeletOverridden, Subject: key, Expected: want.Text, Actual: redact.Value(key, got.Text), OverriddenBy: got.Source}
		if redact.SecretName(field) || !isOurs && !redact.Plain(key) { // a key may hold credentials too
			f.Subject = redact.Value("", field)
			f.Expected = spec.Redacted
			f.Actual = "another value"
		}
		if !isOurs {
			f.Expected = unset
		}
		if got.Removed {
			f.Actual = unset
		}
		if strings.HasSuffix(got.Source, facts.KubeadmFlags) {
			f.Fix = "Remove it there and from the kubeletExtraArgs that put it there, and restart the kubelet; or put that value into the config."
		}
		findings = append(findings, f)
	}
	return findings
}
