package containerd

import (
	"cmp"
	"slices"

	"github.com/nodeagent/nodeagent/internal/feature"
	"github.com/nodeagent/nodeagent/internal/format/registry"
	"github.com/nodeagent/nodeagent/internal/format/unitfile"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/paths"
	"github.com/nodeagent/nodeagent/pkg/node"
)

const header = desired.WrittenBy + " Edits are lost on its next run.\n"

// Endpoints returns what containerd asks for images: sorted by registry, and for each in the order tried.
// It is meaningful only for a config in which Render finds no error.
func (c Config) Endpoints() []registry.Endpoint {
	routes, _ := c.routes(diag.NewReport())
	var endpoints []registry.Endpoint
	for _, route := range routes {
		for _, hop := range route {
			endpoints = append(endpoints, hop.Endpoint)
		}
	}
	return endpoints
}

// EndpointsOn is Endpoints with each one's timeout and headers as that containerd uses them.
func (c Config) EndpointsOn(v facts.Version) []registry.Endpoint {
	rules := rulesFor(cmp.Or(v, facts.DefaultContainerd))
	endpoints := c.Endpoints()
	for i := range endpoints {
		endpoints[i].HeadersForTokens = rules.headersForTokens
		if !rules.dialTimeout {
			endpoints[i].DialTimeout = 0
		}
	}
	return endpoints
}

// Files returns config.toml, each registry's hosts.toml and certificates, the base spec for rlimits and the unit's
// drop-in, or all that is wrong with the config.
func (c Config) Files(m node.Machine) ([]node.File, error) { return feature.Files(m, c.Render) }

// Render checks the section and adds containerd's files to out.
func (c Config) Render(in feature.Input, out *desired.State, r diag.Report) {
	c.SandboxImage = c.SandboxFor(in)
	routes, logins := c.routes(r.At("registries"))
	rules := rulesFor(cmp.Or(in.Facts.Containerd.Version, facts.DefaultContainerd))
	checkVersion(rules.version, len(logins) > 0, r)
	checkPairing(in.Facts, r)
	if _, err := registry.NormalizeImage(c.Sandbox()); err != nil {
		r.At("sandboxImage").Errorf("not an image reference: %v", err).Hintf("write it like %s", Config{}.SandboxFor(in))
	}
	if c.MaxConcurrentDownloads < 0 {
		r.At("maxConcurrentDownloads").Errorf("%d is negative", c.MaxConcurrentDownloads).Hintf("leave it out for 3")
	}
	c.checkRuntimes(r)
	c.warnOfMissingPrograms(in.Facts, r)
	c.warnOfDialTimeouts(rules, r.At("registries"))
	more := slices.Concat(c.cdi(rules, r.At("cdi")), c.shimOptions(in, rules, r.At("runtimes")), c.passThrough(in, rules, r.At("config")))

	for _, route := range routes {
		out.Files = append(out.Files, route.files(rules)...)
	}
	if len(c.Rlimits) > 0 {
		out.Files = append(out.Files, baseSpecFile(rules, c.rlimits(in, r.At("rlimits"))))
	}
	out.Files = append(out.Files, c.configFile(rules, logins, more), dropIn(len(in.Proxy) > 0))
}

// dropIn leaves ExecStart alone, because it differs by image: Flatcar's unit passes $CONTAINERD_CONFIG to the
// containerd in /usr, and Cluster API's image runs its own from /opt/bin with our path.
func dropIn(proxied bool) desired.File {
	options := []unitfile.Option{
		{Section: "Service", Name: "Environment", Value: "CONTAINERD_CONFIG=" + paths.ContainerdConfig},
		{Section: "Service", Name: "Slice", Value: "kubereserved.slice"},
	}
	if proxied {
		options = append(options, unitfile.Option{Section: "Service", Name: "EnvironmentFile", Value: "-" + paths.ProxyEnv})
	}
	file := unitfile.File(desired.Containerd+".d/50-nodeagent.conf", options...)
	file.Effects = restart()
	return file
}

func restart() []desired.Effect {
	return []desired.Effect{{Action: desired.Restart, Unit: desired.Containerd}}
}
