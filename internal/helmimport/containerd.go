package helmimport

import (
	"slices"
	"strconv"
	"strings"

	"github.com/nodeagent/nodeagent/internal/diag"
	"github.com/nodeagent/nodeagent/internal/spec"
	"github.com/nodeagent/nodeagent/pkg/containerd"
)

// cache is a mirror that the chart puts before the listed endpoints of some registries.
type cache struct {
	values value
	// endpoint is empty when the cache is off.
	endpoint   string
	registries []string
}

func (c *converter) containerd() {
	values := c.values.at("global.components.containerd")
	caches := c.caches(values)
	registries := map[string]containerd.Registry{}
	for _, registry := range values.at("containerRegistries").entries() {
		name := registry.key()
		if name == "*" {
			name = "_default"
		}
		if mirrors := c.mirrors(name, registry, caches); len(mirrors) > 0 {
			registries[name] = containerd.Registry{Mirrors: mirrors}
		}
	}
	for _, cache := range caches {
		for _, item := range cache.values.at("mirroredRegistries").items() {
			if cache.endpoint != "" && item.given() && !values.node.Get("containerRegistries", item.text()).IsSet() {
				item.lost("the chart caches only what containerRegistries lists, and "+item.text()+" is not there",
					"to use the cache, add its endpoint to that registry's mirrors")
			}
		}
	}
	if len(registries) > 0 {
		c.config.Containerd.Registries = registries
		c.comment("Endpoints are tried in order, then the registry itself unless it is listed.", "containerd", "registries")
	}

	host, image := c.values.at(advanced+".registry"), c.values.at("cluster.providerIntegration.components.containerd.sandboxContainerImage")
	name := host.text() + "/" + image.at("name").text() + ":" + image.at("tag").text()
	for _, part := range []value{image, host} {
		if part.given() {
			c.from(part, "containerd", "sandboxImage")
			c.config.Containerd.SandboxImage = name
		}
	}
	if !c.opts.ControlPlane {
		c.config.Containerd.Runtimes = map[string]containerd.Runtime{"nvidia": {Binary: "/usr/bin/nvidia-container-runtime"}}
		c.comment("The chart gives every worker this runtime. Only pools with GPUs need it.", "containerd", "runtimes", "nvidia")
	}
}

// caches returns the node's own cache and the management cluster's, in the order tried.
func (c *converter) caches(values value) []cache {
	local, central := cache{values: values.at("localRegistryCache")}, cache{values: values.at("managementClusterRegistryCache")}
	if port := local.values.at("port").number(); local.values.at("enabled").enabled() {
		local.endpoint = "http://127.0.0.1:" + strconv.Itoa(port)
	}
	if cluster := c.config.Cluster; central.values.at("enabled").enabled() && cluster.ManagementCluster != "" {
		central.endpoint = "https://zot." + cluster.ManagementCluster + "." + cluster.BaseDomain
	}
	local.registries, central.registries = local.values.at("mirroredRegistries").texts(), central.values.at("mirroredRegistries").texts()
	return []cache{local, central}
}

func (c *converter) mirrors(name string, registry value, caches []cache) []containerd.Mirror {
	c.from(registry, "containerd", "registries", name)
	var mirrors []containerd.Mirror
	places := map[string]int{}
	add := func(origin value, m containerd.Mirror) {
		// A second try at the same endpoint gains nothing, but may bring the credentials.
		if i, twice := places[m.Endpoint]; twice {
			if m.Credentials != nil {
				mirrors[i].Credentials = m.Credentials
			}
			return
		}
		places[m.Endpoint] = len(mirrors)
		c.from(origin, "containerd", "registries", name, "mirrors", index(len(mirrors)))
		mirrors = append(mirrors, m)
	}
	for _, cache := range caches {
		if cache.endpoint != "" && slices.Contains(cache.registries, registry.key()) {
			add(cache.values, containerd.Mirror{Endpoint: cache.endpoint})
		}
	}
	for _, item := range registry.items() {
		add(item, mirror(item))
	}
	return mirrors
}

func mirror(item value) containerd.Mirror {
	endpoint := item.at("endpoint")
	m := containerd.Mirror{Endpoint: "https://" + endpoint.text(), Credentials: credentials(item.at("credentials"))}
	if strings.Contains(endpoint.text(), "://") {
		m.Endpoint = endpoint.text()
		endpoint.report(diag.Note, "", "the chart puts https:// before this scheme, so the endpoint never worked; now it is used")
	}
	// In the chart's form of config, containerd takes a path as it is.
	_, address, _ := strings.Cut(m.Endpoint, "://")
	_, path, _ := strings.Cut(strings.TrimRight(address, "/"), "/")
	m.OverridePath = path != "" && !slices.Contains(strings.Split(path, "/"), "v2")
	return m
}

// credentials takes the first complete form, as the chart does.
func credentials(values value) *containerd.Credentials {
	user, password := values.at("username"), values.at("password")
	auth, token := values.at("auth"), values.at("identitytoken")
	var result *containerd.Credentials
	unused := []value{user, password, auth, token}
	switch {
	case user.text() != "" && password.text() != "":
		result, unused = &containerd.Credentials{Username: user.text(), Password: spec.NewSecret(password.text())}, []value{auth, token}
	case auth.text() != "":
		result, unused = &containerd.Credentials{Auth: spec.NewSecret(auth.text())}, []value{user, password, token}
	case token.text() != "":
		result, unused = &containerd.Credentials{IdentityToken: spec.NewSecret(token.text())}, []value{user, password}
	}
	for _, v := range unused {
		if v.text() != "" {
			v.lost("the chart ignores it too", "credentials are username with password, or else auth, or else identitytoken")
		}
	}
	return result
}
