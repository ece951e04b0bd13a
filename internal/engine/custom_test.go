package engine_test

import (
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/nodeagent/nodeagent/internal/engine"
	"github.com/nodeagent/nodeagent/internal/host/treetest"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/fault"
	"github.com/nodeagent/nodeagent/internal/model/redact"
)

const (
	shipper      = "shipper.service"
	shipperToken = "/etc/shipper/token"
	imageUnit    = "iscsid.service"
	imageLink    = desired.UnitDir + "/multi-user.target.wants/" + imageUnit
)

// custom has an operator's unit with a secret file, and disables one of the image's.
func custom(token string) engine.Target {
	return engine.Target{mainPart: &desired.State{
		Files: []desired.File{
			{Path: desired.UnitDir + "/" + shipper, Mode: 0o644, Content: []byte("unit"), Effects: restart(shipper), Custom: true},
			{Path: shipperToken, Mode: 0o600, Content: []byte(token), Display: []byte(desired.AllSecret), Effects: restart(shipper), Custom: true},
		},
		Units: []desired.Unit{
			{Name: shipper, LinkedIn: []string{"multi-user.target.wants", "kubelet.service.requires"}, Custom: true, NoBootWait: true},
			{Name: imageUnit, LinkedIn: []string{"multi-user.target.wants"}, Custom: true, NoBootWait: true, Disabled: true},
		},
	}}
}

func withImageUnit(m *machine) {
	treetest.Link(m.t, m.dir, imageLink, "/usr/lib/systemd/system/"+imageUnit)
	m.node.Running[imageUnit] = ""
}

func customScenarios() []scenario {
	applied := func(m *machine) { withImageUnit(m); m.mustApply(custom("a")) }
	return []scenario{
		{"operator's unit", withImageUnit, func(m *machine) error { return m.apply(custom("a")) }},
		{"operator's file", applied, func(m *machine) error { return m.apply(custom("b")) }},
		{"operator's unit removed", applied, func(m *machine) error { return m.apply(nothing()) }},
	}
}

// shipperReads has the unit end up in a state, whenever it starts on a token that is a key of states.
func (m *machine) shipperReads(states map[string]string) {
	m.intercept = func(op, name string) error {
		if name == shipper {
			token, _ := os.ReadFile(m.dir + shipperToken)
			if m.node.States[shipper] = states[string(token)]; op == "stop" {
				delete(m.node.States, shipper)
			}
		}
		return nil
	}
}

func (m *machine) calls(act func(), want ...string) {
	m.t.Helper()
	m.node.Calls = nil
	if act(); !slices.Equal(m.node.Calls, want) {
		m.t.Fatalf("calls %q, want %q", m.node.Calls, want)
	}
}

func TestOperatorsUnitComesAndGoes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMachine(t)
		withImageUnit(m)
		before := m.snapshot()
		m.calls(func() { m.mustApply(custom("a")) }, "daemon-reload", "stop "+imageUnit, "start "+shipper)
		m.calls(func() { m.mustApply(custom("a")) })
		m.calls(func() { m.mustApply(custom("b")) }, "restart "+shipper)
		// systemd must still know the unit's ExecStop.
		m.calls(func() { m.mustApply(nothing()) }, "stop "+shipper, "daemon-reload", "start "+imageUnit)
		m.expect(before)
	})
}

func TestScriptRunsOncePerChange(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMachine(t)
		m.shipperReads(map[string]string{"a": "inactive/dead", "b": "inactive/dead"})
		m.mustApply(custom("a"))
		m.calls(func() { m.mustApply(custom("a")) })
		m.calls(func() { m.mustApply(custom("b")) }, "start "+shipper)
	})
}

func TestUnitThatFailsUndoesTheChange(t *testing.T) {
	for _, state := range []string{"failed/failed", "activating/auto-restart"} {
		synctest.Test(t, func(t *testing.T) {
			m := newMachine(t)
			m.shipperReads(map[string]string{"bad": state})
			fresh := m.snapshot()
			wantCode(t, m.apply(custom("bad")), fault.UnitFailed)
			m.expect(fresh)
			if left := m.node.States[shipper]; left != "" {
				t.Fatalf("a unit that has no file is left %s", left)
			}

			m.mustApply(custom("a"))
			good := m.snapshot()
			wantCode(t, m.apply(custom("bad")), fault.UnitFailed)
			m.expect(good)
			if left := m.node.States[shipper]; left != "" {
				t.Fatalf("with the old file back, the unit is %s", left)
			}
		})
	}
}

func TestEarlierFailureIsNotBlamedOnTheChange(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMachine(t)
		m.mustApply(custom("a"))
		m.node.States[shipper] = "failed/failed"
		m.mustApply(custom("b"))
		if w := m.last.Warnings; len(w) != 1 || !strings.Contains(w[0].Message, "had failed before") {
			t.Fatalf("warnings: %v", w)
		}
	})
}

func TestRollbackStartsAUnitThatRanToItsEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMachine(t)
		m.shipperReads(map[string]string{"b": "inactive/dead"})
		m.mustApply(custom("a"))
		m.mustApply(custom("b"))
		m.calls(func() { _, _ = m.rollback() }, "start "+shipper)
	})
}

func TestBootQueuesTheUnitAndConfirmWatchesIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMachine(t)
		m.opts.Mode = engine.Boot
		m.calls(func() { m.mustApply(custom("a")) }, "daemon-reload", "queue start "+shipper)
		watch := func() error {
			return m.run(t.Context(), func(e *engine.Engine) error { return e.WatchChanged(t.Context()) })
		}
		if err := m.run(t.Context(), (*engine.Engine).Confirm); err != nil {
			t.Fatal(err)
		}
		m.mustApply(custom("b"))
		if err := watch(); err != nil {
			t.Fatal(err)
		}
		m.node.States[shipper] = "failed/failed"
		wantCode(t, watch(), fault.UnitFailed)
	})
}

func TestNothingIsShownAtASecretFilesPath(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMachine(t)
		treetest.Write(t, m.dir, shipperToken, 0o600, "[section]\nenabled = true\n")
		for _, target := range []engine.Target{custom("a"), nothing()} {
			changes := m.mustApply(target).Changes
			var seen bool
			for _, c := range changes {
				if before, after := c.Texts(redact.New()); c.Name == shipperToken {
					seen = before == desired.AllSecret && after == desired.AllSecret
				}
			}
			if !seen {
				t.Fatalf("changes: %v", changes)
			}
		}
	})
}
