package helmimport

import (
	"fmt"

	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/spec"
)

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

// tokenSecret is filled by Giant Swarm's Teleport operator.
func (c *converter) tokenSecret() string { return c.clusterName() + "-teleport-join-token" }
