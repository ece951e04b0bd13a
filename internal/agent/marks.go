package agent

import (
	"strings"

	"github.com/nodeagent/nodeagent/internal/engine"
	"github.com/nodeagent/nodeagent/internal/feature/reporting"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/paths"
)

// These marks recognise what any release has written, when the state is lost. A file that every config has, and
// that holds no secret, needs none.

const (
	writtenBy   = "# Written by nodeagent."
	verifyTimer = "nodeagent-verify.timer"
)

func nodeMarks() []engine.Mark {
	const certs, units = "/etc/containerd/certs.d/*/", desired.UnitDir + "/"
	sum := strings.Repeat("[0-9a-f]", 16)
	loadRules := []desired.Effect{{Action: desired.LoadAuditRules}}
	return append([]engine.Mark{
		{Pattern: paths.ContainerdConfig, Text: writtenBy},
		{Pattern: "/etc/containerd/nodeagent-base-spec.json"},
		{Pattern: certs + "hosts.toml", Text: writtenBy},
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
		{Pattern: "/etc/kubernetes/nodeagent-credential-provider.json"},
		{Pattern: "/etc/systemd/logind.conf.d/99-nodeagent.conf", Effects: []desired.Effect{{Action: desired.Hangup, Unit: "systemd-logind.service"}}},
		{Pattern: "/etc/modules-load.d/nodeagent.conf"},
		// These stand in for the image's files, which are forgotten.
		{Pattern: paths.AuditdConfig, Text: writtenBy, Keep: true},
		{Pattern: paths.AuditRulesDir + "/*.rules", Text: writtenBy, Keep: true},
		// The later mark counts.
		{Pattern: paths.AuditRulesDir + "/*-nodeagent.rules", Text: writtenBy, Effects: loadRules},
	}, systemMarks()...)
}

// teleportMarks keeps Teleport itself, which may be the only way into the node.
func teleportMarks() []engine.Mark {
	return append([]engine.Mark{
		{Pattern: paths.TeleportConfig, Text: writtenBy, Keep: true},
		{Pattern: desired.UnitDir + "/teleport*.service", Text: "teleport-init", Keep: true},
		{Pattern: "/etc/default/nodeagent-teleport", Effects: restart(paths.TeleportUnit)},
	}, teleportTrustMarks()...)
}
