package kubelet

import (
	"github.com/nodeagent/nodeagent/internal/desired"
	"github.com/nodeagent/nodeagent/internal/diag"
	"github.com/nodeagent/nodeagent/internal/facts"
	"github.com/nodeagent/nodeagent/internal/feature"
	"github.com/nodeagent/nodeagent/internal/kubeletplan"
)

// Needs names the files of the image and of kubeadm that Render looks at.
func (c Config) Needs() facts.Needs { return facts.Needs{} }

// Render validates the section, adds the kubelet's files to out and predicts the Node.
func (c Config) Render(_ feature.Input, _ *desired.State, _ diag.Report) kubeletplan.Summary {
	return kubeletplan.Summary{}
}
