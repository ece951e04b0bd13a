package hardening

import (
	"maps"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/format/unitfile"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/paths"
	"github.com/nodeagent/nodeagent/internal/model/spec"
)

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
	switch {
	case !unitfile.CheckName(name, r):
	case name == desired.Auditd:
		r.Errorf("%s is not switched here", name).Hintf("it is masked unless auditd.enabled is true")
	case masked && (name == "systemd-sysext.service" || name == "ensure-sysext.service"):
		r.Errorf("the node does not work with %s masked: Flatcar's containerd is a system extension", name).Hintf(removeEntry)
	case masked && isEssential(name):
		r.Errorf("the node does not work with %s masked", name).Hintf(removeEntry)
	default:
		if loss := lossWithout(name); masked && loss != "" {
			r.Warnf("with %s masked, %s", name, loss).Hintf(removeEntry)
		}
		return true
	}
	return false
}

// lossWithout says what most nodes would miss while a unit is masked, or "".
func lossWithout(unit string) string {
	switch unit {
	case "systemd-modules-load.service":
		return "the image's kernel modules, such as br_netfilter, are not loaded at boot"
	case "systemd-sysctl.service":
		return "the image's sysctls, such as net.ipv4.ip_forward, are not set at boot"
	case "systemd-tmpfiles-setup.service", "systemd-tmpfiles-setup-dev.service":
		return "files and directories that the system makes at boot are missing"
	case "systemd-udev-trigger.service", "systemd-udevd-control.socket", "systemd-udevd-kernel.socket":
		return "disks and network interfaces may not be set up at boot"
	case "dbus-broker.service":
		return "an image that uses it has no D-Bus, through which the kubelet and containerd make cgroups"
	case "systemd-logind.service":
		return "the kubelet cannot delay a shutdown to stop its pods"
	case "network.target", "network-online.target", "systemd-networkd-wait-online.service":
		return "nothing waits for the network at boot, so a download or the join may fail"
	case "sockets.target":
		return "nothing pulls in the sockets by which services such as sshd are started"
	case "reboot.target", "poweroff.target", "shutdown.target":
		return "the node cannot shut down in order, so its pods are cut off"
	case "waagent.service":
		return "Azure's VM extensions do not run, and Azure may report that provisioning failed"
	case "chronyd.service":
		return "the clock drifts unless another daemon sets it, until certificates and tokens are refused"
	}
	return ""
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
