// Package report holds the account of one run: what -o json prints, and what status reads later.
// Nothing in it is secret.
package report

import (
	"encoding/json"
	"time"

	"github.com/nodeagent/nodeagent/internal/format/kubeletplan"
	"github.com/nodeagent/nodeagent/internal/host/tree"
	"github.com/nodeagent/nodeagent/internal/model/change"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/fault"
	"github.com/nodeagent/nodeagent/internal/model/paths"
)

// Outcome says how a run ended.
type Outcome string

// For a dry run, Changed and Unchanged say what would happen.
const (
	Changed   Outcome = "changed"
	Unchanged Outcome = "unchanged"
	// Refused runs touched nothing, because the config or the command line is wrong.
	Refused Outcome = "refused"
	Failed  Outcome = "failed"
	// RolledBack runs failed after they had begun, and undid their changes.
	RolledBack Outcome = "rolled-back"
	// LastGood is a boot that failed with the config on disk, and kept the last good one in force.
	LastGood Outcome = "last-good"
)

// Run is the account of one plan, apply, rollback or hook.
type Run struct {
	Command string  `json:"command"`
	Outcome Outcome `json:"outcome"`
	DryRun  bool    `json:"dryRun"`
	// Live is false under --root, where Effects are only what a running node would need.
	Live bool `json:"live"`

	Version string    `json:"version,omitempty"`
	User    string    `json:"user,omitempty"`
	Started time.Time `json:"started,omitzero"`
	// Millis is the length of the whole run.
	Millis  float64  `json:"millis,omitempty"`
	Timings []Timing `json:"timings,omitempty"`

	ConfigHash string `json:"configHash,omitempty"`
	// ConfigPaths is empty when the config came from its default place.
	ConfigPaths []string `json:"configPaths,omitempty"`
	Generation  int      `json:"generation,omitempty"`

	Changes    []change.Change      `json:"changes"`
	Effects    []desired.Effect     `json:"effects"`
	Kubelet    *kubeletplan.Summary `json:"kubelet,omitempty"`
	Registries []Endpoint           `json:"registries,omitempty"`

	Problems diag.Problems   `json:"problems,omitempty"`
	Warnings []fault.Warning `json:"warnings,omitempty"`
	Notes    []string        `json:"notes,omitempty"`
	// Recovered names the services that were healthy again after a rollback.
	Recovered []string `json:"recovered,omitempty"`
	Error     *Error   `json:"error,omitempty"`
}

// Timing is the length of one phase.
type Timing struct {
	Phase  string  `json:"phase"`
	Millis float64 `json:"millis"`
}

// State sums up what the state directory says of the node.
type State struct {
	// Applied is false before the first generation. ConfigHash and Generation are those of the current one.
	Applied    bool
	ConfigHash string
	Generation int
	// SecretsRevision says where its secret files came from, and nothing about them. It is empty if it has none.
	SecretsRevision string
	// Pending is set from a change at boot until the services have been found healthy.
	Pending bool
	// Hold is nil unless a rollback is being held.
	Hold *Hold
	// Files are the regular files that nodeagent owns, Teleport's included.
	Files []OwnedFile
}

// Hold says since when and why boots keep the config on disk out of force.
type Hold struct {
	Time   time.Time `json:"time"`
	Reason string    `json:"reason"`
}

// OwnedFile is a file as nodeagent last wrote it.
type OwnedFile struct {
	Path string
	// SHA256 is that of the content, in hex. It may be that of a secret, and is never shown.
	SHA256 string
	// Display is the content with its secrets redacted, or nil when it has none.
	Display []byte
}

// Endpoint is one place that containerd asks for a registry's images.
type Endpoint struct {
	Registry    string `json:"registry"`
	URL         string `json:"url,omitempty"`
	Upstream    bool   `json:"upstream"`
	Credentials bool   `json:"credentials"`
}

// Error is why a run failed.
type Error struct {
	Code    fault.Code `json:"code"`
	Message string     `json:"message"`
	Hint    string     `json:"hint,omitempty"`
	Logs    []string   `json:"logs,omitempty"`
}

// Line is the one line that goes to the journal and the console.
func (e Error) Line() string { return "nodeagent: " + string(e.Code) + ": " + e.Message }

// Where reports are kept. A running node writes ThisBoot on every run, in memory. LastChange is written
// only by a run that changed something or failed, so that a run with nothing to do writes no disk.
const (
	ThisBoot   = "/run/nodeagent/last-run.json"
	LastChange = paths.StateDir + "/last-run.json"
)

// Read returns a stored report, or nil when there is none that can be read.
func Read(root tree.Root, name string) *Run {
	var run Run
	if data, err := root.ReadFile(name); err != nil || json.Unmarshal(data, &run) != nil {
		return nil
	}
	return &run
}

// Last returns the report of the last run, or nil.
func Last(root tree.Root) *Run {
	if run := Read(root, ThisBoot); run != nil {
		return run
	}
	return Read(root, LastChange)
}
