package engine_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/nodeagent/nodeagent/internal/engine"
	"github.com/nodeagent/nodeagent/internal/host/hosttest"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

func (m *machine) wantCalls(want ...string) {
	m.t.Helper()
	if diff := cmp.Diff(want, m.node.Calls); diff != "" {
		m.t.Fatalf("calls (-want +got):\n%s", diff)
	}
	m.node.Calls = nil
}

func TestOnlyWhatChangedRestarts(t *testing.T) {
	onMachine(t, func(_ *testing.T, m *machine) {
		target := full("a")
		target[mainPart].Files[1].EffectKey = []byte("settings")
		m.mustApply(target)
		m.wantCalls("sysctl kernel.panic", "daemon-reload", "stop sshkeys.service", "start auditd.service", "load-audit-rules",
			"restart containerd.service", "restart kubelet.service")
		m.mustApply(target)
		m.wantCalls()

		target[mainPart].Files[2].Content = []byte("another mirror")
		target[mainPart].Files[1].Content = []byte("other labels")
		m.mustApply(target)
		m.wantCalls()

		target[mainPart].Files[1].Content, target[mainPart].Files[1].EffectKey = []byte("x"), []byte("other settings")
		m.mustApply(target)
		m.wantCalls("restart kubelet.service")
	})
}

func TestBootNeverWaitsForWhatComesAfter(t *testing.T) {
	onMachine(t, func(t *testing.T, m *machine) {
		m.opts.Mode = engine.Boot
		m.node.Reboot()
		m.mustApply(full("a"))
		m.wantCalls("sysctl kernel.panic", "daemon-reload", "start auditd.service", "load-audit-rules")
		if !m.last.Record().Pending {
			t.Error("the change is not pending")
		}

		m.node.FinishBoot() // as under cloud-init
		m.mustApply(full("bb"))
		m.wantCalls("sysctl kernel.panic", "queue restart containerd.service", "queue restart kubelet.service")
	})
}

func TestBootUnitComesFirstAndGoesLast(t *testing.T) {
	onMachine(t, func(t *testing.T, _ *machine) {
		const wants = desired.UnitDir + "/multi-user.target.wants"
		link, sync, config := wants+"/"+desired.Nodeagent, [2]string{"sync", wants}, [2]string{"replace", containerdConfig}
		ops, _, _ := trace(t, scenarios()[0])
		if at := slices.Index(ops, sync); slices.Index(ops, [2]string{"replace", link}) > at || at > slices.Index(ops, config) {
			t.Errorf("a file is replaced before the boot would recover it: %v", ops)
		}
		ops, _, _ = trace(t, scenarios()[3])
		if slices.Index(ops, [2]string{"remove", link}) < slices.Index(ops, [2]string{"sync", "/etc/containerd"}) {
			t.Errorf("the unit goes before the files are back: %v", ops)
		}
	})
}

func TestSysctls(t *testing.T) {
	onMachine(t, func(t *testing.T, m *machine) {
		m.node.Sysctls["high"], m.node.Sysctls["plain"] = "900", "7"
		m.mustApply(engine.Target{mainPart: &desired.State{Sysctls: []desired.Sysctl{
			{Key: "high", Value: "100", Floor: true}, {Key: "low", Value: "100", Floor: true},
			{Key: "plain", Value: "1"}, {Key: "missing.default", Value: "1", Optional: true},
		}}})
		m.wantCalls("sysctl low", "sysctl plain")
		m.mustApply(nothing())
		if diff := cmp.Diff(map[string]string{"high": "900", "low": "100", "plain": "7"}, m.node.Sysctls); diff != "" {
			t.Error(diff)
		}

		before, target := m.snapshot(), full("a")
		target[mainPart].Sysctls = []desired.Sysctl{{Key: "missing.typo", Value: "1"}}
		wantCode(t, m.apply(target), fault.Sysctl)
		m.expect(before)
	})
}

func TestUnhealthyChangeIsUndone(t *testing.T) {
	onMachine(t, func(t *testing.T, m *machine) {
		m.mustApply(full("a"))
		before, target := m.snapshot(), full("bb")
		target[mainPart].Files[0].Content = []byte(hosttest.Poison)
		m.node.Calls = nil
		err := m.apply(target)
		wantCode(t, err, fault.Unhealthy)
		m.expect(before)
		// The kubelet was never reached, so it is not disturbed.
		m.wantCalls("sysctl kernel.panic", "restart containerd.service", "sysctl kernel.panic", "restart containerd.service")
		if failure, _ := errors.AsType[*fault.Error](err); !slices.Contains(failure.Logs, hosttest.Poison) {
			t.Errorf("the logs are not those of the failed start: %q", failure.Logs)
		}
		if m.last.Record().Hold == nil || !slices.Equal(m.last.Recovered, []string{desired.Containerd}) {
			t.Errorf("hold %v, recovered %v", m.last.Record().Hold, m.last.Recovered)
		}
		if m.mustApply(full("a")); m.last.Record().Hold != nil {
			t.Error("apply does not end the hold")
		}
	})
}

