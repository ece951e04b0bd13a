package override

import (
	"path"
	"slices"

	"github.com/nodeagent/nodeagent/internal/format/castore"
	"github.com/nodeagent/nodeagent/internal/format/kubeletflags"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/paths"
)

// kind is a set of files that one program reads by one rule.
type kind struct {
	patterns []string
	// judge is given our files of this kind. It is nil where the table says why none is needed.
	judge func(n *node, ours []desired.File)
}

// kinds has every file that a feature may render. A test fails for one that it lacks.
func kinds() []kind {
	return []kind{
		{[]string{desired.UnitDir + "/*.*", desired.UnitDir + "/*.d/*.conf"}, (*node).judgeUnits},
		{[]string{"/etc/systemd/*.conf.d/*.conf"}, (*node).judgeDaemonDropIns},
		{[]string{paths.ContainerdConfig}, (*node).judgeContainerd},
		{[]string{paths.ContainerdHosts + "/*/*"}, (*node).judgeRegistries},
		{[]string{kubeletflags.ConfigFile, kubeletflags.EnvFile}, (*node).judgeKubelet},
		{[]string{"/etc/sysctl.d/*.conf"}, (*node).judgeSysctls},
		{[]string{"/etc/modules-load.d/*.conf"}, (*node).judgeModules},
		{[]string{paths.DeniedModules}, (*node).judgeDeniedModules},
		{[]string{auditRules}, (*node).judgeAudit},
		{[]string{castore.Files, castore.DebianFiles}, (*node).judgeTrust},
		{[]string{paths.ChronyDropIn, paths.TimesyncdDropIn, paths.NTPConfig}, (*node).judgeTime},

		// Environment files are judged with the units that read them.
		{patterns: []string{"/etc/default/nodeagent-*"}},
		// Each is the only file of its program, and is named by a unit's command or a kubelet flag, which are judged.
		{patterns: []string{paths.TeleportConfig, paths.TeleportToken, paths.TeleportCADir + "/*", paths.CredentialProviders}},
		// Only config.toml names it.
		{patterns: []string{paths.ContainerdBaseSpec}},
		// auditd has no drop-ins. SELinux's mode is set in the kernel on every boot, whatever its command line says.
		{patterns: []string{paths.AuditdConfig, paths.SELinuxConfig}},
		// Only nodeagent reads these.
		{patterns: []string{paths.StateDir + "/*"}},
	}
}

func (k kind) has(name string) bool {
	return slices.ContainsFunc(k.patterns, func(pattern string) bool {
		ok, _ := path.Match(pattern, name)
		return ok
	})
}

func (k kind) among(files []desired.File) (matching []desired.File) {
	for _, f := range files {
		if k.has(f.Path) {
			matching = append(matching, f)
		}
	}
	return matching
}
