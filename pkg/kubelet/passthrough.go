package kubelet

import (
	"maps"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/format/kubeletapi"
	"github.com/nodeagent/nodeagent/internal/model/diag"
)

// managedKey returns the config key that stands for a KubeletConfiguration field, or "".
func managedKey(field string) string {
	switch field {
	case "maxPods", "kubeReserved", "systemReserved", "featureGates",
		"imageGCHighThresholdPercent", "imageGCLowThresholdPercent", "imageMinimumGCAge", "imageMaximumGCAge",
		"shutdownGracePeriod", "shutdownGracePeriodCriticalPods":
		return "kubelet." + field
	case "evictionHard", "evictionSoft", "evictionSoftGracePeriod", "evictionMinimumReclaim", "evictionMaxPodGracePeriod":
		key := strings.TrimPrefix(field, "eviction")
		return "kubelet.eviction." + strings.ToLower(key[:1]) + key[1:]
	case "registerWithTaints":
		return "node.taints"
	}
	return ""
}

// passThrough fills r.passed with the fields of kubelet.config that this kubelet accepts.
func (r *renderer) passThrough() {
	at := r.report.At("config")
	r.passed = kubeletapi.Object{}
	given := kubeletapi.Object(maps.Clone(r.cfg.Config))
	_, defaults := given.Zeros()
	given.Merge(defaults)
	checks := diag.NewReport()
	for _, name := range slices.Sorted(maps.Keys(given)) {
		switch key := managedKey(name); {
		case key != "":
			at.Key(name).Errorf("nodeagent manages %s", name).Hintf("use %s instead", key)
		case name == "apiVersion" || name == "kind":
			at.Key(name).Errorf("nodeagent writes the drop-in's %s", name).Hintf("remove it")
		default:
			r.passed[name] = given[name]
			r.release.Check(name, r.passed[name], checks)
		}
	}
	r.dropRefused(checks.Problems(), at)

	// Leaving one field out may leave another without its partner.
	for before := -1; before != len(r.passed); {
		before = len(r.passed)
		checks = diag.NewReport()
		r.release.CheckCombinations(r.passed, r.gates(), checks)
		r.dropRefused(checks.Problems(), at)
		if !r.in.Lenient {
			break
		}
	}
	r.checkAgainstBase()
	r.checkAssumptions(at)
	r.refuseUseless(at)
	r.warnOfHarm(at)
	r.warnOfMissingFiles(at)
	r.warnOfWeakening(at)
}

// dropRefused reports problems whose paths start at kubelet.config, and drops each field that has an error.
func (r *renderer) dropRefused(problems diag.Problems, config diag.Report) {
	for _, p := range problems {
		r.relay(p, config)
		if p.Severity != diag.Error {
			continue
		}
		field := p.Key
		if len(p.Path) > 0 {
			field = p.Path[0]
		}
		delete(r.passed, field)
	}
}

// checkAssumptions guards the fields on which the rest of the node depends.
func (r *renderer) checkAssumptions(at diag.Report) {
	const healthPort = kubeletapi.HealthPort
	differs := func(field string, usual ...string) bool {
		return r.passed[field] != nil && !slices.Contains(usual, r.passed.Text(field))
	}
	if differs("cgroupDriver", cgroupDriver) {
		at.At("cgroupDriver").Errorf("containerd uses the cgroup driver %s, and the kubelet must agree", cgroupDriver).Hintf("remove the field")
	}
	sockets := []string{"", "unix:///run/containerd/containerd.sock", "unix:///var/run/containerd/containerd.sock"}
	if differs("containerRuntimeEndpoint", sockets...) {
		at.At("containerRuntimeEndpoint").Errorf("this is not the socket of the containerd that nodeagent configures").Hintf("remove the field")
	}
	if differs("imageServiceEndpoint", append(sockets, "/run/containerd/containerd.sock")...) {
		at.At("imageServiceEndpoint").Warnf("this is not containerd's socket, and the kubelet exits unless an image service answers there").
			Hintf("remove the field, or start that service before the kubelet")
	}
	const health = "kubeadm and nodeagent check the kubelet's health at 127.0.0.1:%d"
	if r.passed["healthzPort"] != nil && r.passed.Int("healthzPort") != healthPort {
		at.At("healthzPort").Errorf(health, healthPort).Hintf("remove the field")
	}
	if differs("healthzBindAddress", "127.0.0.1", "0.0.0.0", "::") {
		at.At("healthzBindAddress").Errorf(health, healthPort).Hintf("remove the field, or use 0.0.0.0")
	}
}

func (r *renderer) warnOfWeakening(at diag.Report) {
	warn := func(when bool, field, effect, check string) {
		if when {
			at.At(strings.Split(field, ".")...).Warnf("this %s", effect).Hintf("the node will fail the CIS check %s", check)
		}
	}
	o := r.passed
	warn(o.Is("authentication.anonymous.enabled", true), "authentication.anonymous.enabled", "admits anonymous requests to the kubelet", "4.2.1")
	warn(o.Text("authorization.mode") == "AlwaysAllow", "authorization.mode", "lets every client of the kubelet run commands in pods", "4.2.2")
	warn(o.Int("readOnlyPort") != 0, "readOnlyPort", "shows the node's pods without authentication", "4.2.4")
	warn(o.Is("makeIPTablesUtilChains", false), "makeIPTablesUtilChains", "keeps the kubelet from setting up its iptables chains", "4.2.6")
	warn(o.Is("rotateCertificates", false), "rotateCertificates", "lets the kubelet's certificate expire", "4.2.10")
}
