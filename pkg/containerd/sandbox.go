package containerd

import (
	"cmp"

	"github.com/nodeagent/nodeagent/internal/feature"
	"github.com/nodeagent/nodeagent/internal/format/kubeletapi"
	"github.com/nodeagent/nodeagent/internal/model/facts"
)

const giantSwarmSandboxImage = "gsoci.azurecr.io/giantswarm/pause:3.9"

// Sandbox returns the pause image under the default profile.
func (c Config) Sandbox() string { return cmp.Or(c.SandboxImage, giantSwarmSandboxImage) }

// SandboxFor returns the pause image for a node's profile and kubelet.
func (c Config) SandboxFor(in feature.Input) string {
	if c.SandboxImage == "" && in.Profile.IsUpstream() {
		// Any pause image works with any kubelet, so a newer release gets the newest known.
		return "registry.k8s.io/pause:" + kubeletapi.For(cmp.Or(in.Facts.Kubelet.Version, facts.DefaultKubelet)).PauseTag()
	}
	return c.Sandbox()
}
