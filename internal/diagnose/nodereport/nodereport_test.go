package nodereport

import (
	"context"
	"encoding/json"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/nodeagent/nodeagent/internal/agent"
	"github.com/nodeagent/nodeagent/internal/agent/report"
	"github.com/nodeagent/nodeagent/internal/config"
	"github.com/nodeagent/nodeagent/internal/diagnose/diagnosetest"
	"github.com/nodeagent/nodeagent/internal/diagnose/verify"
	"github.com/nodeagent/nodeagent/internal/host/kubeapi"
	"github.com/nodeagent/nodeagent/internal/host/tree"
	"github.com/nodeagent/nodeagent/internal/model/fault"
	"github.com/nodeagent/nodeagent/internal/model/paths"
)

const (
	password = "Zk4-mirror-9Qw7x"
	sections = "profile: upstream\nreport: {node: true}\nnode: {labels: {team: shop}}\n" +
		"containerd: {registries: {a.test: {mirrors: [{endpoint: 'https://m.test', credentials: {username: u, password: " + password + "}}]}}}\n"
)

func TestState(t *testing.T) {
	for name, c := range map[string]struct {
		harm                     func(*diagnosetest.Node)
		recorded                 func(*agent.Snapshot)
		outcome, reason, message string
	}{
		"healthy": {outcome: "applied", reason: "AsConfigured", message: "the node runs config "},
		"an edited file": {
			harm:    func(n *diagnosetest.Node) { n.Write(paths.ContainerdConfig, "version = 2 # "+password) },
			outcome: "applied", reason: "Drifted", message: "FILE_CHANGED " + paths.ContainerdConfig,
		},
		"a bad config on disk": {
			harm:    func(n *diagnosetest.Node) { n.Write(config.DefaultDir+"/a.yaml", "kubelt: {}") },
			outcome: "applied", reason: "Failed", message: "CONFIG_INVALID",
		},
		"a failed run": {
			recorded: func(n *agent.Snapshot) {
				n.LastRun = &report.Run{Outcome: report.Failed, Error: &report.Error{Code: fault.NoSpace, Message: "with " + password}}
			},
			outcome: "failed", reason: "Failed", message: "NO_SPACE",
		},
		"a hold": {
			recorded: func(n *agent.Snapshot) { n.State.Hold = &report.Hold{Reason: "the kubelet is down"} },
			outcome:  "rolled-back", reason: "Held", message: "the kubelet is down",
		},
	} {
		t.Run(name, func(t *testing.T) {
			n := diagnosetest.New(t, sections)
			if c.harm != nil {
				c.harm(n)
			}
			snapshot := n.Snapshot()
			if c.recorded != nil {
				c.recorded(snapshot)
			}
			s := stateOf(snapshot, verify.Run(t.Context(), snapshot, false))
			if s.annotations[prefix+"outcome"] != c.outcome || s.reason != c.reason || !strings.Contains(s.message, c.message) || strings.Contains(s.message, password) {
				t.Errorf("got %+v", s)
			}
			if s.annotations[prefix+"config-hash"] != snapshot.State.ConfigHash || s.annotations[prefix+"generation"] != "1" || s.labels["team"] != "shop" {
				t.Errorf("got %+v", s)
			}
		})
	}
}

func TestPatch(t *testing.T) {
	const (
		reported = `{"metadata": {
			"labels": {"team": "shop", "tier": "", "theirs": "x"},
			"annotations": {"nodeagent.io/config-hash": "a", "nodeagent.io/labels": "team,tier", "nodeagent.io/theirs": "x"}},
			"status": {"conditions": [{"type": "Ready", "status": "True"}, {"type": "NodeagentProblem", "status": "True", "reason": "Held", "message": "m"}]}}`
		at = `"2026-01-02T00:00:00Z"`
	)
	with := func(hash, reason string, labels map[string]string, keys string) state {
		s := state{annotations: map[string]string{prefix + "config-hash": hash}, labels: labels, reason: reason, message: "m"}
		if labels != nil {
			s.annotations[labelsKey] = keys
		}
		return s
	}
	same := map[string]string{"team": "shop", "tier": ""}
	for name, c := range map[string]struct {
		node  string
		state state
		want  string
	}{
		"no change":      {reported, with("a", "Held", same, "team,tier"), ""},
		"unknown labels": {reported, with("a", "Held", nil, ""), ""},
		"another hash":   {reported, with("b", "Held", same, "team,tier"), `{"metadata":{"annotations":{"nodeagent.io/config-hash":"b"}},"status":{}}`},
		"other labels": {
			reported, with("a", "Held", map[string]string{"team": "ops"}, "team"),
			`{"metadata":{"labels":{"team":"ops","tier":null},"annotations":{"nodeagent.io/labels":"team"}},"status":{}}`,
		},
		"another problem": {
			reported, with("a", "Drifted", same, "team,tier"),
			`{"metadata":{},"status":{"conditions":[{"type":"NodeagentProblem","status":"True","reason":"Drifted","message":"m","lastHeartbeatTime":` + at + `}]}}`,
		},
		"mended": {
			reported, with("a", noProblem, same, "team,tier"),
			`{"metadata":{},"status":{"conditions":[{"type":"NodeagentProblem","status":"False","reason":"AsConfigured","message":"m","lastHeartbeatTime":` +
				at + `,"lastTransitionTime":` + at + `}]}}`,
		},
		"dropped": {
			reported, state{},
			`{"metadata":{"annotations":{"nodeagent.io/config-hash":null,"nodeagent.io/labels":null}},"status":{"conditions":[{"type":"NodeagentProblem","$patch":"delete"}]}}`,
		},
		"never on": {`{}`, state{}, ""},
	} {
		var node kubeapi.Node
		if err := json.Unmarshal([]byte(c.node), &node); err != nil {
			t.Fatal(err)
		}
		got := ""
		if patch, needed := c.state.patchFor(node, time.Date(2026, 1, 2, 0, 0, 0, 0, time.UTC)); needed {
			text, _ := json.Marshal(patch)
			got = string(text)
		}
		if got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestGivesUpWithTheCause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		written, err := Send(ctx, &agent.Agent{Root: tree.New(t.TempDir())})
		if written || ctx.Err() == nil || fault.CodeOf(err) != fault.NotReported || !strings.Contains(err.Error(), "has not joined") {
			t.Errorf("got %v, %v", written, err)
		}
	})
}
