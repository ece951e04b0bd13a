// Package kubeletapi knows what each kubelet release accepts: its config fields, their values, its flags and its
// feature gates.
//
// make kubelet-tables writes tables_gen.go. A row of any table holds from the minor version since up to, but not
// including, until. 0 leaves an end open.
package kubeletapi

import (
	"slices"

	"github.com/nodeagent/nodeagent/internal/model/facts"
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
)

type difference struct {
	since, until int
	trait        Trait
}

// differences says which releases have each trait.
var differences = []difference{
	{until: 30, trait: DropInDirIsAlpha},
	{until: 32, trait: DropInLosesResolvConf},
	{until: 32, trait: DropInKeepsZeros},
	{since: 30, trait: ImageInodesDefault},
}

// Release is the set of rules for one kubelet.
type Release struct {
	// Minor is the version whose rules apply.
	Minor int
	// Newer marks a kubelet beyond Newest.
	Newer bool

	// version is the kubelet's own.
	version facts.Version
}

// For returns the rules nearest to a version.
func For(v facts.Version) Release {
	switch {
	case v.AtLeast(1, Newest+1):
		return Release{Minor: Newest, Newer: true, version: v}
	case !v.AtLeast(1, Oldest):
		return Release{Minor: Oldest}
	}
	return Release{Minor: v.Minor, version: v}
}

func (r Release) String() string { return facts.Version{Major: 1, Minor: r.Minor}.String() }

func (r Release) within(since, until int) bool {
	return since <= r.Minor && (until == 0 || r.Minor < until)
}

// Has reports whether the release has a trait.
func (r Release) Has(t Trait) bool {
	return slices.ContainsFunc(differences, func(d difference) bool { return d.trait == t && r.within(d.since, d.until) })
}

// pauseImage is PauseVersion in kubeadm's constants.
type pauseImage struct {
	tag          string
	since, until int
}

// PauseTag returns the tag of the pause image that the release's kubeadm pulls.
func (r Release) PauseTag() string {
	return pauseImages[slices.IndexFunc(pauseImages, func(p pauseImage) bool { return r.within(p.since, p.until) })].tag
}
