package helmimport

import (
	"cmp"
	"fmt"

	"github.com/nodeagent/nodeagent/internal/diag"
	"github.com/nodeagent/nodeagent/internal/spec"
)

func (c *converter) operatingSystem() {
	if auditd := c.values.at("global.components.auditd.enabled"); auditd.enabled() {
		c.config.Auditd.Enabled = true
		auditd.report(diag.Note, "auditd.watches: false leaves only the chart's execve rules",
			"changes to containerd's and the kubelet's files are audited too, and the log's size is bounded")
	}
	c.differs("hardening.sysctls", "net.ipv4.conf.all.rp_filter is no longer set to 1, because strict mode breaks Cilium", "")
	switch mode := c.values.at("global.components.selinux.mode"); mode.text() {
	case "", "permissive":
	case "enforcing":
		c.config.Hardening.SELinux = mode.text()
	default:
		mode.lost("SELinux stays as the image has it", "hardening.selinux is permissive or enforcing")
	}
}

func (c *converter) teleport() {
	values := c.values.at("cluster.providerIntegration.teleport")
	values.skip("version") // the image has the binary
	address, token := c.from(values.at("proxyAddr"), "teleport", "proxyServer").text(), values.at("initialJoinToken")
	c.config.Teleport.JoinToken = secret(c.from(token, "teleport", "joinToken").text())
	if !values.at("enabled").enabled() || address == "" {
		c.config.Teleport.JoinToken = spec.Secret{}
		return
	}
	c.config.Teleport.ProxyServer = address
	if !c.config.Teleport.JoinToken.IsZero() {
		token.report(diag.Note, "to use the rotated token instead, set teleport.joinToken to a file that the Secret fills",
			"new nodes keep joining with this token; the chart replaces it with the one in the Secret %s", c.tokenSecret())
		return
	}
	c.config.Teleport.JoinToken = spec.Secret{File: secretsDir + teleportToken}
	c.comment("Deliver this file from the key joinToken of the Secret "+c.tokenSecret()+".", "teleport", "joinToken")
	c.differs("teleport.joinToken",
		fmt.Sprintf("the token is not in the values, and is expected in %s; without it the node joins, but Teleport does not", secretsDir+teleportToken),
		fmt.Sprintf("to use the chart's Secret: nodeagent render capi --secret-from %s=%s/joinToken", secretsDir+teleportToken, c.tokenSecret()))
}

func (c *converter) tokenSecret() string {
	return cmp.Or(c.config.Cluster.Name, "CLUSTER") + "-teleport-join-token"
}
