package helmimport

import (
	"slices"
	"strconv"
	"strings"

	"github.com/nodeagent/nodeagent/internal/feature/proxy"
	"github.com/nodeagent/nodeagent/internal/format/envfile"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/redact"
	"github.com/nodeagent/nodeagent/internal/model/spec"
)

func (c *converter) proxy() {
	values := c.values.at("global.connectivity.proxy")
	http, https := c.from(values.at("httpProxy"), "proxy", "http"), c.from(values.at("httpsProxy"), "proxy", "https")
	noProxy := c.from(values.at("noProxy"), "proxy", "noProxy")
	provided := c.values.at(provider + ".connectivity.proxy.noProxy.value")
	providers := provided.texts()
	users := strings.Split(noProxy.text(), ",")
	switch enabled := values.at("enabled").enabled(); {
	case http.text()+https.text() == "":
		return
	case !enabled:
		values.lost("enabled is not true, so the chart sets no proxy either", "")
		return
	}
	section := &c.config.Proxy
	section.HTTP, section.HTTPS = proxyURL(http), proxyURL(https)

	cluster := c.config.Cluster
	chart := []string{"127.0.0.1", "localhost", "svc", "local"}
	if cluster.Name != "" && cluster.BaseDomain != "" {
		chart = append(chart, cluster.Name+"."+cluster.BaseDomain)
	}
	chart = slices.Concat(chart, cluster.ServiceCIDRs, cluster.PodCIDRs, bypassEntries(provided, providers), bypassEntries(noProxy, users))
	rendered, _ := envfile.Lookup(section.Env(cluster), "NO_PROXY")
	builtIn := strings.Split(rendered, ",")
	inChart := map[string]bool{}
	for _, entry := range chart {
		if !inChart[entry] && !slices.Contains(builtIn, entry) {
			section.NoProxy = append(section.NoProxy, entry)
		}
		inChart[entry] = true
	}
	c.comment("Loopback, the cluster's domains and networks, and Azure's platform addresses are added.", "proxy", "noProxy")
	if added := slices.DeleteFunc(builtIn, func(entry string) bool { return inChart[entry] }); len(added) > 0 {
		values.report(diag.Note, "", "NO_PROXY keeps the chart's entries and gains %s", strings.Join(added, ","))
	}
}

// proxyURL supplies the scheme that Go's programs assume.
func proxyURL(v value) spec.Secret {
	url := v.text()
	if url != "" && !strings.Contains(url, "://") {
		v.report(diag.Note, "", "the proxy has no scheme, so it gets http://")
		url = "http://" + url
	}
	return secret(url)
}

// bypassEntries leaves out what nodeagent would refuse, and lists it at v.
func bypassEntries(v value, entries []string) (kept []string) {
	var dropped []string
	for _, entry := range entries {
		switch entry = strings.TrimSpace(entry); {
		case entry == "":
		case proxy.IsBypass(entry):
			kept = append(kept, entry)
		case !redact.Plain(entry): // it may hold a password
			dropped = append(dropped, spec.Redacted)
		default:
			dropped = append(dropped, strconv.Quote(entry))
		}
	}
	if len(dropped) > 0 {
		v.lost("no host, domain, address or CIDR: "+strings.Join(dropped, ", "),
			"containerd and the kubelet match nothing with these; add what they mean to proxy.noProxy, such as 10.0.0.0/8")
	}
	return kept
}
