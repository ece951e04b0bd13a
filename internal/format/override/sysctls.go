package override

import (
	"cmp"
	"fmt"
	"path"
	"slices"

	"github.com/nodeagent/nodeagent/internal/format/charset"
	"github.com/nodeagent/nodeagent/internal/format/sysctlconf"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/fault"
	"github.com/nodeagent/nodeagent/internal/model/redact"
)

// One switch of the kernel has both of these names.
const (
	forwarding    = "net.ipv4.ip_forward"
	allForwarding = "net.ipv4.conf.all.forwarding"
)

// neededSysctls are left to the image or the kernel, but a node does not work without them.
func neededSysctls() []desired.Sysctl {
	return []desired.Sysctl{
		{Key: forwarding, Value: "1", Otherwise: "kubeadm's preflight checks fail, and pods are unreachable"},
		{Key: "net.bridge.bridge-nf-call-iptables", Value: "1", Otherwise: "pods on a bridge cannot reach Services"},
		{Key: "kernel.modules_disabled", Value: "0", Otherwise: "the network plugin cannot load its kernel modules"},
	}
}

// judgeSysctls finds the lines that undo a value whenever systemd-sysctl runs.
func (n *node) judgeSysctls([]desired.File) {
	all := sysctlconf.Load(n)
	wanted := slices.Clone(n.sysctls)
	for _, s := range neededSysctls() {
		if !slices.ContainsFunc(n.sysctls, func(ours desired.Sysctl) bool { return ours.Key == s.Key }) {
			wanted = append(wanted, s)
		}
	}
	for _, s := range wanted {
		theirs, ok := lastLine(all, s.Key)
		if !ok || n.owns(theirs.File) || theirs.Value == charset.Collapse(s.Value) || s.Floor && atLeast(theirs.Value, s.Value) {
			continue
		}
		then := fmt.Sprintf("run `sysctl -w %s='%s'`", s.Key, s.Value)
		if s.Key == "kernel.modules_disabled" {
			then = "reboot" // the kernel does not take it back
		}
		n.add(Override{
			Code: fault.SysctlOverridden, Severity: diag.Warning, Subject: s.Key, Expected: s.Value, Actual: redact.Value(s.Key, theirs.Value),
			Consequence: s.Otherwise, By: atLine(theirs.File, theirs.Line), Fix: n.fix(theirs.File, "Remove the line", then),
		})
	}
	n.remarkOnStrictFilters(all)
}

// lastLine returns the line that decides a key, by either of its names.
func lastLine(all sysctlconf.Config, key string) (sysctlconf.Setting, bool) {
	if key != forwarding && key != allForwarding {
		return all.Winner(key)
	}
	one, hasOne := all.Winner(forwarding)
	other, hasOther := all.Winner(allForwarding)
	if !hasOne || hasOther && cmp.Or(cmp.Compare(path.Base(other.File), path.Base(one.File)), other.Line-one.Line) > 0 {
		return other, hasOther
	}
	return one, true
}

// remarkOnStrictFilters names the files that give Cilium's interfaces strict reverse-path filtering.
func (n *node) remarkOnStrictFilters(all sysctlconf.Config) {
	warned := map[string]bool{}
	for _, device := range []string{"all", "default", "cilium_host", "lxc_health"} {
		theirs, ok := all.Winner("net.ipv4.conf." + device + ".rp_filter")
		if !ok || theirs.Value != "1" || n.owns(theirs.File) || warned[theirs.File] {
			continue
		}
		warned[theirs.File] = true
		n.remarks.Warnf("%s sets %s to 1, and strict reverse-path filtering drops Cilium's traffic", atLine(theirs.File, theirs.Line), theirs.Key).
			Hintf("if the cluster runs Cilium, set it to 0 in a file of /etc/sysctl.d that sorts later")
	}
}
