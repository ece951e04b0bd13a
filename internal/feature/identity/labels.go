package identity

import (
	"cmp"
	"maps"
	"net/netip"
	"strings"

	"github.com/nodeagent/nodeagent/internal/feature"
	"github.com/nodeagent/nodeagent/internal/model/spec"
)

const poolLabel = "giantswarm.io/machine-pool"

// Labels returns the labels with which the node registers: the defaults, then Azure's, then the user's.
func Labels(in feature.Input) map[string]string {
	labels := defaultLabels(in)
	for key, value := range in.NodeLabels {
		// Whoever may tag the VM must not be able to stop its kubelet.
		if KubeletAccepts(key, value) {
			labels[key] = value
		}
	}
	maps.Copy(labels, in.Node.Labels)
	return labels
}

// defaultLabels are Giant Swarm's. The profile upstream has only ip, and only where node.address asks for it.
func defaultLabels(in feature.Input) map[string]string {
	labels, address := map[string]string{}, in.Node.Address
	if !in.Profile.IsUpstream() {
		address = cmp.Or(address, in.Facts.Address)
		if !in.Node.IsControlPlane() {
			labels["role"] = spec.RoleWorker
			if in.Node.Pool != "" {
				labels[poolLabel] = poolValue(in.Cluster, in.Node)
			}
		}
	}
	if parsed, err := netip.ParseAddr(address); err == nil {
		labels["ip"] = addressValue(parsed)
	}
	return labels
}

func poolValue(c spec.Cluster, n spec.Node) string {
	if c.Name == "" {
		return n.Pool
	}
	return c.Name + "-" + n.Pool
}

// addressValue writes IPv6 in full and with dashes: a label holds no colon, and may not end in a dash.
func addressValue(address netip.Addr) string {
	return strings.ReplaceAll(address.Unmap().WithZone("").StringExpanded(), ":", "-")
}
