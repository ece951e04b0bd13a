package containerd

import (
	"cmp"

	"github.com/nodeagent/nodeagent/internal/feature"
	"github.com/nodeagent/nodeagent/internal/format/registry"
	"github.com/nodeagent/nodeagent/internal/format/unitfile"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/paths"
	"github.com/nodeagent/nodeagent/pkg/node"
)

const (
	certsDir = "/etc/containerd/certs.d"

	header = "# Written by nodeagent. Edits are lost on its next run.\n"
)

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

// Files returns config.toml, each registry's hosts.toml and certificates, and the unit's drop-in, or all that is
// wrong with the config.
func (c Config) Files(m node.Machine) ([]node.File, error) { return feature.Files(m, c.Render) }

// Render checks the section and adds containerd's files to out.
func (c Config) Render(in feature.Input, out *desired.State, r diag.Report) {
	c.SandboxImage = c.SandboxFor(in)
	routes, logins := c.routes(r.At("registries"))
	rules := rulesFor(cmp.Or(in.Facts.Containerd.Version, facts.DefaultContainerd), len(logins) > 0, r)
	checkPairing(in.Facts, r)
	if _, err := registry.NormalizeImage(c.Sandbox()); err != nil {
		r.At("sandboxImage").Errorf("not an image reference: %v", err).Hintf("write it like %s", Config{}.SandboxFor(in))
	}
	if c.MaxConcurrentDownloads < 0 {
		r.At("maxConcurrentDownloads").Errorf("%d is negative", c.MaxConcurrentDownloads).Hintf("leave it out for 3")
	}
	c.checkRuntimes(r)
	c.reportNode(in.Facts, r)

	for _, route := range routes {
		out.Files = append(out.Files, route.files(rules)...)
	}
	out.Files = append(out.Files, c.configFile(rules, logins), dropIn(len(in.Proxy) > 0))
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
