package live

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	systemd "github.com/coreos/go-systemd/v22/dbus"

	"github.com/nodeagent/nodeagent/internal/host/sdbus/sdbustest"
	"github.com/nodeagent/nodeagent/internal/host/tree"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

// fakeUnit is how systemd behaves for the one unit of a test.
type fakeUnit struct {
	state string
	// A job leaves the unit in stateAfter and signals result. Without a result its signal is lost.
	stateAfter, result string
	stuck              bool
	refusals           map[string]string
}

// node returns a node with that systemd, and a function that lists the calls which changed something.
func (u fakeUnit) node(t *testing.T) (*Node, func() string) {
	var mu sync.Mutex
	var calls []string
	server := sdbustest.Start(t, func(method string, args []any) sdbustest.Reply {
		if method == "ListUnitsByNames" {
			status := systemd.UnitStatus{ActiveState: u.state}
			if u.stuck {
				status.JobId = sdbustest.JobID
			}
			return sdbustest.Units(status)
		}
		call := strings.TrimSuffix(method, "Unit")
		if call == "Kill" {
			call = fmt.Sprint("Kill:", args[1], ":", args[2])
		}
		mu.Lock()
		defer mu.Unlock()
		calls = append(calls, call)
		switch {
		case u.refusals[call] != "":
			return sdbustest.Reply{Error: u.refusals[call]}
		case call == "Kill:main:15" && !u.stuck:
			u.state = "inactive"
		case call != "ResetFailed" && method != "KillUnit":
			u.state = u.stateAfter
			return sdbustest.Reply{Body: []any{sdbustest.Job}, JobResult: u.result}
		}
		return sdbustest.Reply{}
	})
	n := &Node{bus: server.Bus(t), jobTimeout: time.Minute, jobPoll: time.Millisecond}
	if u.result != "" && u.refusals == nil {
		n.jobPoll = time.Hour // only the signal can end the wait
	}
	return n, func() string {
		mu.Lock()
		defer mu.Unlock()
		return strings.Join(calls, " ")
	}
}

func TestControl(t *testing.T) {
	auditd := fakeUnit{state: "active", stateAfter: "active", refusals: map[string]string{"Stop": refuseManualStop, "Restart": refuseManualStop}}
	refuses := func(call, refusal string) map[string]string { return map[string]string{call: refusal} }
	tests := []struct {
		name       string
		action     desired.Action
		unit       fakeUnit
		calls, err string
	}{
		{"start", desired.Start, fakeUnit{result: "done"}, "ResetFailed Start", ""},
		{"start before it is loaded", desired.Start, fakeUnit{stateAfter: "active", refusals: refuses("ResetFailed", noSuchUnit)}, "ResetFailed Start", ""},
		{"start of a masked unit", desired.Start, fakeUnit{refusals: refuses("Start", "UnitMasked")}, "ResetFailed Start", "cannot start a.service: refused with UnitMasked"},
		{"a failed job", desired.Start, fakeUnit{result: "dependency"}, "ResetFailed Start", `cannot start a.service: the job's result is "dependency"`},
		{"a lost signal", desired.Start, fakeUnit{stateAfter: "active"}, "ResetFailed Start", ""},
		{"a lost signal of a failure", desired.Start, fakeUnit{stateAfter: "failed"}, "ResetFailed Start", `result is "failed"`},
		{"stop", desired.Stop, fakeUnit{result: "done"}, "Stop ResetFailed", ""},
		{"a lost signal of a stop", desired.Stop, fakeUnit{stateAfter: "failed"}, "Stop ResetFailed", ""},
		{"stop of a unit that is not loaded", desired.Stop, fakeUnit{refusals: refuses("Stop", noSuchUnit)}, "Stop", ""},
		{"stop of auditd", desired.Stop, auditd, "Stop Kill:main:15", ""},
		{"restart of auditd", desired.Restart, auditd, "ResetFailed Restart Kill:main:15 Start", ""},
		{"restart at the start limit", desired.Restart, fakeUnit{state: "failed", result: "done"}, "ResetFailed Restart", ""},
		{"restart of a stopped unit", desired.Restart, fakeUnit{state: "inactive"}, "", ""},
		{"reload", desired.Reload, fakeUnit{state: "active", result: "done"}, "Reload", ""},
		{"reload during a reload", desired.Reload, fakeUnit{state: "reloading", result: "done"}, "Reload", ""},
		{"reload before the start", desired.Reload, fakeUnit{state: "activating"}, "", ""},
		{"reload of a failed unit", desired.Reload, fakeUnit{state: "failed"}, "", ""},
		{"hangup", desired.Hangup, fakeUnit{state: "active"}, "Kill:main:1", ""},
		{"hangup between two starts", desired.Hangup, fakeUnit{state: "activating", refusals: refuses("Kill:main:1", noSuchProcess)}, "Kill:main:1", ""},
		{"hangup of a stopped unit", desired.Hangup, fakeUnit{state: "inactive"}, "", ""},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			n, calls := tt.unit.node(t)
			if err := n.Control(t.Context(), tt.action, "a.service", true); err != nil && tt.err == "" {
				t.Error(err)
			} else if tt.err != "" {
				wantFault(t, err, fault.UnitFailed, tt.err)
			}
			if calls() != tt.calls {
				t.Errorf("called %q, want %q", calls(), tt.calls)
			}
		})
	}
}

func TestAJobThatNeverEnds(t *testing.T) {
	for _, refusals := range []map[string]string{nil, {"Stop": refuseManualStop}} {
		n, _ := fakeUnit{state: "active", stateAfter: "deactivating", stuck: true, refusals: refusals}.node(t)
		if err := n.Control(t.Context(), desired.Stop, "a.service", false); err != nil {
			t.Errorf("without waiting: %v", err)
		}
		n.jobTimeout = 300 * time.Millisecond
		wantFault(t, n.Control(t.Context(), desired.Stop, "a.service", true), fault.UnitFailed, "not finished after 300ms")
	}
}

func TestExtendStartTimeout(t *testing.T) {
	root := tree.New(t.TempDir())
	read := make(chan string, 1)
	server := sdbustest.Start(t, func(method string, _ []any) sdbustest.Reply {
		dropIn, _ := root.ReadFile("/run/systemd/system/a.service.d/00-nodeagent-timeout.conf")
		read <- method + " " + string(dropIn)
		return sdbustest.Reply{}
	})
	if err := (&Node{root: root, bus: server.Bus(t)}).ExtendStartTimeout(t.Context(), "a.service", 290*time.Second); err != nil {
		t.Fatal(err)
	}
	if got := <-read; got != "Reload [Service]\nTimeoutStartSec=290\n" {
		t.Errorf("systemd saw %q", got)
	}
}
