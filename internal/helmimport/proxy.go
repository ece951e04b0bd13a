package helmimport

import (
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/diag"
	"github.com/nodeagent/nodeagent/internal/spec"
)

func (c *converter) proxy() {
	values := c.values.at("global.connectivity.proxy")
	http, https := c.from(values.at("httpProxy"), "proxy", "http").text(), c.from(values.at("httpsProxy"), "proxy", "https").text()
	noProxy := c.from(values.at("noProxy"), "proxy", "noProxy")
	listed := append(c.values.at("cluster.providerIntegration.connectivity.proxy.noProxy.value").texts(), strings.Split(noProxy.text(), ",")...)
	switch enabled := values.at("enabled").enabled(); {
	case http == "" && https == "":
		return
	case !enabled:
		values.lost("enabled is not true, so the chart sets no proxy either", "")
		return
	}
	proxy := &c.config.Proxy
	proxy.HTTP, proxy.HTTPS = secret(http), secret(https)

	cluster := c.config.Cluster
	chart := []string{"127.0.0.1", "localhost", "svc", "local"}
	if cluster.Name != "" && cluster.BaseDomain != "" {
		chart = append(chart, cluster.Name+"."+cluster.BaseDomain)
	}
	chart = slices.Concat(chart, cluster.ServiceCIDRs, cluster.PodCIDRs, listed)
	builtIn, inChart := c.bypassed(), map[string]bool{"": true}
	for _, entry := range chart {
		if entry = strings.TrimSpace(entry); !inChart[entry] && !slices.Contains(builtIn, entry) {
			proxy.NoProxy = append(proxy.NoProxy, entry)
		}
		inChart[entry] = true
	}
	c.comment("Loopback, the cluster's domains and networks, and Azure's platform addresses are added.", "proxy", "noProxy")
	if added := slices.DeleteFunc(builtIn, func(entry string) bool { return inChart[entry] }); len(added) > 0 {
		values.report(diag.Note, "", "NO_PROXY keeps the chart's entries and gains %s", strings.Join(added, ","))
	}
}

// bypassed returns NO_PROXY as the config so far would render it.
func (c *converter) bypassed() []string {
	for _, v := range c.config.Proxy.Env(c.config.Cluster) {
		if v.Name == "NO_PROXY" {
			return strings.Split(v.Value, ",")
		}
	}
	return nil
}

func secret(text string) spec.Secret {
	if text == "" {
		return spec.Secret{}
	}
	return spec.NewSecret(text)
}
