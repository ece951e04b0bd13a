package containerd

import (
	"github.com/nodeagent/nodeagent/internal/feature"
	"github.com/nodeagent/nodeagent/pkg/node"
)

// Files returns config.toml, each registry's hosts.toml and certificates, and the unit's drop-in, or all that is
// wrong with the config.
func (c Config) Files(m node.Machine) ([]node.File, error) { return feature.Files(m, c.Render) }
