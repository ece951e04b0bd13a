package engine_test

import (
	"bytes"
	"errors"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/nodeagent/nodeagent/internal/engine"
	"github.com/nodeagent/nodeagent/internal/engine/state"
	"github.com/nodeagent/nodeagent/internal/host/treetest"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

func (m *machine) rewrite(name string, edit func([]byte) []byte) {
	m.t.Helper()
	content, err := os.ReadFile(m.dir + name)
	if err != nil {
		m.t.Fatal(err)
	}
	treetest.Write(m.t, m.dir, name, 0o600, string(edit(content)))
}

func (m *machine) wantWarning(code fault.Code) {
	m.t.Helper()
	if w := m.last.Warnings; len(w) != 1 || w[0].Code != code {
		m.t.Fatalf("warnings %v, want one with %s", w, code)
	}
}

func TestDamagedStateIsRestoredFromItsCopy(t *testing.T) {
	for name, damage := range map[string]func([]byte) []byte{
		"empty":        func([]byte) []byte { return nil },
		"cut short":    func(b []byte) []byte { return b[:len(b)/2] },
		"one byte off": func(b []byte) []byte { return bytes.Replace(b, []byte("/etc/"), []byte("/etd/"), 1) },
	} {
		t.Run(name, func(t *testing.T) {
			onMachine(t, func(t *testing.T, m *machine) {
				m.mustApply(full("a"))
				first := m.snapshot()
				m.mustApply(full("bb"))
				m.rewrite(state.Node.State, damage)
				if _, err := m.rollback(); err != nil {
					t.Fatal(err)
				}
				m.wantWarning(fault.StateDamaged)
				m.expect(first)
				if _, err := os.Stat(m.dir + state.Node.State + ".damaged"); err != nil {
					t.Error(err)
				}
			})
		})
	}
}

func TestApplyWorksWithoutAnyUsableState(t *testing.T) {
	onMachine(t, func(t *testing.T, m *machine) {
		m.mustApply(full("a"))
		good := m.snapshot()
		for _, name := range []string{state.Node.State, state.Node.Copy, state.Node.WAL, sidePart.Files.State, sidePart.Files.Copy} {
			treetest.Write(t, m.dir, name, 0o600, "\x00\x00")
		}
		if m.mustApply(full("a")); len(m.last.Warnings) != 3 {
			t.Errorf("warnings: %v", m.last.Warnings)
		}
		m.expect(good)
		m.mustApply(nothing())
		m.wantFile(tokenFile, "")
		m.wantFile("/etc/containerd/certs.d/a/hosts.toml", "")
	})
}

func TestMissingStateIsRestoredFromItsCopy(t *testing.T) {
	for _, name := range []string{state.Node.State, sidePart.Files.State} {
		t.Run(name, func(t *testing.T) {
			onMachine(t, func(t *testing.T, m *machine) {
				m.mustApply(full("a"))
				good := m.snapshot()
				if err := errors.Join(os.Remove(m.dir+name), m.run(t.Context(), nil)); err != nil {
					t.Fatal(err)
				}
				m.wantWarning(fault.StateDamaged)
				m.expect(good)
			})
		})
	}
}

func TestNewerStateIsRefusedUntouched(t *testing.T) {
	for _, name := range []string{state.Node.State, state.Node.WAL, sidePart.Files.State} {
		t.Run(name, func(t *testing.T) {
			onMachine(t, func(t *testing.T, m *machine) {
				treetest.Write(t, m.dir, name, 0o600, `{"format":2,"shape":"unknown"}`)
				before, _ := treetest.Exact(m.dir)
				wantCode(t, m.apply(full("a")), fault.StateTooNew)
				if after, _ := treetest.Exact(m.dir); !cmp.Equal(before, after) {
					t.Error(cmp.Diff(before, after))
				}
			})
		})
	}
}

func TestSidePartIgnoresTheMainPartsState(t *testing.T) {
	onMachine(t, func(t *testing.T, m *machine) {
		treetest.Write(t, m.dir, state.Node.State, 0o600, `{"format":2}`)
		m.opts.Mode = engine.Early
		m.mustApply(engine.Target{sidePart: full("a")[sidePart]})
		m.wantFile(tokenFile, "-rw-------\n"+secret+"a")
	})
}

func TestSecondRollbackHasNowhereToGo(t *testing.T) {
	onMachine(t, func(t *testing.T, m *machine) {
		image := m.snapshot()
		m.mustApply(full("a"))
		m.mustApply(full("a")) // changes nothing, so it is not what rollback undoes
		if _, err := m.rollback(); err != nil {
			t.Fatal(err)
		}
		m.expect(image)
		if record := m.last.Record(); record.Rollback != nil || record.Previous != nil {
			t.Error("there is a way further back")
		}
	})
}
