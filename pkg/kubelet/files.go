package kubelet

import (
	"errors"

	"github.com/nodeagent/nodeagent/internal/feature"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/pkg/node"
)

// Files returns the kubelet's config drop-in, flags and unit settings, or all that is wrong with the config.
func (c Config) Files(m node.Machine) ([]node.File, error) {
	if m.CPUs <= 0 || m.MemoryBytes <= 0 {
		return nil, errors.New("the kubelet's reservations need the machine's CPUs and MemoryBytes")
	}
	return feature.Files(m, func(in feature.Input, out *desired.State, r diag.Report) { c.Render(in, out, r) })
}
