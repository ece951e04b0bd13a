package kubelet

import (
	"maps"
	"slices"

	"github.com/nodeagent/nodeagent/internal/format/kubeadm"
	"github.com/nodeagent/nodeagent/internal/format/kubeletflags"
	"github.com/nodeagent/nodeagent/internal/format/label"
	"github.com/nodeagent/nodeagent/internal/format/nodefiles"
	"github.com/nodeagent/nodeagent/internal/model/facts"
)

// checkKubeadm warns of what kubeadm has given the kubelet, or is about to, against this config. It returns
// those flags.
func (r *renderer) checkKubeadm() fileFlags {
	config := kubeadm.ReadConfig(nodefiles.List(r.in.Facts.Files))
	given := fileFlags{config.Path, config.KubeletFlags}
	content, hasRun := r.in.Facts.File(facts.KubeadmFlags)
	if hasRun {
		given = fileFlags{facts.KubeadmFlags, kubeletflags.FromEnv(content, kubeletflags.KubeadmArgs)}
	}
	r.warnOfFatalLabels(given)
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

func (r *renderer) warnOfFatalLabels(s fileFlags) {
	for _, f := range s.flags {
		if f.Name != kubeletflags.LabelsFlag {
			continue
		}
		for _, key := range slices.Sorted(maps.Keys(kubeletflags.Pairs(f.Value))) {
			if !label.KubeletMaySet(key) {
				r.report.Warnf("%s gives the kubelet the label %q, with which it does not start", s.file, key).Hintf("move it to the Machine's labels")
			}
		}
	}
}
