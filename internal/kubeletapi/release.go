// Package kubeletapi knows what each kubelet release accepts: its config fields, their values and its flags.
package kubeletapi

import (
	"slices"

	"github.com/nodeagent/nodeagent/internal/facts"
)

// The minor versions of Kubernetes 1 whose rules are known.
const (
	Oldest = 29
	Newest = 35
)

// Trait is something that only some releases have.
type Trait string

// The traits that rendering asks about.
const (
	// DropInDirIsAlpha means that --config-dir works only with KUBELET_CONFIG_DROPIN_DIR_ALPHA set.
	DropInDirIsAlpha Trait = "drop-in directory is alpha"
	// DropInLosesResolvConf means that resolvConf in a drop-in is silently ignored.
	DropInLosesResolvConf Trait = "drop-in loses resolvConf"
	// ImageInodesDefault means that imagefs.inodesFree has a hard threshold by default.
	ImageInodesDefault Trait = "default threshold for imagefs.inodesFree"
)

// difference holds from the minor version since up to, but not including, until. 0 leaves an end open.
type difference struct {
	since, until int

	trait       Trait
	removedFlag string
	gateOff     string // off unless switched on
	gateLocked  string // on, and fatal to switch off
	badValue    string // FIELD=VALUE, valid in the other releases
}

// differences is all that differs between the releases, apart from the generated table of fields.
var differences = []difference{
	{until: 30, trait: DropInDirIsAlpha},
	{until: 32, trait: DropInLosesResolvConf},
	{since: 30, trait: ImageInodesDefault},

	{since: 31, removedFlag: "keep-terminated-pod-volumes"},
	{since: 31, removedFlag: "iptables-drop-bit"},
	{since: 31, removedFlag: "iptables-masquerade-bit"},
	{since: 34, removedFlag: "cloud-config"},
	{since: 34, removedFlag: "register-schedulable"},
	{since: 35, removedFlag: "pod-infra-container-image"},

	{until: 30, gateOff: "ImageMaximumGCAge"},
	{since: 35, gateLocked: "ImageMaximumGCAge"},
	{until: 30, gateOff: "NodeSwap"},
	{since: 34, gateLocked: "NodeSwap"},
	{until: 35, gateOff: "KubeletCrashLoopBackOffMax"},
	{until: 35, gateOff: "KubeletEnsureSecretPulledImages"},
	{gateOff: "CustomCPUCFSQuotaPeriod"},
	{gateOff: "NodeLogQuery"},

	{until: 30, badValue: "memorySwap.swapBehavior=NoSwap"},
	{since: 30, badValue: "memorySwap.swapBehavior=UnlimitedSwap"},
	{until: 32, badValue: "enforceNodeAllocatable.*=kube-reserved-compressible"},
	{until: 32, badValue: "enforceNodeAllocatable.*=system-reserved-compressible"},
}

// Release is the set of rules for one kubelet.
type Release struct {
	// Minor is the version whose rules apply.
	Minor int
	// Newer marks a kubelet beyond Newest.
	Newer bool
}

// For returns the rules nearest to a version.
func For(v facts.Version) Release {
	switch {
	case v.AtLeast(1, Newest+1):
		return Release{Minor: Newest, Newer: true}
	case !v.AtLeast(1, Oldest):
		return Release{Minor: Oldest}
	}
	return Release{Minor: v.Minor}
}

func (r Release) String() string { return facts.Version{Major: 1, Minor: r.Minor}.String() }

func (r Release) within(since, until int) bool {
	return since <= r.Minor && (until == 0 || r.Minor < until)
}

func (r Release) has(want difference) bool {
	return slices.ContainsFunc(differences, func(d difference) bool {
		want.since, want.until = d.since, d.until
		return d == want && r.within(d.since, d.until)
	})
}

// Has reports whether the release has a trait.
func (r Release) Has(t Trait) bool { return r.has(difference{trait: t}) }

// RemovedFlags lists the flags that an older supported kubelet takes, and that stop this one.
func (r Release) RemovedFlags() []string {
	var names []string
	for _, d := range differences {
		if d.removedFlag != "" && r.within(d.since, d.until) {
			names = append(names, d.removedFlag)
		}
	}
	return names
}

// GateOn reports whether a gate on which some field depends is on, given the configured gates.
func (r Release) GateOn(name string, gates map[string]bool) bool {
	if on, ok := gates[name]; ok {
		return on
	}
	return gates["AllAlpha"] || !r.has(difference{gateOff: name})
}

// GateLocked reports whether a gate on which some field depends can no longer be switched off.
func (r Release) GateLocked(name string) bool { return r.has(difference{gateLocked: name}) }
