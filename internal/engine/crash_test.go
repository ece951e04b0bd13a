package engine_test

import (
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"

	"github.com/nodeagent/nodeagent/internal/engine"
	"github.com/nodeagent/nodeagent/internal/engine/state"
	"github.com/nodeagent/nodeagent/internal/host/treetest"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

type scenario struct {
	name  string
	setup func(*machine)
	act   func(*machine) error
}

func scenarios() []scenario {
	applied := func(m *machine) { m.mustApply(full("a")) }
	return append([]scenario{
		{"first apply", func(*machine) {}, func(m *machine) error { return m.apply(full("a")) }},
		{"first apply over a link into usr", func(m *machine) {
			if err := os.RemoveAll(m.dir + "/etc/audit/rules.d"); err != nil {
				m.t.Fatal(err)
			}
			treetest.Link(m.t, m.dir, "/etc/audit/rules.d", "../../usr/share/audit/rules.d")
		}, func(m *machine) error {
			return m.apply(engine.Target{mainPart: only(full("a")[mainPart].Files[3])})
		}},
		{"change", applied, func(m *machine) error { return m.apply(full("bb")) }},
		{"removal", applied, func(m *machine) error { return m.apply(nothing()) }},
		{"rollback", func(m *machine) { applied(m); m.mustApply(full("bb")) }, func(m *machine) error {
			_, err := m.rollback()
			return err
		}},
		{"side part alone", func(m *machine) { applied(m); m.opts.Mode = engine.Early }, func(m *machine) error {
			return m.apply(engine.Target{sidePart: full("bb")[sidePart]})
		}},
	}, customScenarios()...)
}

// trace runs a scenario undisturbed, and returns its operations and the node before and after.
func trace(t *testing.T, s scenario) (ops [][2]string, before, after snapshot) {
	m := newMachine(t)
	s.setup(m)
	before = m.snapshot()
	m.intercept = func(op, name string) error {
		ops = append(ops, [2]string{op, name})
		return nil
	}
	if err := s.act(m); err != nil {
		t.Fatal(err)
	}
	if after = m.snapshot(); cmp.Equal(before, after) {
		t.Fatal("the scenario changes nothing")
	}
	return ops, before, after
}

var errDead = errors.New("the process is dead")

// failures maps each way to stop to the code that it must be reported with.
var failures = map[error]fault.Code{
	errDead: "", syscall.ENOSPC: fault.NoSpace, syscall.EROFS: fault.ReadOnly, syscall.EIO: fault.IO, syscall.EACCES: fault.Permission,
}

// TestStopAtEveryStep stops each kind of transaction before each of its operations.
func TestStopAtEveryStep(t *testing.T) {
	t.Parallel()
	for _, s := range scenarios() {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			var ops [][2]string
			var before, after snapshot
			synctest.Test(t, func(t *testing.T) { ops, before, after = trace(t, s) })
			for point := range ops {
				for failure, code := range failures {
					synctest.Test(t, func(t *testing.T) {
						defer func() {
							if t.Failed() {
								t.Logf("stopped with %q at step %d, %v", failure, point, ops[point])
							}
						}()
						m := newMachine(t)
						s.setup(m)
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
			t.Logf("%d steps, %d points tried", len(ops), len(ops)*len(failures))
		})
	}
}

// stopAt fails one operation or, for a crash, every operation from there on.
func stopAt(point int, failure error) func(op, name string) error {
	n := -1
	return func(string, string) error {
		if n++; n == point || n > point && errors.Is(failure, errDead) {
			return failure
		}
		return nil
	}
}

// checkError holds a run that met one error to its word, before any later run has cleaned up.
func checkError(m *machine, err error, code fault.Code, name string, before, after snapshot) {
	if err == nil {
		if len(m.last.Warnings) == 0 {
			m.t.Fatal("the error was swallowed")
		}
		m.expect(after)
		return
	}
	if strings.HasPrefix(name, "/") {
		wantCode(m.t, err, code)
	}
	m.expect(before)
}

func checkRecovery(m *machine, before, after snapshot) {
	for name, content := range treetest.Read(m.t, m.dir) {
		// A directory has no content to tear, and gets its mode in a step of its own.
		if content != before.Files[name] && content != after.Files[name] && content[0] == '-' && !strings.HasSuffix(name, ".nodeagent-tmp") {
			m.t.Fatalf("%s is torn: %q", name, content)
		}
	}
	if err := m.run(m.t.Context(), nil); err != nil {
		m.t.Fatal(err)
	}
	if !cmp.Equal(m.snapshot(), after) {
		m.expect(before)
	}
	for _, pattern := range []string{"/.*-tmp", "/*journal.json"} {
		if left, _ := filepath.Glob(m.dir + state.Home + pattern); len(left) > 0 {
			m.t.Fatalf("left behind: %v", left)
		}
	}
}

// TestCrashDuringRecovery stops a change just before its commit, and then its recovery at each step.
func TestCrashDuringRecovery(t *testing.T) {
	t.Parallel()
	s := scenarios()[2]
	synctest.Test(t, func(t *testing.T) {
		ops, before, after := trace(t, s)
		commit := slices.Index(ops, [2]string{"replace", state.Node.State})
		for point := 0; ; point++ {
			m := newMachine(t)
			s.setup(m)
			m.intercept = stopAt(commit, errDead)
			wantCode(t, s.act(m), fault.RollbackFailed)
			m.intercept = stopAt(point, errDead)
			err := m.run(t.Context(), nil)
			m.intercept = nil
			checkRecovery(m, before, after)
			m.expect(before)
			if err == nil {
				t.Logf("%d points tried", point)
				return
			}
		}
	})
}

// TestSyncOrder checks what a power cut relies on: a kernel may lose anything that has not been synced.
func TestSyncOrder(t *testing.T) {
	t.Parallel()
	for _, s := range scenarios() {
		synctest.Test(t, func(t *testing.T) {
			ops, _, after := trace(t, s)
			unsynced := map[string]bool{}
			logged := false
			for _, op := range ops {
				op, name := op[0], op[1]
				inHome := strings.HasPrefix(name, state.Home)
				switch {
				case op == "sync":
					delete(unsynced, name)
				case !strings.HasPrefix(name, "/"), name == state.Node.Copy, name == sidePart.Files.Copy && s.name == "side part alone":
				case !inHome && (!logged || unsynced[state.Home] && len(unsynced) == 1 && op == "create"):
					t.Fatalf("%s: %s %s before the WAL is durable", s.name, op, name)
				case op == "write":
					unsynced[path.Dir(name)+"/."+path.Base(name)+".nodeagent-tmp"] = true
				case op == "replace" && unsynced[path.Dir(name)+"/."+path.Base(name)+".nodeagent-tmp"]:
					t.Fatalf("%s: %s is replaced before its content is durable", s.name, name)
				case op == "replace" && name == state.Node.State:
					for dir := range unsynced {
						if _, exists := after.Files[dir]; exists || dir == state.Home {
							t.Fatalf("%s: the commit comes before %s is durable", s.name, dir)
						}
					}
				case op == "set the mode of":
					unsynced[name] = true
				case op == "replace", op == "remove", op == "make directory":
					unsynced[path.Dir(name)] = true
					logged = logged || strings.HasSuffix(name, "journal.json")
				}
			}
		})
	}
}

func TestSecretsAreNeverReadable(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0))
	synctest.Test(t, func(t *testing.T) {
		m := newMachine(t)
		seen := 0
		m.intercept = func(op, name string) error {
			files, err := treetest.Exact(m.dir)
			for file, text := range files {
				if text[0] == '-' && (strings.Contains(text, secret) || strings.HasPrefix(file, state.Home)) {
					if seen++; !strings.HasPrefix(text, "-rw-------") {
						t.Fatalf("before %s %s, others can read %s", op, name, file)
					}
				}
			}
			return err
		}
		m.mustApply(full("a"))
		m.mustApply(full("bb"))
		if seen == 0 {
			t.Fatal("no secret was written")
		}
	})
}
