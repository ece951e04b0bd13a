package helmimport

import (
	"encoding/json"
	"slices"
	"strconv"

	"github.com/nodeagent/nodeagent/internal/format/registry"
	"github.com/nodeagent/nodeagent/internal/model/diag"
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
	values := c.values.at(containerdKeys)
	c.registries(values)
	c.sandboxImage()
	c.runtimes()
	c.cdi(values.at("cdi"))
	if level := values.at("debug.level"); level.given() && level.text() != "info" {
		c.passThrough(level, map[string]string{"level": level.text()}, "debug")
	}
}

func (c *converter) cdi(values value) {
	dirs := values.at("specDirs")
	if !values.at("enabled").enabled() {
		dirs.seen.whole = true
		return
	}
	c.config.Containerd.CDI = new(true)
	c.from(values, "containerd", "cdi")
	if list := dirs.texts(); dirs.given() && !slices.Equal(list, []string{"/etc/cdi", "/var/run/cdi"}) {
		c.passThrough(dirs, map[string]map[string][]string{"io.containerd.grpc.v1.cri": {"cdi_spec_dirs": append([]string{}, list...)}}, "plugins")
	}
}

// passThrough sets one table of containerd.config.
func (c *converter) passThrough(origin value, table any, name string) {
	text, _ := json.Marshal(table) // it holds only text
	put(&c.config.Containerd.Config, name, text)
	c.from(origin, "containerd", "config", name)
}

func (c *converter) registries(values value) {
	caches := c.caches(values)
	for _, list := range values.at("containerRegistries").entries() {
		name := list.key()
		if name == "*" && c.chart.hostsFiles {
			list.lost("this chart's entry for * has no effect", "the entry for every registry is containerd.registries._default")
			continue
		}
		if name == "*" {
			name = registry.Default
		}
		if mirrors := c.mirrors(name, list, caches); len(mirrors) > 0 {
			put(&c.config.Containerd.Registries, name, containerd.Registry{Mirrors: mirrors})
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
	c.comment("Endpoints are tried in order, then the registry itself unless it is listed.", "containerd", "registries")
}

func (c *converter) sandboxImage() {
	host := c.values.at(advanced + ".registry")
	image := c.values.at(provider + ".components.containerd.sandboxContainerImage")
	name := host.text() + "/" + image.at("name").text() + ":" + image.at("tag").text()
	if name != c.config.Containerd.Sandbox() {
		c.config.Containerd.SandboxImage = name
	}
	for _, part := range []value{image, host} {
		if part.given() {
			c.from(part, "containerd", "sandboxImage")
			c.config.Containerd.SandboxImage = name
		}
	}
}

func (c *converter) runtimes() {
	nodes := "worker"
	if c.chart.sharedContainerdConfig {
		nodes = "node"
	} else if c.opts.ControlPlane {
		return
	}
	c.config.Containerd.Runtimes = map[string]containerd.Runtime{"nvidia": {Binary: "/usr/bin/nvidia-container-runtime"}}
	c.comment("The chart gives every "+nodes+" this runtime. Only pools with GPUs need it.", "containerd", "runtimes", "nvidia")
}

// caches returns the node's own cache and the management cluster's, in the order tried.
func (c *converter) caches(values value) []cache {
	local := cache{values: values.at("localRegistryCache")}
	central := cache{values: values.at("managementClusterRegistryCache")}
	if port := local.values.at("port").number(); local.values.at("enabled").enabled() {
		local.endpoint = "http://127.0.0.1:" + strconv.Itoa(port)
	}
	if cluster := c.config.Cluster; central.values.at("enabled").enabled() && cluster.ManagementCluster != "" {
		central.endpoint = "https://zot." + cluster.ManagementCluster + "." + cluster.BaseDomain
	}
	local.registries = local.values.at("mirroredRegistries").texts()
	central.registries = central.values.at("mirroredRegistries").texts()
	return []cache{local, central}
}

func (c *converter) mirrors(name string, list value, caches []cache) []containerd.Mirror {
	c.from(list, "containerd", "registries", name)
	var mirrors []containerd.Mirror
	places := map[string]int{}
	add := func(origin value, m containerd.Mirror) {
		// A second try at the same endpoint gains nothing, but may bring the credentials.
		url := m.Endpoint
		if address, err := registry.ParseAddress(m.Endpoint, m.OverridePath); err == nil {
			url = address.URL()
		}
		if i, twice := places[url]; twice {
			if m.Credentials != nil {
				mirrors[i].Credentials = m.Credentials
			}
			return
		}
		places[url] = len(mirrors)
		c.from(origin, "containerd", "registries", name, "mirrors", diag.IndexStep(len(mirrors)))
		mirrors = append(mirrors, m)
	}
	for _, cache := range caches {
		if cache.endpoint != "" && slices.Contains(cache.registries, list.key()) {
			add(cache.values, containerd.Mirror{Endpoint: cache.endpoint})
		}
	}
	for _, item := range list.items() {
		add(item, c.mirror(item))
	}
	return mirrors
}
