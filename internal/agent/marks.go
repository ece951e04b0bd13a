package agent

import (
	"strings"

	"github.com/nodeagent/nodeagent/internal/engine"
	"github.com/nodeagent/nodeagent/internal/feature/reporting"
	"github.com/nodeagent/nodeagent/internal/feature/trust"
	"github.com/nodeagent/nodeagent/internal/format/castore"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/paths"
)

// nodeMarks recognise what any release has written, when the state is lost. A file that every config has, and
// that holds no secret, needs none.
func nodeMarks() []engine.Mark {
	const (
		certs       = paths.ContainerdHosts + "/*/"
		units       = desired.UnitDir + "/"
		verifyTimer = "nodeagent-verify.timer"
	)
	sum := strings.Repeat("[0-9a-f]", 16)
	loadRules := []desired.Effect{{Action: desired.LoadAuditRules}}
	return []engine.Mark{
		{Pattern: paths.ContainerdConfig, Text: desired.WrittenBy},
		{Pattern: paths.ContainerdBaseSpec},
		{Pattern: certs + "hosts.toml", Text: desired.WrittenBy},
		{Pattern: certs + "ca-" + sum + ".pem"},
		{Pattern: certs + "client-" + sum + ".pem"},
		{Pattern: units + "*.mount", Text: "What=" + desired.DiskLinkDir + "/"},
		{Pattern: units + "*.service.d/40-nodeagent-disks.conf"},
		{Pattern: units + "nodeagent-verify.service"},
		{Pattern: units + "nodeagent-verify.service.d/50-nodeagent.conf"},
		{Pattern: reporting.Switch},
		{Pattern: units + verifyTimer, Effects: []desired.Effect{{Action: desired.Stop, Unit: verifyTimer}}},
		{Pattern: units + "*.wants/" + verifyTimer},
		{Pattern: paths.ProxyEnv, Effects: restart(desired.Containerd, desired.Kubelet)},
		{Pattern: paths.CredentialProviders},
		{Pattern: "/etc/systemd/logind.conf.d/99-nodeagent.conf", Effects: []desired.Effect{{Action: desired.Hangup, Unit: "systemd-logind.service"}}},
		{Pattern: "/etc/modules-load.d/nodeagent.conf"},
		// These stand in for the image's files, which are forgotten.
		{Pattern: paths.AuditdConfig, Text: desired.WrittenBy, Keep: true},
		{Pattern: paths.AuditRulesDir + "/*.rules", Text: desired.WrittenBy, Keep: true},
		// The later mark counts.
		{Pattern: paths.AuditRulesDir + "/*-nodeagent.rules", Text: desired.WrittenBy, Effects: loadRules},
		{Pattern: castore.Files, Text: desired.WrittenBy, Effects: trust.Effects()},
		{Pattern: castore.DebianFiles, Text: desired.WrittenBy, Effects: trust.Effects()},
		{Pattern: trust.RefreshDropIn, Text: desired.WrittenBy},
		{Pattern: paths.ChronyDropIn, Text: desired.WrittenBy, Effects: restart(paths.ChronydUnit)}, // an alias on Debian
		{Pattern: paths.TimesyncdDropIn, Text: desired.WrittenBy, Effects: restart(paths.TimesyncdUnit)},
		// It stands in for the image's file, which is forgotten.
		{Pattern: paths.NTPConfig, Text: desired.WrittenBy, Keep: true},
		{Pattern: paths.DeniedModules, Text: desired.WrittenBy},
	}
}

// teleportMarks keeps Teleport itself, which may be the only way into the node.
func teleportMarks() []engine.Mark {
	return []engine.Mark{
		{Pattern: paths.TeleportConfig, Text: desired.WrittenBy, Keep: true},
		{Pattern: desired.UnitDir + "/teleport*.service", Text: "teleport-init", Keep: true},
		{Pattern: "/etc/default/nodeagent-teleport", Effects: restart(paths.TeleportUnit)},
		{Pattern: paths.TeleportCADir + "/*.pem", Text: desired.WrittenBy, Effects: []desired.Effect{{Action: desired.Reload, Unit: paths.TeleportUnit}}},
		{Pattern: trust.TeleportDropIn, Text: desired.WrittenBy},
	}
}

func restart(units ...string) []desired.Effect {
	var effects []desired.Effect
	for _, unit := range units {
		effects = append(effects, desired.Effect{Action: desired.Restart, Unit: unit})
	}
	return effects
}
