// Package kubeletapi knows what each kubelet release accepts: its config fields, their values and its flags.
package kubeletapi

import (
	"slices"

	"github.com/nodeagent/nodeagent/internal/model/facts"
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
	// DropInKeepsZeros means that a zero in a drop-in is taken as it is, where in config.yaml it means the default.
	DropInKeepsZeros Trait = "drop-in keeps zeros"
	// ImageInodesDefault means that imagefs.inodesFree has a hard threshold by default.
	ImageInodesDefault Trait = "default threshold for imagefs.inodesFree"
	// GatesDependOnGates means that a gate which is on while one that it builds on is off stops the kubelet.
	GatesDependOnGates Trait = "gates depend on gates"
)

// difference holds from the minor version since up to, but not including, until. 0 leaves an end open.
type difference struct {
	since, until int

	trait       Trait
	removedFlag string
	badValue    string // FIELD=VALUE, valid in the other releases
}

// differences is all that differs between the releases, apart from the tables of fields and gates.
var differences = []difference{
	{until: 30, trait: DropInDirIsAlpha},
	{until: 32, trait: DropInLosesResolvConf},
	{until: 32, trait: DropInKeepsZeros},
	{since: 30, trait: ImageInodesDefault},
	{since: 35, trait: GatesDependOnGates},

	{since: 30, removedFlag: "azure-container-registry-config"},
	{since: 31, removedFlag: "keep-terminated-pod-volumes"},
	{since: 31, removedFlag: "iptables-drop-bit"},
	{since: 31, removedFlag: "iptables-masquerade-bit"},
	{since: 34, removedFlag: "cloud-config"},
	{since: 34, removedFlag: "register-schedulable"},
	{since: 35, removedFlag: "pod-infra-container-image"},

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
