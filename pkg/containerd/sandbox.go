package containerd

import (
	"cmp"

	"github.com/nodeagent/nodeagent/internal/feature"
	"github.com/nodeagent/nodeagent/internal/model/facts"
)

const giantSwarmSandboxImage = "gsoci.azurecr.io/giantswarm/pause:3.9"

// Sandbox returns the pause image under the default profile.
func (c Config) Sandbox() string { return cmp.Or(c.SandboxImage, giantSwarmSandboxImage) }

// SandboxFor returns the pause image for a node's profile and kubelet.
func (c Config) SandboxFor(in feature.Input) string {
	if c.SandboxImage == "" && in.Profile.IsUpstream() {
		return "registry.k8s.io/pause:" + kubeadmPauseVersion(cmp.Or(in.Facts.Kubelet.Version, facts.DefaultKubelet))
	}
	return c.Sandbox()
}

// kubeadmPauseVersion is PauseVersion in a release's cmd/kubeadm/app/constants, and so the image that
// kubeadm pulls. Any pause image works with any kubelet, so a newer release gets the newest known.
func kubeadmPauseVersion(v facts.Version) string {
	switch {
	case v.AtLeast(1, 36):
		return "3.10.2"
	case v.AtLeast(1, 34):
		return "3.10.1"
	case v.AtLeast(1, 31):
		return "3.10"
	}
	return "3.9"
}
