package feature

import (
	"cmp"
	"maps"
	"net/netip"
	"strings"

	"github.com/nodeagent/nodeagent/internal/format/label"
	"github.com/nodeagent/nodeagent/internal/model/spec"
)

// PoolLabel names the pool of a worker.
const PoolLabel = "giantswarm.io/machine-pool"

// Labels returns the labels with which the node registers: the defaults, then Azure's, then the user's.
func (in Input) Labels() map[string]string {
	labels := in.defaultLabels()
	for key, value := range in.NodeLabels {
		// Whoever may tag the VM must not be able to stop its kubelet.
		if label.KubeletAccepts(key, value) {
			labels[key] = value
		}
	}
	maps.Copy(labels, in.Node.Labels)
	return labels
}

// defaultLabels are Giant Swarm's. The profile upstream has only ip, and only where node.address asks for it.
func (in Input) defaultLabels() map[string]string {
	labels := map[string]string{}
	address := in.Node.Address
	if !in.Profile.IsUpstream() {
		address = cmp.Or(address, in.Facts.Address)
		if !in.Node.IsControlPlane() {
			labels["role"] = spec.RoleWorker
			if in.Node.Pool != "" {
				labels[PoolLabel] = in.PoolLabelValue()
			}
		}
	}
	if parsed, err := netip.ParseAddr(address); err == nil {
		labels["ip"] = addressValue(parsed)
	}
	return labels
}

// PoolLabelValue is the default value of PoolLabel.
func (in Input) PoolLabelValue() string {
	if in.Cluster.Name == "" {
		return in.Node.Pool
	}
	return in.Cluster.Name + "-" + in.Node.Pool
}

// addressValue writes IPv6 in full and with dashes: a label holds no colon, and may not end in a dash.
func addressValue(address netip.Addr) string {
	return strings.ReplaceAll(address.Unmap().WithZone("").StringExpanded(), ":", "-")
}
