package containerd

import (
	"github.com/nodeagent/nodeagent/internal/format/containerdconf"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/facts"
)

// rules are what differs between containerd's releases.
type rules struct {
	// configVersion 3 splits the CRI plugin's table in two. Releases that have version 4 still read 3.
	configVersion int
	// plainHeaders is set where the TOML parser ends a table's header at a bracket, even a quoted one, so that
	// an IPv6 literal has to be a key outside of headers.
	plainHeaders bool
	// referrers is a capability that an endpoint has by default from 2.2 on. An older release ignores a
	// hosts.toml that names it.
	referrers bool
	// dialTimeout is a key of hosts.toml from 2.1 on, and in 2.0.7.
	dialTimeout bool
	// headersForTokens is set from 2.1 on, where an endpoint's headers also go to its token service.
	headersForTokens bool

	version facts.Version
	release containerdconf.Release
}

var newestKnown = facts.Version{Major: 2, Minor: 4}

func rulesFor(v facts.Version) rules {
	if !v.AtLeast(2, 0) {
		return rules{configVersion: 2, plainHeaders: true, version: v, release: containerdconf.For(v)}
	}
	return rules{
		configVersion:    3,
		referrers:        v.AtLeast(2, 2),
		dialTimeout:      v.AtLeast(2, 1) || v.Patch >= 7,
		headersForTokens: v.AtLeast(2, 1),
		version:          v,
		release:          containerdconf.For(v),
	}
}

func isNewerThanKnown(v facts.Version) bool { return v.AtLeast(newestKnown.Major, newestKnown.Minor+1) }

func checkVersion(v facts.Version, hasCredentials bool, r diag.Report) {
	switch {
	case !v.AtLeast(1, 6):
		r.Errorf("containerd %s is too old: it lacks the CRI version that the kubelet speaks", v).
			Hintf("use an image with containerd 1.7 or later")
	case !v.AtLeast(1, 7):
		r.Warnf("containerd %s is older than any that nodeagent is tested with; it gets the config for 1.7", v).
			Hintf("use an image with containerd 1.7 or later")
	case isNewerThanKnown(v):
		p := r.Warnf("containerd %s is newer than any that nodeagent knows; it gets the config for %s", v, newestKnown)
		if hasCredentials {
			p.Hintf("pull a private image on one node first: containerd plans to drop credentials from config.toml")
		} else {
			p.Hintf("try one node first, or upgrade nodeagent")
		}
	}
}

// checkPairing follows the table "Kubernetes Support" in containerd 2.4's RELEASES.md, by minor release.
// A kubelet that is newer than the table needs at least what its last row does.
func checkPairing(f facts.Facts, r diag.Report) {
	kubelet, v := f.Kubelet.Version, f.Containerd.Version
	var recommended string
	switch {
	case f.Containerd.Assumed || v == facts.Version{}:
		return
	case kubelet.AtLeast(1, 37) && !v.AtLeast(2, 3):
		recommended = "2.3"
	case kubelet.AtLeast(1, 36) && !v.AtLeast(2, 2):
		recommended = "2.2"
	case kubelet.AtLeast(1, 35) && v.AtLeast(2, 0) && !v.AtLeast(2, 1):
		recommended = "2.1"
	default:
		return
	}
	r.Warnf("containerd's support table does not list containerd %s for kubelet %s", v, kubelet).
		Hintf("use an image with containerd %s or later", recommended)
}
