package hardening

import (
	"github.com/nodeagent/nodeagent/internal/feature"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/paths"
	"github.com/nodeagent/nodeagent/pkg/node"
)

// Needs names the other people's files that Render looks at.
func (c Config) Needs() facts.Needs {
	needs := facts.Needs{Read: []string{facts.ImageGroups}}
	if c.SELinux != "" {
		needs.Read = append(needs.Read, paths.SELinuxConfig)
		needs.Exist = []string{facts.SELinuxPolicy}
	}
	if c.sshOff() {
		needs.Exist = append(needs.Exist, sshNeeds()...)
	}
	return needs
}

// Files returns the files for sysctls, kernel modules and SELinux, or all that is wrong with the config. Masks,
// groups and the sysctls that are only ever raised are no files; nodeagent sets those on the running node.
func (c Config) Files(m node.Machine) ([]node.File, error) { return feature.Files(m, c.Render) }

// Render validates the section and adds what it asks for to out.
func (c Config) Render(in feature.Input, out *desired.State, r diag.Report) {
	c.renderSysctls(in, out, r)
	renderModules(c.KernelModules, out, r.At("kernelModules"))
	c.renderDenied(in.Facts, out, r.At("denyModules"))
	renderMasks(c.MaskUnits, in.Profile, out, r.At("maskUnits"))
	c.renderSSH(in.Facts, out, r.At("ssh"))
	renderGroups(c.LeaveGroups, in.Facts, out, r.At("leaveGroups"))
	renderSELinux(c.SELinux, in.Facts, out, r.At("selinux"))
}
