package hardening

import (
	"github.com/nodeagent/nodeagent/internal/feature"
	"github.com/nodeagent/nodeagent/pkg/node"
)

// Files returns the files for sysctls, kernel modules and SELinux, or all that is wrong with the config. Masks,
// groups and the sysctls that are only ever raised are no files; nodeagent sets those on the running node.
func (c Config) Files(m node.Machine) ([]node.File, error) { return feature.Files(m, c.Render) }

// Files returns auditd's config and rules, which are none unless it is Enabled, or all that is wrong with the config.
func (a Audit) Files(m node.Machine) ([]node.File, error) { return feature.Files(m, a.Render) }
