package inject

import (
	"cmp"

	"github.com/nodeagent/nodeagent/internal/config"
	"github.com/nodeagent/nodeagent/internal/delivery/yamledit"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/redact"
	"github.com/nodeagent/nodeagent/internal/model/spec"
)

// identity is what the manifests add to the config.
type identity struct {
	// cluster is empty if the config names it, or nothing does.
	cluster, pool, role string
}

// identityOf warns where the config was plainly written for other nodes.
func (r *run) identityOf(t *target, c config.NodeConfig) identity {
	id := identity{cluster: t.cluster, role: spec.RoleControlPlane}
	if !t.controlPlane {
		id.role = spec.RoleWorker
		id.pool = cmp.Or(t.pool, c.Node.Pool)
		if id.pool == "" && len(t.references) == 0 {
			id.pool = poolName(t.baseName(), cmp.Or(t.cluster, c.Cluster.Name))
		}
	}
	differs := func(key, configured, found, outcome string) {
		if configured != "" && found != "" && configured != found && !yamledit.HasVariable(found) {
			r.report(withHint(t.problem(diag.Warning, nil, "the config's %s is %q, but this is for %q; %s", key, redact.Value(key, configured), found, outcome),
				"leave the key out of a config that several objects share, or choose objects with --only and --for"))
		}
	}
	differs("cluster.name", c.Cluster.Name, t.cluster, "the config's is used")
	differs("node.role", c.Node.Role, id.role, "the object's is used")
	differs("node.pool", c.Node.Pool, id.pool, "the object's is used")
	switch {
	case c.Cluster.Name != "":
		id.cluster = ""
	case id.cluster == "":
		r.report(withHint(t.problem(diag.Note, nil, "nothing in the input names its cluster"), "set cluster.name, or give the Cluster and its pools too"))
	}
	return id
}

// layer returns the identity as a config file. It is plain text, so that clusterctl or a ClusterClass can fill it in.
func (id identity) layer() string {
	var text string
	if id.cluster != "" {
		text = "cluster:\n  name: '" + id.cluster + "'\n"
	}
	return text + "node:\n  role: " + id.role + "\n  pool: '" + id.pool + "'\n"
}
