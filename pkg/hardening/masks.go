package hardening

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/format/charset"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/paths"
	"github.com/nodeagent/nodeagent/internal/model/spec"
)

const maxUnitName = 255

func renderMasks(configured map[string]bool, profile spec.Profile, out *desired.State, r diag.Report) {
	masks := map[string]bool{}
	if !profile.IsUpstream() {
		// Giant Swarm replaces nodes instead of updating them, and masks sshkeys.service on every cloud.
		masks = map[string]bool{"update-engine.service": true, "locksmithd.service": true, "sshkeys.service": true}
	}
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
	case name == desired.Auditd:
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
	case desired.Containerd, desired.Kubelet, paths.KubeadmUnit, paths.TeleportUnit, paths.TeleportInitUnit,
		desired.AuditRules, "dbus.service", "dbus.socket", "systemd-journald.service", "systemd-journald.socket",
		"systemd-udevd.service", "systemd-networkd.service", "systemd-resolved.service", "-.mount", "local-fs.target",
		"sysinit.target", "basic.target", "multi-user.target", "default.target":
		return true
	}
	return strings.HasPrefix(unit, "nodeagent.") || strings.HasPrefix(unit, "nodeagent-")
}
