package status

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/nodeagent/nodeagent/internal/agent"
	"github.com/nodeagent/nodeagent/internal/host/tree"
	"github.com/nodeagent/nodeagent/internal/model/paths"
)

// Teleport is the state of remote access to the node.
type Teleport struct {
	// State is off, ok or degraded.
	State  string `json:"state"`
	Reason string `json:"reason,omitempty"`
	Fix    string `json:"fix,omitempty"`
}

// Degraded is the State of a Teleport that is configured and cannot let anyone in.
const Degraded = "degraded"

func teleportState(n *agent.Snapshot, services []Service) Teleport {
	config, err := n.Root.ReadFile(paths.TeleportConfig)
	configured := err == nil
	needsToken := !bytes.Contains(config, []byte("method: azure"))
	if n.Compiled() {
		section := n.Resolved.Config.Config.Teleport
		configured = section.ProxyServer != ""
		needsToken = section.JoinMethod != "azure"
	}
	if !configured {
		return Teleport{State: "off"}
	}
	if token, err := n.Root.ReadFile(paths.TeleportToken); needsToken && len(bytes.TrimSpace(token)) == 0 && !teleportJoined(n.Root) {
		problem := "empty"
		if err != nil {
			problem = "missing"
		}
		return Teleport{
			Degraded, fmt.Sprintf("the join token in %s is %s", paths.TeleportToken, problem),
			"Give teleport.joinToken a value and run `nodeagent apply`, or write the token to that file.",
		}
	}
	if unit, known := findService(services, paths.TeleportUnit); known && !unit.Healthy {
		return Teleport{Degraded, fmt.Sprintf("%s is %s (%s)", unit.Name, unit.Active, unit.Sub), "Read `journalctl -u teleport`."}
	}
	return Teleport{State: "ok"}
}

// teleportJoined looks into Teleport's database, which exists from the first start, and has a key below /ids/
// from the join on.
func teleportJoined(root tree.Root) bool {
	return slices.ContainsFunc([]string{"/teleport/proc/sqlite.db", "/teleport/proc/sqlite.db-wal"}, func(name string) bool {
		content, _ := root.ReadFile(name)
		return bytes.Contains(content, []byte("/ids/"))
	})
}
