package kubelet

import (
	"maps"
	"slices"

	"github.com/nodeagent/nodeagent/internal/format/kubeletapi"
	"github.com/nodeagent/nodeagent/internal/format/kubeletflags"
	"github.com/nodeagent/nodeagent/internal/format/label"
)

// checkImageUnit warns of whatever in the image's unit keeps our settings from counting.
func (r *renderer) checkImageUnit(u imageUnit, settings kubeletapi.Object) {
	if u.ignoresExtraArgs {
		r.report.Warnf("ExecStart in %s does not use $%s, so the kubelet may get none of these settings", u.command.file, kubeletflags.ExtraArgs).
			Hintf("end that command with $%s, as kubeadm's drop-in does", kubeletflags.ExtraArgs)
	}
	for _, file := range u.later {
		r.report.Warnf("%s sets EnvironmentFile after nodeagent's drop-in, and may replace its flags", file).
			Hintf("rename it to sort before %s", kubeletflags.UnitDropIn)
	}
	for _, file := range u.unread {
		r.report.Notef("the kubelet's unit reads %s, and any %s there is replaced by nodeagent's", file, kubeletflags.ExtraArgs).
			Hintf("flags that must stay belong in %s", imageEnvFiles[len(imageEnvFiles)-1])
	}
	for _, f := range u.command.flags {
		if slices.Contains(r.release.RemovedFlags(), f.Name) {
			r.report.Warnf("ExecStart in %s has --%s, with which kubelet %s does not start", u.command.file, f.Name, r.release).Hintf("remove it there")
		}
	}
	r.warnOfOverrides(u.command, settings)
}

// warnOfOverrides names the flags that beat the drop-in and that nodeagent cannot take away.
func (r *renderer) warnOfOverrides(s fileFlags, settings kubeletapi.Object) {
	for _, f := range s.flags {
		key := settingKey(f.Name, settings)
		switch f.Name {
		case kubeletflags.TaintsFlag:
			continue // merged with ours when the kubelet starts
		case kubeletflags.LabelsFlag:
			r.warnOfFatalLabels(s.file, f.Value)
		case gatesFlag:
			if _, f.Value = r.splitGates(f.Value); f.Value == "" {
				continue
			}
		}
		if key != "" && !agrees(f, settings) {
			r.report.Warnf("%s in %s overrides %s", f.Redacted(), s.file, key).
				Hintf("a flag beats any config file; remove it there, or from the kubeletExtraArgs that put it there")
		}
	}
}

func (r *renderer) warnOfFatalLabels(file, value string) {
	labels := kubeletflags.Pairs(value)
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		if !label.KubeletMaySet(key) {
			r.report.Warnf("%s gives the kubelet the label %q, with which it does not start", file, key).Hintf("move it to the Machine's labels")
		}
	}
}

// agrees reports whether a flag repeats a plain value of the drop-in.
func agrees(f kubeletflags.Flag, settings kubeletapi.Object) bool {
	if !f.HasValue {
		f.Value = "true"
	}
	field := kubeletapi.FieldOfFlag(f.Name)
	return settings.Get(field) != nil && settings.Scalar(field) == f.Value
}