func TestServiceThatWasDownIsNotBlamedOnTheChange(t *testing.T) {
	onMachine(t, func(t *testing.T, m *machine) {
		m.node.Running[desired.Kubelet] = hosttest.Poison
		target := full("a")
		target[mainPart].Files[1].Content = []byte("still " + hosttest.Poison)
		m.mustApply(target)
		if w := m.last.Warnings; len(w) != 1 || !strings.Contains(w[0].Message, "kubelet.service was already down before the change") {
			t.Errorf("warnings: %v", w)
		}
	})
}

func TestSignalAtEveryStepEndsCleanly(t *testing.T) {
	onMachine(t, func(t *testing.T, _ *machine) {
		ops, before, after := trace(t, scenarios()[2])
		interrupted := 0
		for point := range ops {
			m := newMachine(t)
			m.mustApply(full("a"))
			ctx, cancel := context.WithCancel(t.Context())
			stop := stopAt(point, errDead)
			m.intercept = func(op, name string) error {
				if stop(op, name) != nil {
					cancel()
				}
				return nil
			}
			if _, err := m.applyIn(ctx, full("bb")); err == nil {
				m.expect(after)
			} else {
				wantCode(t, err, fault.Interrupted)
				m.expect(before)
				interrupted++
			}
			cancel()
		}
		if interrupted == 0 {
			t.Error("no run was interrupted")
		}
	})
}

func TestHungSystemdLeavesTheOldFiles(t *testing.T) {
	onMachine(t, func(t *testing.T, m *machine) {
		before := m.snapshot()
		m.intercept = func(op, _ string) error {
			if op == "daemon-reload" {
				return fault.New(fault.Systemd, "no answer")
			}
			return nil
		}
		wantCode(t, m.apply(full("a")), fault.Systemd)
		m.expect(before)
	})
}

func TestDisksAreMountedUnderStoppedServices(t *testing.T) {
	onMachine(t, func(t *testing.T, m *machine) {
		m.opts.Mode = engine.Boot
		m.node.Attached[2] = true
		want := only(full("a")[mainPart].Files[3])
		want.Disks = []desired.Disk{{LUN: 2, MountPoint: "/var/lib/kubelet", Users: []string{desired.Containerd, desired.Kubelet}}}
		m.mustApply(engine.Target{mainPart: only(want.Files...)})
		m.node.Calls = nil
		if err := m.run(t.Context(), func(e *engine.Engine) error {
			if _, err := e.MountDisks(t.Context(), want.Disks); err != nil {
				return err
			}
			p, err := e.Plan(t.Context(), engine.Target{mainPart: want})
			if err != nil {
				return err
			}
			return e.Apply(t.Context(), p, engine.Commit{})
		}); err != nil {
			t.Fatal(err)
		}
		m.wantCalls("stop kubelet.service", "stop containerd.service", "mount /var/lib/kubelet", "load-audit-rules",
			"queue start containerd.service", "queue start kubelet.service")
		if p, err := m.last.PlanUndo(t.Context(), *m.last.Record().Abort); err != nil || !strings.Contains(strings.Join(p.Notes, "\n"), "LUN 2 stays formatted") {
			t.Errorf("rollback: %v, %v", p, err)
		}
	})
}

func TestBootOnlyQueuesAUnitThatSaysSo(t *testing.T) {
	onMachine(t, func(t *testing.T, m *machine) {
		m.opts.Mode = engine.Boot
		target := engine.Target{mainPart: &desired.State{Units: []desired.Unit{
			{Name: "early.service", Running: true},
			{Name: "late.service", Running: true, NoBootWait: true},
		}}}
		m.mustApply(target)
		m.wantCalls("start early.service", "queue start late.service")

		// An undo has no desired state, so it must know from the record.
		m.mustApply(nothing())
		m.wantCalls("queue stop early.service", "queue stop late.service")
		if err := m.run(t.Context(), func(e *engine.Engine) error {
			p, err := e.PlanUndo(t.Context(), *e.Record().Abort)
			if err != nil {
				return err
			}
			return e.Apply(t.Context(), p, engine.Commit{})
		}); err != nil {
			t.Fatal(err)
		}
		m.wantCalls("start early.service", "queue start late.service")

		m.opts.Mode = engine.Manual
		clear(m.node.Running)
		m.mustApply(target)
		m.wantCalls("start early.service", "start late.service")
	})
}
