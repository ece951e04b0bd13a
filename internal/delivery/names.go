package delivery

import (
	"cmp"
	"strings"

	"github.com/nodeagent/nodeagent/internal/delivery/yamledit"
	"github.com/nodeagent/nodeagent/internal/model/fault"
	"github.com/nodeagent/nodeagent/internal/model/spec"
)

func defaultName(cluster spec.Cluster, node spec.Node) string {
	pool := cmp.Or(node.Pool, spec.RoleWorker)
	if node.IsControlPlane() {
		pool = spec.RoleControlPlane
	}
	// A pool's name need only be a label value.
	return strings.ReplaceAll(strings.ToLower(cmp.Or(cluster.Name, "nodeagent")+"-"+pool), "_", "-")
}

// checkObjectName lets a name with a variable pass: what it becomes is the business of clusterctl, or of a ClusterClass.
func checkObjectName(what, name string, valid func(string) bool) error {
	if !valid(name) && !yamledit.HasVariable(name) {
		return refuse(fault.Usage, "use lower-case letters and digits, with dashes between them", "%s %q is not a valid name in Kubernetes", what, name)
	}
	return nil
}
