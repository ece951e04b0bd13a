package helmimport

import (
	"cmp"
	"strings"
)

// noteInject gives the command that puts the imported config into the chart's manifests.
func (c *converter) noteInject(hasSecretFiles bool) {
	file := cmp.Or(c.opts.Pool, "control-plane") + ".yaml"
	args := []string{"helm template … | nodeagent inject -c", file, "--only", "'" + c.objectPattern() + "'", "--replace"}
	// A KubeadmControlPlane rolls on any change.
	if !c.opts.ControlPlane {
		args = append(args, "--hash-names")
	}
	if hasSecretFiles {
		args = append(args, "--secret-name", c.nodeSecret())
	}
	if c.usesChartToken {
		args = append(args, "--secret-from", secretsDir+teleportToken+"="+c.tokenSecret()+"/joinToken")
	}
	message := "save the config as " + file + ", and put it into the chart's manifests"
	if c.config.Cluster.Name == "" {
		message += ", with the Helm release's name for " + c.clusterName()
	}
	c.differs("", message, strings.Join(args, " ")+" > cluster.yaml")
}

// objectPattern matches the name of the nodes' bootstrap object alone. The chart calls the KubeadmControlPlane
// CLUSTER, and a pool's template CLUSTER-POOL-HASH with a hash of five characters.
func (c *converter) objectPattern() string {
	if c.opts.ControlPlane {
		return c.clusterName()
	}
	return c.clusterName() + "-" + c.opts.Pool + "-?????"
}

// nodeSecret is for the user to make, from the secret files.
func (c *converter) nodeSecret() string { return c.clusterName() + "-node" }
