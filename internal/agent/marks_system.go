package agent

import (
	"github.com/nodeagent/nodeagent/internal/engine"
	"github.com/nodeagent/nodeagent/internal/feature/trust"
	"github.com/nodeagent/nodeagent/internal/format/castore"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/paths"
)

// systemMarks are those of trust, time and hardening.denyModules.
func systemMarks() []engine.Mark {
	return []engine.Mark{
		{Pattern: castore.Files, Text: writtenBy, Effects: trust.Effects()},
		{Pattern: castore.DebianFiles, Text: writtenBy, Effects: trust.Effects()},
		{Pattern: trust.RefreshDropIn, Text: writtenBy},
		{Pattern: paths.ChronyDropIn, Text: writtenBy, Effects: restart(paths.ChronydUnit)}, // an alias on Debian
		{Pattern: paths.TimesyncdDropIn, Text: writtenBy, Effects: restart(paths.TimesyncdUnit)},
		// It stands in for the image's file, which is forgotten.
		{Pattern: paths.NTPConfig, Text: writtenBy, Keep: true},
		{Pattern: paths.DeniedModules, Text: writtenBy},
	}
}

func teleportTrustMarks() []engine.Mark {
	return []engine.Mark{
		{Pattern: paths.TeleportCADir + "/*.pem", Text: writtenBy, Effects: []desired.Effect{{Action: desired.Reload, Unit: paths.TeleportUnit}}},
		{Pattern: trust.TeleportDropIn, Text: writtenBy},
	}
}
