package kubeadmspec

import (
	"strings"

	"github.com/nodeagent/nodeagent/internal/delivery/yamledit"
	"github.com/nodeagent/nodeagent/internal/model/facts"
)

// What Cluster API's controller adds to kubeadm's config. Each value is as long as a long real one.
const (
	header   = "---\napiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\n"
	endpoint = "${CLUSTER_NAME}-0123456789abcdef.germanywestcentral.cloudapp.azure.com:6443"

	joinExtras = "discovery:\n  bootstrapToken:\n    apiServerEndpoint: " + endpoint + "\n    caCertHashes:\n" +
		"    - sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef\n" +
		"    token: abcdef.0123456789abcdef\nnodeRegistration:\n"
	workerExtras       = "  taints:\n  - effect: NoSchedule\n    key: node.cluster.x-k8s.io/uninitialized\n"
	controlPlaneExtras = "  taints: null\ncontrolPlane:\n  localAPIEndpoint: {}\n"

	initExtras = "clusterName: ${CLUSTER_NAME}\ncontrolPlaneEndpoint: " + endpoint + "\nkubernetesVersion: v1.30.10\n" +
		"dns: {}\nscheduler: {}\nproxy: {}\nfeatureGates:\n  ControlPlaneKubeletLocalMode: true\n" +
		"networking:\n  dnsDomain: cluster.local\n  podSubnet: 192.168.100.0/16,2001:db8:1234:5678::/58\n  serviceSubnet: 192.168.100.0/16,fd00:1234::/108\n" +
		"localAPIEndpoint: {}\nnodeRegistration:\n  taints: null\ntimeouts:\n  controlPlaneComponentHealthCheck: 20m0s\n"
)

// kubeadmConfig returns a text as long as kubeadm's config, for the machine with the longest.
func (s *Spec) kubeadmConfig(m Machine) string {
	// From 1.31 on, Cluster API writes kubeadm's v1beta4, in which arguments are lists.
	argLists := m.Version == facts.Version{} || m.Version.AtLeast(1, 31)
	section := func(key, extras string) string {
		if len(m.Endpoint) > len(m.fill(endpoint))-len(":6443") {
			extras = strings.ReplaceAll(extras, endpoint, m.Endpoint+":6443")
		}
		return string(appendYAML([]byte(header+extras), s.Node.Get(key), 0, argLists))
	}
	if !m.ControlPlane {
		return section("joinConfiguration", joinExtras+workerExtras)
	}
	join := section("joinConfiguration", joinExtras+controlPlaneExtras)
	if first := section("clusterConfiguration", initExtras) + section("initConfiguration", ""); len(first) > len(join) {
		return first
	}
	return join
}

// appendYAML writes the entries of a list or map with as many bytes as Kubernetes' encoder, but not as valid YAML.
func appendYAML(out []byte, n *yamledit.Node, indent int, argLists bool) []byte {
	line := func(text string) {
		out = append(append(append(out, strings.Repeat(" ", indent)...), text...), '\n')
	}
	isArgs := isArguments(n)
	for _, child := range n.Items() {
		name, value := child.Key, child.Text()
		if isArgs && n.IsList() {
			name, value = child.Text("name"), child.Text("value")
		}
		value = quoted(value)
		if strings.Contains(value, " ") { // the encoder folds such a value at 80 columns
			value += strings.Repeat("\n"+strings.Repeat(" ", indent+4), (indent+len(name)+len(value))/70)
		}
		switch {
		case isArgs && argLists:
			line("- name: " + name)
			line("  value: " + value)
		case isArgs:
			line(name + ": " + value)
		case n.IsList() && len(child.Items()) > 0:
			out = appendYAML(out, child, indent+2, argLists)
		case n.IsList():
			line("- " + value)
		case child.IsList() && !isArguments(child), isArguments(child) && argLists: // a list is not indented
			line(name + ":")
			out = appendYAML(out, child, indent, argLists)
		case child.IsMap(), child.IsList():
			line(name + ":")
			out = appendYAML(out, child, indent+2, argLists)
		default:
			line(name + ": " + value)
		}
	}
	return out
}

func isArguments(n *yamledit.Node) bool {
	return n != nil && (n.Key == "extraArgs" || n.Key == "kubeletExtraArgs")
}

// quoted adds quotes to all but words and paths, and so to more than the encoder does.
func quoted(value string) string {
	if value == "" || value == "true" || value == "false" || value[0] != '/' && (value[0] < 'A' || value[0] > 'z') {
		return `"` + value + `"`
	}
	return value
}
