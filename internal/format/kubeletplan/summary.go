// Package kubeletplan holds what a kubelet config will do to the Node, for plan, status and reserve to show.
package kubeletplan

import "github.com/nodeagent/nodeagent/pkg/kubereserved"

// Summary predicts the Node. Capacity and Allocatable are spelled as the API server will spell them.
type Summary struct {
	Formula        string    `json:"formula"`
	Capacity       Resources `json:"capacity"`
	KubeReserved   Resources `json:"kubeReserved"`
	SystemReserved Resources `json:"systemReserved,omitzero"`
	// EvictionHard is what the hard thresholds keep from pods.
	EvictionHard Resources `json:"evictionHard,omitzero"`
	HugePages    string    `json:"hugePages,omitempty"`
	Allocatable  Resources `json:"allocatable"`

	// Labels and Taints leave out those that kubeadm and the kubelet add by themselves.
	Labels       map[string]string `json:"labels,omitempty"`
	Taints       []string          `json:"taints,omitempty"`
	DroppedFlags []DroppedFlag     `json:"droppedFlags,omitempty"`

	// CPUSteps and MemorySteps are the arithmetic behind KubeReserved.
	CPUSteps    []kubereserved.Step `json:"-"`
	MemorySteps []kubereserved.Step `json:"-"`
}

// Resources are Kubernetes quantities. An empty one is not set, or depends on a fact that is not known.
type Resources struct {
	CPU              string `json:"cpu,omitempty"`
	Memory           string `json:"memory,omitempty"`
	EphemeralStorage string `json:"ephemeralStorage,omitempty"`
	PID              string `json:"pid,omitempty"`
	Pods             string `json:"pods,omitempty"`
	// HugePages holds each resource hugepages-SIZE by its SIZE, unless it is 0.
	HugePages map[string]string `json:"hugePages,omitempty"`
}

// DroppedFlag is a flag of the image that the kubelet no longer gets.
type DroppedFlag struct {
	Flag   string `json:"flag"`
	File   string `json:"file"`
	Reason string `json:"reason"`
}

func (d DroppedFlag) String() string { return d.Flag + " from " + d.File + ": " + d.Reason }
