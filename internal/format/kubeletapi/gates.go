package kubeletapi

import (
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/model/diag"
)

// The two gates that set every other gate of their stage that is not named itself.
const (
	AllAlpha = "AllAlpha"
	AllBeta  = "AllBeta"
)

type property uint8

const (
	stageAlpha property = 1 << iota
	stageBeta
	stageGA
	stageDeprecated
	defaultOn
	locked // to its default
)

// gate is a feature gate in the releases in which it is unchanged. A gate's rows are in the order of time.
type gate struct {
	name       string
	properties property
	// patch is set if a patch release added the gate. It is the first that is known to have it.
	patch int
	// needs lists the gates that must be on while this one is, separated by spaces.
	needs        string
	since, until int
}

func (g gate) is(p property) bool { return g.properties&p != 0 }

// findGate returns the gate as this release has it. Failing that, it returns the gate's last row if it was
// removed, its first if it is yet to come, or the zero value.
func (r Release) findGate(name string) (g gate, present bool) {
	i, found := slices.BinarySearchFunc(gates, name, func(g gate, name string) int { return strings.Compare(g.name, name) })
	if !found {
		return gate{}, false
	}
	for i+1 < len(gates) && gates[i+1].name == name && gates[i+1].since <= r.Minor {
		i++
	}
	return gates[i], r.within(gates[i].since, gates[i].until)
}

// Gates lists every feature gate of this kubelet.
func (r Release) Gates() []string {
	names := []string{AllAlpha, AllBeta}
	for _, g := range gates {
		if r.within(g.since, g.until) {
			names = append(names, g.name)
		}
	}
	return names
}

// CheckGate reports a gate that this kubelet lacks, or does not let be set that way. The report points at the
// map of gates.
func (r Release) CheckGate(name string, on bool, report diag.Report) {
	g, present := r.findGate(name)
	switch at := report.Key(name); {
	case name == AllAlpha || name == AllBeta:
	case g.name == "" && r.Newer:
		at.Warnf("%q is not a feature gate in kubelet %s, so it is passed on unchecked", name, r).Suggest(name, r.Gates())
	case g.name == "":
		p := at.Errorf("%q is not a feature gate of kubelet %s", name, r)
		p.Suggest(name, r.Gates())
		// The tables do not know the gates that went earlier, and the nearest name is then another feature's.
		p.Hintf("remove it if only kubelets before 1.%d had it; otherwise, %s", Oldest, p.Hint)
	case !present && r.Minor < g.since:
		at.Errorf("kubelet %s has no feature gate %s", r, name).
			Hintf("it needs kubelet 1.%d; remove it, or state the nodes' version with --kubelet-version", g.since)
	case !present:
		at.Errorf("kubelet 1.%d removed the feature gate %s", g.until, name).Hintf("remove it")
	case g.is(locked) && on != g.is(defaultOn):
		state := "off"
		if on {
			state = "on"
		}
		report.At(name).Errorf("kubelet %s does not start with %s switched %s", r, name, state).Hintf("remove the gate")
	case r.GateIsYetToCome(name):
		at.Errorf("the feature gate %s came with a patch release, and is known only from kubelet %s.%d", name, r, g.patch).
			Hintf("remove it, or state the nodes' full version with --kubelet-version")
	case r.Newer && g.is(stageGA|stageDeprecated):
		at.Warnf("%s is on its way out in kubelet %s, and a kubelet that has removed it does not start", name, r).
			Hintf("remove the gate, unless this kubelet still has it")
	}
}

// GateIsYetToCome reports whether only later kubelets are known to have a gate.
func (r Release) GateIsYetToCome(name string) bool {
	g, present := r.findGate(name)
	return r.Minor < g.since || present && !r.Newer && r.version.Patch < g.patch
}

// GateOn reports whether a gate is on, given the configured ones. A removed gate stays as it last was.
func (r Release) GateOn(name string, configured map[string]bool) bool {
	g, present := r.findGate(name)
	if !present {
		return r.Minor >= g.since && g.is(defaultOn)
	}
	if on, ok := configured[name]; ok {
		return on
	}
	if on, ok := configured[AllAlpha]; ok && g.is(stageAlpha) {
		return on
	}
	if on, ok := configured[AllBeta]; ok && g.is(stageBeta) {
		return on
	}
	return g.is(defaultOn)
}

// GateLocked reports whether a gate can no longer be switched, because it is locked or removed.
func (r Release) GateLocked(name string) bool {
	g, present := r.findGate(name)
	return g.name != "" && r.Minor >= g.since && (g.is(locked) || !present)
}

// GatesThatFillFields lists the gates that give some field a default, which the kubelet refuses without them.
func (r Release) GatesThatFillFields() []string {
	return slices.DeleteFunc([]string{"KubeletCrashLoopBackOffMax", "KubeletEnsureSecretPulledImages"}, func(name string) bool {
		_, present := r.findGate(name)
		return !present
	})
}

// Dependency says that one gate may be on only while another is.
type Dependency struct{ Gate, Needs string }

// UnmetDependencies returns the direct and indirect dependencies that stop a kubelet with these gates configured.
func (r Release) UnmetDependencies(configured map[string]bool) []Dependency {
	var unmet []Dependency
	for _, g := range gates {
		if g.needs == "" || !r.within(g.since, g.until) || !r.GateOn(g.name, configured) {
			continue
		}
		for _, needed := range r.neededBy(g.name) {
			if !r.GateOn(needed, configured) {
				unmet = append(unmet, Dependency{g.name, needed})
			}
		}
	}
	return unmet
}

// neededBy ends, because Kubernetes refuses a cycle among its gates.
func (r Release) neededBy(name string) []string {
	g, _ := r.findGate(name)
	var all []string
	for needed := range strings.FieldsSeq(g.needs) {
		all = append(append(all, needed), r.neededBy(needed)...)
	}
	slices.Sort(all)
	return slices.Compact(all)
}
