package kubelet

import (
	"slices"

	"github.com/nodeagent/nodeagent/internal/format/kubeadm"
	"github.com/nodeagent/nodeagent/internal/format/kubeletapi"
	"github.com/nodeagent/nodeagent/internal/format/kubeletflags"
	"github.com/nodeagent/nodeagent/internal/format/nodefiles"
	"github.com/nodeagent/nodeagent/internal/model/facts"
)

// checkKubeadm warns of what kubeadm has given the kubelet, or is about to, against this config. It returns
// those flags.
func (r *renderer) checkKubeadm(settings kubeletapi.Object) fileFlags {
	if content, ok := r.in.Facts.File(facts.KubeadmFlags); ok {
		given := fileFlags{facts.KubeadmFlags, kubeletflags.FromEnv(content, kubeletflags.KubeadmArgs)}
		r.checkKubeadmFlags(given, settings)
		return given
	}
	config := kubeadm.ReadConfig(nodefiles.List(r.in.Facts.Files))
	given := fileFlags{config.Path, config.KubeletFlags}
	r.checkKubeadmFlags(given, settings)
	if r.in.Node.IsControlPlane() && r.in.Node.Taints != nil && config.DefaultTaints {
		r.report.Top().At("node", "taints").Warnf("%s lists no taints, so kubeadm adds its own control-plane taint", config.Path).
			Hintf("write the list to nodeRegistration.taints too, as nodeagent render capi does")
	}
	return given
}

func (r *renderer) checkKubeadmFlags(s fileFlags, settings kubeletapi.Object) {
	r.warnOfOverrides(s, settings)
	for _, f := range s.flags {
		if slices.Contains(r.release.RemovedFlags(), f.Name) {
			r.drop(f, s.file, "kubelet "+r.release.String()+" no longer has it")
		}
	}
}
