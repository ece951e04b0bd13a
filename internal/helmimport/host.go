package helmimport

import (
	"cmp"
	"fmt"

	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/spec"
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

func (c *converter) teleport() {
	values := c.values.at(provider + ".teleport")
	values.skip("version") // the image has the binary
	address := c.from(values.at("proxyAddr"), "teleport", "proxyServer").text()
	token := values.at("initialJoinToken")
	c.config.Teleport.JoinToken = secret(c.from(token, "teleport", "joinToken").text())
	if !values.at("enabled").enabled() || address == "" {
		c.config.Teleport.JoinToken = spec.Secret{}
		return
	}
	c.config.Teleport.ProxyServer = address
	// Teleport's roles match labels as they are spelled.
	if domain := c.values.at("global.connectivity.baseDomain").text(); domain != c.config.Cluster.BaseDomain {
		c.config.Teleport.Labels = map[string]string{"baseDomain": domain}
	}
	if !c.config.Teleport.JoinToken.IsZero() {
		token.report(diag.Note, "to use the rotated token instead, set teleport.joinToken to a file that the Secret fills",
			"new nodes keep joining with this token; the chart replaces it with the one in the Secret %s", c.tokenSecret())
		return
	}
	c.config.Teleport.JoinToken = spec.Secret{File: secretsDir + teleportToken}
	c.usesChartToken = true
	c.comment("Deliver this file from the key joinToken of the Secret "+c.tokenSecret()+".", "teleport", "joinToken")
	c.differs("teleport.joinToken",
		fmt.Sprintf("the token is not in the values, and is expected in %s; without it the node joins, but Teleport does not", secretsDir+teleportToken),
		fmt.Sprintf("inject takes it from the chart's Secret %s with --secret-from", c.tokenSecret()))
}
