package kubelet

import (
	"maps"
	"slices"

	"github.com/nodeagent/nodeagent/internal/format/kubeadm"
	"github.com/nodeagent/nodeagent/internal/format/kubeletapi"
	"github.com/nodeagent/nodeagent/internal/format/kubeletflags"
	"github.com/nodeagent/nodeagent/internal/format/label"
	"github.com/nodeagent/nodeagent/internal/format/nodefiles"
	"github.com/nodeagent/nodeagent/internal/model/facts"
)

// checkKubeadm warns of what kubeadm has given the kubelet, or is about to, against this config. It returns
// those flags.
func (r *renderer) checkKubeadm(settings kubeletapi.Object) fileFlags {
	config := kubeadm.ReadConfig(nodefiles.List(r.in.Facts.Files))
	given := fileFlags{config.Path, config.KubeletFlags}
	content, hasRun := r.in.Facts.File(facts.KubeadmFlags)
	if hasRun {
		given = fileFlags{facts.KubeadmFlags, kubeletflags.FromEnv(content, kubeletflags.KubeadmArgs)}
	}
	r.warnOfOverrides(given, settings)
	for _, f := range given.flags {
		if r.removed(f.Name) {
			r.drop(f, given.file, "kubelet "+r.release.String()+" no longer has it")
		}
	}
	if !hasRun && r.in.Node.IsControlPlane() && r.in.Node.Taints != nil && config.DefaultTaints {
		r.report.Top().At("node", "taints").Warnf("%s lists no taints, so kubeadm adds its own control-plane taint", config.Path).
			Hintf("write the list to nodeRegistration.taints too, as nodeagent render capi does")
	}
	return given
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
