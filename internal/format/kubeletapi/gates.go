package kubeletapi

import "slices"

// gate gives the minor version in which each stage of a feature gate begins, or 0 for one not reached. A
// stage that began before Oldest has Oldest.
type gate struct {
	name                    string
	alpha, beta, on, locked int
}

// knownGates are only those on which some field depends. A kubelet has well over a hundred.
var knownGates = []gate{
	{"CPUManagerPolicyAlphaOptions", 29, 0, 0, 0},
	{"CPUManagerPolicyBetaOptions", 29, 29, 29, 0},
	{"CustomCPUCFSQuotaPeriod", 29, 0, 0, 0},
	{"GracefulNodeShutdown", 29, 29, 29, 0},
	{"GracefulNodeShutdownBasedOnPodPriority", 29, 29, 29, 0},
	{"ImageMaximumGCAge", 29, 30, 30, 35},
	{"KubeletCrashLoopBackOffMax", 32, 35, 35, 0},
	{"KubeletEnsureSecretPulledImages", 33, 35, 35, 0},
	{"KubeletTracing", 29, 29, 29, 34},
	{"LoggingAlphaOptions", 29, 0, 0, 0},
	{"LoggingBetaOptions", 29, 29, 29, 0},
	{"NodeLogQuery", 29, 30, 0, 0},
	{"NodeSwap", 29, 29, 30, 34},
	{"RotateKubeletServerCertificate", 29, 29, 29, 0},
	{"TopologyManagerPolicyAlphaOptions", 29, 0, 0, 0},
	{"TopologyManagerPolicyBetaOptions", 29, 29, 29, 0},
	{"WindowsGracefulNodeShutdown", 32, 34, 34, 0},
}

func findGate(name string) gate {
	if i := slices.IndexFunc(knownGates, func(g gate) bool { return g.name == name }); i >= 0 {
		return knownGates[i]
	}
	return gate{}
}

func (r Release) reached(minor int) bool { return minor != 0 && minor <= r.Minor }

// KnowsGate reports whether the kubelet surely has a gate. Most real gates are not known.
func (r Release) KnowsGate(name string) bool {
	return name == "AllAlpha" || name == "AllBeta" || !r.Newer && r.reached(findGate(name).alpha)
}

// GateOn reports whether a gate on which some field depends is on, given the configured gates.
func (r Release) GateOn(name string, gates map[string]bool) bool {
	if on, ok := gates[name]; ok {
		return on
	}
	g, group := findGate(name), "AllAlpha"
	if r.reached(g.beta) {
		group = "AllBeta"
	}
	if on, ok := gates[group]; ok && !r.reached(g.locked) {
		return on
	}
	return r.reached(g.on)
}

// GateLocked reports whether a gate on which some field depends can no longer be switched off.
func (r Release) GateLocked(name string) bool { return r.reached(findGate(name).locked) }
