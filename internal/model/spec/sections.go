package spec

import "strings"

// Cluster is the cluster section.
type Cluster struct {
	Name              string   `json:"name,omitempty" doc:"The cluster's name."`
	ManagementCluster string   `json:"managementCluster,omitempty" doc:"The name of the cluster that manages this one."`
	BaseDomain        string   `json:"baseDomain,omitempty" doc:"The DNS domain under which the cluster has NAME.BASEDOMAIN."`
	Domain            string   `json:"domain,omitempty" doc:"The in-cluster DNS domain, which bypasses the proxy. Default: cluster.local."`
	APIEndpoint       string   `json:"apiEndpoint,omitempty" doc:"The API server as HOST or HOST:PORT."`
	Private           bool     `json:"private,omitempty" doc:"The API server is behind an internal load balancer, so control planes reach it through 127.0.0.1."`
	NodeCIDRs         []string `json:"nodeCIDRs,omitempty" doc:"The nodes' networks, which bypass the proxy."`
	PodCIDRs          []string `json:"podCIDRs,omitempty" doc:"The pods' networks, which bypass the proxy."`
	ServiceCIDRs      []string `json:"serviceCIDRs,omitempty" doc:"The services' networks, which bypass the proxy."`
}

// The values of Node.Role.
const (
	RoleWorker       = "worker"
	RoleControlPlane = "control-plane"
)

// Node is the node section.
type Node struct {
	Role    string            `json:"role,omitempty" enum:"worker,control-plane" doc:"What the node is for. Default: worker."`
	Pool    string            `json:"pool,omitempty" doc:"The worker's node pool."`
	Address string            `json:"address,omitempty" doc:"The address in the label ip. Default: that of the default route's interface; with the profile upstream, no such label."`
	Labels  map[string]string `json:"labels,omitempty" doc:"Labels with which the node registers."`
	Taints  []Taint           `json:"taints,omitzero" doc:"Taints with which the node registers. Left out, a control plane keeps kubeadm's taint; [] means none."`
}

// IsControlPlane reports whether the node runs the control plane.
func (n Node) IsControlPlane() bool { return n.Role == RoleControlPlane }

// Taint is written as KEY[=VALUE]:EFFECT or as an object.
type Taint struct {
	Key    string `json:"key" required:"true" doc:"The taint's key."`
	Value  string `json:"value,omitempty" doc:"The taint's value."`
	Effect string `json:"effect" required:"true" doc:"NoSchedule, PreferNoSchedule or NoExecute."`
}

// ParseTaint splits the short form. It leaves judging the parts to validation.
func ParseTaint(s string) Taint {
	var t Taint
	s, t.Effect, _ = strings.Cut(s, ":")
	t.Key, t.Value, _ = strings.Cut(s, "=")
	return t
}

func (t Taint) String() string {
	if t.Value == "" {
		return t.Key + ":" + t.Effect
	}
	return t.Key + "=" + t.Value + ":" + t.Effect
}
