package helmimport

import (
	"cmp"
	"strings"

	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/spec"
)

func (c *converter) cluster() {
	global := c.values.at("global")
	name := global.at("metadata.name")
	domain := global.at("connectivity.baseDomain")
	network := global.at("connectivity.network")
	mode := network.at("mode")
	c.config.Cluster = spec.Cluster{
		Name:              c.from(name, "cluster", "name").text(),
		ManagementCluster: c.from(global.at("managementCluster"), "cluster", "managementCluster").text(),
		BaseDomain:        strings.ToLower(strings.TrimSuffix(c.from(domain, "cluster", "baseDomain").text(), ".")),
		Private:           c.from(mode, "cluster", "private").text() == "private",
		PodCIDRs:          c.from(network.at("pods.cidrBlocks"), "cluster", "podCIDRs").texts(),
		ServiceCIDRs:      c.from(network.at("services.cidrBlocks"), "cluster", "serviceCIDRs").texts(),
	}
	if cidr := c.from(network.at("hostCidr"), "cluster", "nodeCIDRs").text(); cidr != "" {
		c.config.Cluster.NodeCIDRs = []string{cidr}
	}
	if mode.node.IsScalar() && mode.text() != "private" && mode.text() != "public" {
		mode.report(diag.Error, "use private or public", "%q is not a network mode", mode.text())
	}

	const otherLayer = "the platform may add it from another ConfigMap; give that file too, or edit the result"
	if c.config.Cluster.Name == "" {
		name.report(diag.Warning, otherLayer, "not set, so the config lacks the cluster's name; inject takes it from the manifests")
	}
	if c.config.Cluster.ManagementCluster == "" {
		global.at("managementCluster").report(diag.Warning, otherLayer, "not set, so the management cluster's registry cache and Teleport's labels ins and mc are left out")
	}
	if !domain.given() && c.config.Cluster.BaseDomain != "" {
		domain.report(diag.Warning, otherLayer, "not set, so the chart's default %s is used", c.config.Cluster.BaseDomain)
	}
}

func (c *converter) clusterName() string { return cmp.Or(c.config.Cluster.Name, "CLUSTER") }
