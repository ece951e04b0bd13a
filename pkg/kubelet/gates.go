package kubelet

import (
	"maps"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/format/charset"
	"github.com/nodeagent/nodeagent/internal/format/kubeletapi"
	"github.com/nodeagent/nodeagent/internal/format/kubeletflags"
	"github.com/nodeagent/nodeagent/internal/model/diag"
)

func (r *renderer) featureGates() {
	at := r.report.At("featureGates")
	var unchecked []string
	for _, name := range slices.Sorted(maps.Keys(r.cfg.FeatureGates)) {
		switch on := r.cfg.FeatureGates[name]; {
		case !charset.Only(name, "") || name[0] < 'A' || name[0] > 'Z':
			at.Key(name).Errorf("%q is not the name of a feature gate", name).Hintf("write it as Kubernetes does, such as NodeLogQuery")
		case !on && r.release.GateLocked(name):
			r.refuseOrOmit(at.At(name), "kubelet %s does not start with %s switched off", r.release, name).Hintf("remove the gate")
		default:
			r.dropIn.FeatureGates[name] = on
			if !r.release.KnowsGate(name) {
				unchecked = append(unchecked, name)
			}
		}
	}
	if len(unchecked) > 0 {
		at.Notef("these gates' names are not checked, and a kubelet exits on one that it lacks: %s", strings.Join(unchecked, ", ")).
			Hintf("compare them with the list in kubelet --help, also before an upgrade")
	}
	r.dependentGates(at)
	r.defaultingGates(at)
}

// dependentGates switches off the gates that build on graceful shutdown along with it.
func (r *renderer) dependentGates(at diag.Report) {
	gates := r.gates()
	if !r.release.Has(kubeletapi.GatesDependOnGates) || len(r.dropIn.FeatureGates) == 0 || r.release.GateOn(shutdownGate, gates) {
		return
	}
	for _, name := range []string{shutdownGate + "BasedOnPodPriority", "Windows" + shutdownGate} {
		if r.cfg.FeatureGates[name] {
			r.refuseOrOmit(at.At(name), "kubelet %s does not start with %s on and %s off", r.release, name, shutdownGate).Hintf("remove one of the two")
		}
		if r.release.GateOn(name, gates) {
			r.dropIn.FeatureGates[name] = false
		}
	}
}

// defaultingGates guards the gates that give a field a default. The kubelet fills it in when it loads
// kubeadm's config.yaml, and then refuses it if a drop-in switches the gate off.
func (r *renderer) defaultingGates(at diag.Report) {
	const format = "kubelet %s does not start when a drop-in switches %s off and %s leaves it on"
	const hint = "set it to true here, or switch it off in kubeadm's KubeletConfiguration as well"
	for _, name := range []string{"KubeletCrashLoopBackOffMax", "KubeletEnsureSecretPulledImages"} {
		switch {
		case !r.release.KnowsGate(name) && !r.release.Newer:
		case r.release.GateOn(name, r.gates()) || !r.release.GateOn(name, gatesOf(r.base)):
		case r.base == nil || r.release.Newer:
			at.At(name).Warnf(format, r.release, name, kubeletflags.MainConfig).Hintf(hint)
		default:
			r.refuseOrOmit(at.At(name), format, r.release, name, r.baseFiles).Hintf(hint)
			r.dropIn.FeatureGates[name] = true
		}
	}
}
