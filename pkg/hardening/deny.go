package hardening

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/format/modprobeconf"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/paths"
)

// blacklist stops a load by alias, and install one by name. modprobe passes over the install command of a module
// with a softdep, as cifs has; the empty softdep comes first, and so replaces the module's own.
const denial = "blacklist %[1]s\ninstall %[1]s /bin/false\nsoftdep %[1]s pre:\n"

func (c Config) renderDenied(f facts.Facts, out *desired.State, r diag.Report) {
	var denied []string
	for i, name := range c.DenyModules {
		at := r.Index(i)
		if !checkModuleName(name, at) {
			continue
		}
		id := modprobeconf.Canonical(name)
		isFlatcar := strings.Contains(strings.ToLower(f.OS), "flatcar")
		switch use, essential := useOfModule(id, isFlatcar); {
		case slices.ContainsFunc(c.KernelModules, func(loaded string) bool { return modprobeconf.Canonical(loaded) == id }):
			at.Errorf("%s is in kernelModules too", name).Hintf("remove it from one of the lists")
		case slices.ContainsFunc(out.Disks, func(d desired.Disk) bool { return d.Filesystem == id }):
			at.Errorf("the node does not work without %s: a data disk has that filesystem", name).Hintf(removeEntry)
		case essential:
			at.Errorf("the node does not work without %s: %s", name, use).Hintf(removeEntry)
		case use != "":
			at.Warnf("the node may not work without %s: %s", name, use).Hintf("%s, unless you know that this pool does without", removeEntry)
		}
		if !slices.Contains(denied, id) {
			denied = append(denied, id)
		}
	}
	if len(denied) == 0 {
		return
	}
	content := []byte(desired.Header)
	for _, id := range denied {
		content = fmt.Appendf(content, denial, id)
	}
	// It is delivered, so that udev loads none of them on the first boot before nodeagent runs.
	out.Files = append(out.Files, desired.File{Path: paths.DeniedModules, Mode: 0o644, Content: content, Deliver: true})
}

// useOfModule says what needs a module, and whether no node does without. It is empty for most.
func useOfModule(id string, isFlatcar bool) (use string, essential bool) {
	switch id {
	case "overlay":
		return "containerd keeps images and containers on it", true
	case "br_netfilter", "bridge", "llc", "stp":
		return "Kubernetes' images load br_netfilter, which kubeadm checks for and which depends on bridge, llc and stp", true
	case "nf_conntrack":
		return "the kubelet's firewall rules and Services track connections with it", true
	case "veth":
		return "each pod's network interface is one", true
	case "hv_vmbus", "hv_netvsc", "hv_storvsc":
		return "an Azure VM reaches its network and disks through it", true
	case "squashfs", "loop":
		return "Flatcar mounts its system extensions with it, containerd among them", isFlatcar
	case "nf_tables", "ip_tables", "x_tables", "nf_nat":
		return "the kubelet and kube-proxy write firewall rules with it", false
	case "vxlan":
		return "most network plugins carry pods' traffic in it", false
	case "udf":
		return "Azure hands a new VM its settings on a disc of that format", false
	case "nvme", "nvme_core":
		return "newer sizes of VM have their disks on it", false
	}
	return "", false
}
