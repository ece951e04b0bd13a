package hardening

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/charset"
	"github.com/nodeagent/nodeagent/internal/desired"
	"github.com/nodeagent/nodeagent/internal/diag"
	"github.com/nodeagent/nodeagent/internal/feature"
)

const maxUnitName = 255

// defaultMasks are Giant Swarm's, whose nodes are replaced, not updated in place, and reached through Teleport.
func defaultMasks() map[string]bool {
	return map[string]bool{"update-engine.service": true, "locksmithd.service": true, "sshkeys.service": true}
}

// DropDefaultMasks takes the masks that the config does not name out of what Render added, under the profile
// upstream. Listing those units as not masked would lift the image's own masks.
func (c Config) DropDefaultMasks(in feature.Input, out *desired.State) {
	if !in.Profile.IsUpstream() {
		return
	}
	out.Units = slices.DeleteFunc(out.Units, func(u desired.Unit) bool {
		_, configured := c.MaskUnits[u.Name]
		return defaultMasks()[u.Name] && !configured
	})
}

func renderMasks(configured map[string]bool, out *desired.State, r diag.Report) {
	masks := defaultMasks()
	maps.Copy(masks, configured)
	for _, name := range slices.Sorted(maps.Keys(masks)) {
		if checkMask(name, masks[name], r.Key(name)) {
			// A mask is delivered, so that the unit does not run even once before nodeagent does.
			out.Units = append(out.Units, desired.Unit{Name: name, Masked: masks[name], Deliver: masks[name]})
		}
	}
}

func checkMask(name string, masked bool, r diag.Report) bool {
	types := []string{".service", ".socket", ".timer", ".path", ".target", ".mount", ".automount", ".swap"}
	switch {
	case !charset.Only(name, `:_.@\-`) || len(name) > maxUnitName || strings.Count(name, "@") > 1 || name[0] == '.' || name[0] == '@':
		r.Errorf("%q is not a unit's name", name).Hintf("write it like docker.service")
	case !slices.Contains(types, path.Ext(name)):
		r.Errorf("%q lacks a unit type", name).Hintf("did you mean %q?", name+".service")
	case name == auditdUnit:
		r.Errorf("%s is not switched here", name).Hintf("it is masked unless auditd.enabled is true")
	case masked && isEssential(name):
		r.Errorf("the node does not work with %s masked", name).Hintf("remove this entry")
	default:
		return true
	}
	return false
}

func isEssential(unit string) bool {
	switch unit {
	case desired.Containerd, desired.Kubelet, "kubeadm.service", "teleport.service", "teleport-init.service",
		"audit-rules.service", "dbus.service", "dbus.socket", "systemd-journald.service", "systemd-journald.socket",
		"systemd-udevd.service", "systemd-networkd.service", "systemd-resolved.service", "-.mount", "local-fs.target",
		"sysinit.target", "basic.target", "multi-user.target", "default.target":
		return true
	}
	return strings.HasPrefix(unit, "nodeagent.") || strings.HasPrefix(unit, "nodeagent-")
}
