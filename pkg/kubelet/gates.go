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

// featureGates puts the configured gates that this kubelet accepts into the drop-in.
func (r *renderer) featureGates() {
	at := r.report.At("featureGates")
	for _, name := range slices.Sorted(maps.Keys(r.cfg.FeatureGates)) {
		if !charset.Only(name, "") {
			at.Key(name).Errorf("%q is not the name of a feature gate", name).Hintf("write it as Kubernetes does, such as NodeLogQuery")
			continue
		}
		r.dropIn.FeatureGates[name] = r.cfg.FeatureGates[name]
		checks := diag.NewReport()
		r.release.CheckGate(name, r.cfg.FeatureGates[name], checks)
		for _, p := range checks.Problems() {
			// Where the version is a guess, the nodes' kubelet may well be a later one.
			if r.in.Facts.Kubelet.Assumed && r.release.GateIsYetToCome(name) {
				p.Severity = diag.Warning
			}
			r.relay(p, at)
			if p.Severity == diag.Error {
				delete(r.dropIn.FeatureGates, name)
			}
		}
	}
	if len(r.dropIn.FeatureGates) > 0 {
		r.defaultingGates(at)
		r.dependentGates(at)
	}
}

// defaultingGates guards the gates that give a field a default. The kubelet fills it in when it loads
// kubeadm's config.yaml, and then refuses it if a drop-in switches the gate off.
func (r *renderer) defaultingGates(at diag.Report) {
	const format = "kubelet %s does not start when a drop-in switches %s off and %s leaves it on"
	const hint = "set it to true here, or switch it off in kubeadm's KubeletConfiguration as well"
	for _, name := range r.release.GatesThatFillFields() {
		switch {
		case r.release.GateOn(name, r.gates()) || !r.release.GateOn(name, gatesOf(r.base)):
		case r.base == nil || r.release.Newer:
			at.At(name).Warnf(format, r.release, name, kubeletflags.MainConfig).Hintf(hint)
		default:
			r.refuseOrOmit(at.At(name), format, r.release, name, r.baseFiles).Hintf(hint)
			r.dropIn.FeatureGates[name] = true
		}
	}
}

// dependentGates refuses each of our gates that leaves a gate on while one that it builds on is off.
func (r *renderer) dependentGates(at diag.Report) {
	// The gates that build on graceful shutdown mean nothing without it, so they go with it.
	for _, d := range r.unmetDependencies() {
		if d.Needs == shutdownGate && !r.cfg.FeatureGates[d.Gate] {
			r.dropIn.FeatureGates[d.Gate] = false
		}
	}
	// A joined node leaves the gate out, which may leave another without what it needs.
	reported := map[kubeletapi.Dependency]bool{}
	for {
		unmet := slices.DeleteFunc(r.unmetDependencies(), func(d kubeletapi.Dependency) bool { return reported[d] })
		if len(unmet) == 0 {
			return
		}
		culprit := r.gateToBlame(unmet[0])
		var on, off []string
		for _, d := range unmet {
			if r.gateToBlame(d) == culprit {
				on = append(on, d.Gate)
				off = append(off, d.Needs)
				reported[d] = !r.in.Lenient
			}
		}
		p := r.refuseOrOmit(at.At(culprit), "kubelet %s does not start with %s on and %s off", r.release, gateList(on), gateList(off))
		switch {
		case r.dropIn.FeatureGates[culprit]:
			p.Hintf("remove it, or switch %s on", gateList(off))
		case slices.ContainsFunc(on, r.release.GateLocked):
			p.Hintf("remove it")
		default:
			p.Hintf("remove it, or switch %s off", gateList(on))
		}
		if r.in.Lenient {
			delete(r.dropIn.FeatureGates, culprit)
		}
	}
}

// unmetDependencies leaves out those that kubeadm's gates cause alone: a flag may well meet them.
func (r *renderer) unmetDependencies() []kubeletapi.Dependency {
	theirs := r.release.UnmetDependencies(gatesOf(r.base))
	return slices.DeleteFunc(r.release.UnmetDependencies(r.gates()), func(d kubeletapi.Dependency) bool { return slices.Contains(theirs, d) })
}

// gateToBlame returns the one of our gates that has the most direct part in an unmet dependency.
func (r *renderer) gateToBlame(d kubeletapi.Dependency) string {
	ours := r.dropIn.FeatureGates
	has := func(name string) bool {
		_, ok := ours[name]
		return ok
	}
	switch {
	case has(d.Gate):
		return d.Gate
	case has(d.Needs):
		return d.Needs
	case has(kubeletapi.AllAlpha) && (ours[kubeletapi.AllAlpha] || !has(kubeletapi.AllBeta)):
		return kubeletapi.AllAlpha
	}
	return kubeletapi.AllBeta
}

func gateList(names []string) string {
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(names))), ", ")
}
