package containerd

import (
	"github.com/nodeagent/nodeagent/internal/format/containerdconf"
	"github.com/nodeagent/nodeagent/internal/model/diag"
)

// cdi returns the setting for a release that has one. CDI came with 1.7, and 2.4 has it always on.
func (c Config) cdi(rules rules, r diag.Report) []containerdconf.Value {
	if c.CDI == nil {
		return nil
	}
	keys, canSwitch := rules.release.Place([]string{"plugins", containerdconf.CRI, "enable_cdi"})
	switch {
	case !rules.version.AtLeast(1, 7) && *c.CDI:
		r.Warnf("containerd %s has no CDI, so no container gets such a device", rules.version).Hintf("use an image with containerd 1.7 or later")
	case canSwitch:
		return []containerdconf.Value{{Keys: keys, Value: *c.CDI}}
	case !*c.CDI:
		r.Warnf("containerd %s cannot switch CDI off", rules.version).Hintf("keep /etc/cdi and /var/run/cdi empty instead")
	}
	return nil
}
