package teleport

import (
	"github.com/nodeagent/nodeagent/internal/feature"
	"github.com/nodeagent/nodeagent/pkg/node"
)

// Files returns Teleport's config, token and units, or all that is wrong with the config. The units and the
// label of the node's role run /opt/bin/nodeagent.
func (c Config) Files(m node.Machine) ([]node.File, error) { return feature.Files(m, c.Render) }
