package engine_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/nodeagent/nodeagent/internal/engine"
	"github.com/nodeagent/nodeagent/internal/host/hosttest"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

var largePool = desired.PoolKey(1 << 30)

// countingNode has a kubelet that counts huge pages and swap as it starts, and must not start beside swap
// unless its config has the word.
type countingNode struct {
	*hosttest.Node
	t *testing.T
}

func (n countingNode) Control(ctx context.Context, action desired.Action, unit string, wait bool) error {
	if err := n.Node.Control(ctx, action, unit, wait); err != nil || unit != desired.Kubelet {
		return err
	}
	if swap, _ := n.Sysctl(desired.SwapSize); swap != "0" && !strings.Contains(n.Running[unit], "swap") {
		n.t.Errorf("the kubelet starts beside %s of swap", swap)
	}
	n.count()
	return nil
}

func (n countingNode) count() {
	for _, key := range []string{desired.DefaultPool, largePool, desired.SwapSize} {
		n.Running["counted "+key], _ = n.Sysctl(key)
	}
}

func withMemory(small, large, swap string) engine.Target {
	want := &desired.State{Files: []desired.File{{Path: kubeletConfig, Mode: 0o600, Content: []byte("plain"), Effects: restart(desired.Kubelet)}}}
	if swap != "0" {
		want.Files[0].Content = []byte("swap")
	}
	want.Sysctls = slices.DeleteFunc([]desired.Sysctl{
		{Key: largePool, Value: large}, {Key: desired.DefaultPool, Value: small}, {Key: desired.SwapSize, Value: swap},
	}, func(s desired.Sysctl) bool { return s.Value == "" })
	return engine.Target{mainPart: want}
}

func memoryScenarios() []scenario {
	none, some, other := withMemory("", "", "0"), withMemory("512", "", "4Gi"), withMemory("64", "2", "1Gi")
	after := func(targets ...engine.Target) func(*machine) {
		return func(m *machine) {
			m.opts.Live = countingNode{m.node, m.t}
			for _, target := range targets {
				m.mustApply(target)
			}
		}
	}
	apply := func(target engine.Target) func(*machine) error {
		return func(m *machine) error { return m.apply(target) }
	}
	rollback := func(m *machine) error {
		_, err := m.rollback()
		return err
	}
	return []scenario{
		{"adding", after(none), apply(some)},
		{"resizing", after(some), apply(other)},
		{"dropping", after(other), apply(none)},
		{"rolling back the adding", after(none, other), rollback},
		{"rolling back the dropping", after(other, none), rollback},
	}
}

// TestStopAtEveryStepOfAMemoryChange also holds the kubelet's count to the kernel's, since both are in a snapshot.
func TestStopAtEveryStepOfAMemoryChange(t *testing.T) {
	t.Parallel()
	for _, s := range memoryScenarios() {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			var ops [][2]string
			var before, after snapshot
			synctest.Test(t, func(t *testing.T) { ops, before, after = trace(t, s) })
			if !slices.Contains(ops, [2]string{"sysctl", desired.SwapSize}) || !slices.Contains(ops, [2]string{"restart", desired.Kubelet}) {
				t.Fatalf("the steps are %v", ops)
			}
			for point := range ops {
				for failure, code := range failures {
					if code != "" && code != fault.IO {
						continue // the other errors take the same path
					}
					synctest.Test(t, func(t *testing.T) {
						m := newMachine(t)
						s.setup(m)
						t.Logf("stopped with %q at %v", failure, ops[point])
						m.intercept = stopAt(point, failure)
						err := s.act(m)
						m.intercept = nil
						if code != "" {
							checkError(m, err, code, ops[point][1], before, after)
						}
						checkRecovery(m, before, after)
					})
				}
			}
		})
	}
}

// stingyNode grants at most step more pages with each write, and never more than most.
type stingyNode struct {
	*hosttest.Node
	step, most int
}

func (n *stingyNode) SetSysctl(key, value string) error {
	if key == desired.DefaultPool {
		var have, want int
		_, _ = fmt.Sscan(n.Sysctls[key], &have)
		_, _ = fmt.Sscan(value, &want)
		value = fmt.Sprint(min(want, have+n.step, n.most))
	}
	return n.Node.SetSysctl(key, value)
}

func TestAShortfallIsAWarningAndRestartsOnlyForMorePages(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMachine(t)
		kernel := &stingyNode{Node: m.node, step: 200, most: 300}
		m.opts.Live = kernel
		for _, round := range []struct {
			most     int
			restarts bool
			warning  string
		}{
			{300, true, "only 300 of 512"},
			{300, false, "only 300 of 512"},
			{400, true, "only 400 of 512"},
			{600, true, ""},
			{600, false, ""},
		} {
			kernel.most = round.most
			m.node.Calls = nil
			p := m.mustApply(withMemory("512", "", "0"))
			restarted := slices.Contains(m.node.Calls, "restart "+desired.Kubelet)
			warnings := fmt.Sprint(m.last.Warnings)
			if restarted != round.restarts || restarted != (len(p.Effects) > 0) || m.last.Record().Serial != 1 ||
				!strings.Contains(warnings, round.warning) || strings.Contains(warnings, string(fault.HugePages)) != (round.warning != "") {
				t.Fatalf("%+v: calls %v, effects %v, warnings %s, generation %d", round, m.node.Calls, p.Effects, warnings, m.last.Record().Serial)
			}
		}
	})
}

func TestPoolsShrinkBeforeOthersGrow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMachine(t)
		m.mustApply(withMemory("512", "", "0"))
		m.node.Calls = nil
		m.mustApply(withMemory("", "1", "0"))
		if want := []string{"sysctl " + desired.DefaultPool, "sysctl " + largePool, "restart " + desired.Kubelet}; !slices.Equal(m.node.Calls, want) {
			t.Errorf("got %v, want %v", m.node.Calls, want)
		}
	})
}

func TestAPoolUnderAnotherKeyIsNotGivenBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMachine(t)
		m.mustApply(engine.Target{mainPart: {Sysctls: []desired.Sysctl{{Key: desired.DefaultPoolByPolicy, Value: "8"}}}})
		m.node.Sysctls[desired.DefaultPool] = "8" // the kernel has one number for both
		m.node.Calls = nil
		m.mustApply(engine.Target{mainPart: {Sysctls: []desired.Sysctl{{Key: desired.DefaultPool, Value: "8"}}}})
		if len(m.node.Calls) > 0 {
			t.Errorf("the same pool calls %v", m.node.Calls)
		}
		m.mustApply(nothing())
		if got := m.node.Sysctls[desired.DefaultPool]; got != "0" {
			t.Errorf("%s pages stay", got)
		}
	})
}
