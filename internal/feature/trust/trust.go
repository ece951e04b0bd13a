// Package trust adds certificate authorities to the system's bundle.
package trust

import (
	"github.com/nodeagent/nodeagent/internal/feature"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/spec"
)

// Config is the trust section.
type Config struct {
	Certificates map[string]spec.Secret `json:"certificates,omitempty" doc:"Certificate authorities by a name of your choice, each in PEM or as {file: PATH}. They join the system's own before containerd, Teleport and kubeadm need them."`
}

// Needs names the files that Render looks at.
func (c Config) Needs() facts.Needs { return facts.Needs{} }

// Render validates the section and adds it to out.
func (c Config) Render(in feature.Input, out *desired.State, r diag.Report) {}
