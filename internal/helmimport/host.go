package helmimport

import (
	"cmp"

	"github.com/nodeagent/nodeagent/internal/model/diag"
)

func (c *converter) operatingSystem() {
	if auditd := c.values.at("global.components.auditd.enabled"); auditd.enabled() {
		c.config.Auditd.Enabled = true
		auditd.report(diag.Note, "auditd.watches: false leaves only the chart's execve rules",
			"changes to containerd's and the kubelet's files are audited too, and the log's size is bounded")
	}
	c.differs("hardening.sysctls", "net.ipv4.conf.all.rp_filter is no longer set to 1, because strict mode breaks Cilium", "")
}

func (c *converter) selinux() {
	// cluster-azure's schema refuses the first key, so the second hands it to the subchart directly.
	mode := c.values.at("global.components.selinux.mode")
	if direct := c.values.at("cluster.global.components.selinux.mode"); !mode.given() {
		mode = direct
	}
	c.config.Containerd.EnableSELinux = c.values.at(containerdKeys+".selinux.enabled").enabled() ||
		c.chart.labelsWhenEnforcing && mode.text() == "enforcing"
	switch mode.text() {
	case "", "permissive", "enforcing":
		c.config.Hardening.SELinux = cmp.Or(mode.text(), "permissive") // the chart always sets it
	default:
		mode.stays("hardening.selinux is permissive or enforcing, so the chart's /etc/selinux/config sets this mode")
	}
}
