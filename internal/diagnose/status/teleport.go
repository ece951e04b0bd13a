package status

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/nodeagent/nodeagent/internal/agent/survey"
)

// Teleport is the state of the way into the node.
type Teleport struct {
	// State is off, ok or degraded.
	State  string `json:"state"`
	Reason string `json:"reason,omitempty"`
	Fix    string `json:"fix,omitempty"`
}

// Degraded is the State of a Teleport that is configured and cannot let anyone in.
const Degraded = "degraded"

type teleportEvidence struct {
	configured, azure, hasIdentity bool
	// tokenFault is empty when there is a token.
	tokenFault string
	// unit is nil when its state is not known.
	unit *Service
}

func readTeleport(n *survey.Node, services []Service) teleportEvidence {
	config, err := n.Root.ReadFile("/etc/teleport.yaml")
	t := teleportEvidence{configured: err == nil, azure: bytes.Contains(config, []byte("method: azure"))}
	if n.Compiled() {
		section := n.Resolved.Config.Config.Teleport
		t.configured, t.azure = section.ProxyServer != "", section.JoinMethod == "azure"
	}
	if s, ok := findService(services, teleportUnit); ok {
		t.unit = &s
	}
	switch token, err := n.Root.ReadFile(survey.TeleportToken); {
	case err != nil:
		t.tokenFault = "missing"
	case len(bytes.TrimSpace(token)) == 0:
		t.tokenFault = "empty"
	default:
		return t
	}
	// The database exists from the first start, and has a key below /ids/ from the join on.
	t.hasIdentity = slices.ContainsFunc([]string{"/teleport/proc/sqlite.db", "/teleport/proc/sqlite.db-wal"}, func(name string) bool {
		content, _ := n.Root.ReadFile(name)
		return bytes.Contains(content, []byte("/ids/"))
	})
	return t
}

func judgeTeleport(t teleportEvidence) Teleport {
	switch {
	case !t.configured:
		return Teleport{State: "off"}
	case t.tokenFault != "" && !t.azure && !t.hasIdentity:
		return Teleport{
			Degraded, fmt.Sprintf("the join token in %s is %s", survey.TeleportToken, t.tokenFault),
			"Give teleport.joinToken a value and run `nodeagent apply`, or write the token to that file.",
		}
	case t.unit != nil && !t.unit.Healthy:
		return Teleport{Degraded, fmt.Sprintf("%s is %s (%s)", teleportUnit, t.unit.Active, t.unit.Sub), "Read `journalctl -u teleport`."}
	}
	return Teleport{State: "ok"}
}
