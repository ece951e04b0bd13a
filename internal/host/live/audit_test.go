package live

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	systemd "github.com/coreos/go-systemd/v22/dbus"
	"github.com/google/go-cmp/cmp"

	"github.com/nodeagent/nodeagent/internal/host/command"
	"github.com/nodeagent/nodeagent/internal/host/sdbus/sdbustest"
	"github.com/nodeagent/nodeagent/internal/host/tree"
	"github.com/nodeagent/nodeagent/internal/model/fault"
	"github.com/nodeagent/nodeagent/internal/model/paths"
)

// auditTools plays augenrules, auditctl and the kernel, which rejects every rule that mentions /missing.
type auditTools struct {
	t       *testing.T
	root    tree.Root
	sources string
	kernel  []string
	// loads counts auditctl's loads of ours.
	loads int
}

// node returns a node with these tools. If audit-rules.service has a job, that loads the rules after a while.
func (a *auditTools) node(unitHasJob bool) *Node {
	polls := 0
	server := sdbustest.Start(a.t, func(string, []any) sdbustest.Reply {
		if polls++; unitHasJob && polls < 3 {
			return sdbustest.Units(systemd.UnitStatus{ActiveState: "inactive", JobId: sdbustest.JobID})
		}
		if unitHasJob && polls == 3 {
			write(a.t, a.root, compiledRules, a.sources)
			if a.loads > 0 || a.load("-D\n-i\n"+a.sources) != nil {
				a.t.Error("our load came before the unit's")
			}
		}
		return sdbustest.Units(systemd.UnitStatus{ActiveState: "inactive"})
	})
	return &Node{root: a.root, run: a.run, bus: server.Bus(a.t)}
}

func (a *auditTools) run(_ context.Context, _ time.Duration, program string, args ...string) ([]byte, error) {
	locked := slices.Contains(a.kernel, "-e 2")
	switch {
	case program == "augenrules":
		if !a.root.Exists(paths.AuditRulesDir) {
			return nil, &command.ExitError{Program: program, Status: 1}
		}
		write(a.t, a.root, compiledRules, "## generated\n\n"+a.sources)
	case args[0] == "-s" && locked:
		return []byte("enabled 2\nfailure 1\n"), nil
	case args[0] == "-l":
		return []byte(strings.Join(a.kernel, "\n")), nil
	case args[0] == "-R" && !locked:
		a.loads++
		file, err := os.ReadFile(args[1])
		return nil, errors.Join(err, a.load(string(file)))
	}
	return nil, nil
}

func (a *auditTools) load(file string) error {
	ignoreErrors := false
	for line := range strings.Lines(file) {
		var problem string
		switch rule := strings.Join(strings.Fields(line), " "); {
		case rule == "-D":
			a.kernel = nil
		case rule == "-i":
			ignoreErrors = true
		case strings.Contains(rule, "/missing"):
			problem = "(No such file or directory)"
		case slices.Contains(a.kernel, rule):
			problem = "(Rule exists)"
		default:
			a.kernel = append(a.kernel, rule)
		}
		if problem != "" && !ignoreErrors {
			return &command.ExitError{Program: "auditctl", Status: 1, Stderr: problem}
		}
	}
	return nil
}

func TestLoadAuditRules(t *testing.T) {
	tests := []struct {
		name, sources    string
		kernel, rejected []string
	}{
		{"all good", "-D\n-w /a\n-w /b\n", []string{"-w /a", "-w /b"}, nil},
		{"no -D", "-w /a\n", []string{"-w /a"}, nil},
		{"no rules", "", nil, nil},
		{"a bad watch", "-w /a\n-w /missing/x\n-w /b\n-e 2\n", []string{"-w /a", "-w /b", "-e 2"}, []string{"-w /missing/x"}},
		{"-i hides nothing", "-i\n-w /missing/x\n-w /b\n", []string{"-w /b"}, []string{"-w /missing/x"}},
		{"duplicates", "-w /a\n-w /a\n-w  /a\n-w /b\n", []string{"-w /a", "-w /b"}, nil},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			tools := &auditTools{t: t, root: tree.New(t.TempDir()), sources: tt.sources, kernel: []string{"-w /old"}}
			rejected, err := tools.node(false).LoadAuditRules(t.Context())
			if diff := cmp.Diff(tt.kernel, tools.kernel) + cmp.Diff(tt.rejected, rejected); err != nil || diff != "" {
				t.Error(err, diff)
			}
		})
	}
}

// In audit 4.1, auditd.service wants audit-rules.service and comes before it (init.d/auditd.service.in).
func TestLoadThatFollowsAuditdsStart(t *testing.T) {
	for name, tt := range map[string]struct {
		sources              string
		unitHasJob, weLoadIt bool
		rejected             []string
	}{
		"the unit's load is the only one": {"-w /a\n", true, false, nil},
		"a rejected rule is still named":  {"-w /a\n-w /missing/x\n", true, true, []string{"-w /missing/x"}},
		"an image without the unit":       {"-w /a\n", false, true, nil},
	} {
		t.Run(name, func(t *testing.T) {
			tools := &auditTools{t: t, root: tree.New(t.TempDir()), sources: tt.sources, kernel: []string{"-w /old"}}
			n := tools.node(tt.unitHasJob)
			n.auditdStarted = true
			rejected, err := n.LoadAuditRules(t.Context())
			if err != nil || !slices.Equal(rejected, tt.rejected) || !slices.Equal(tools.kernel, []string{"-w /a"}) || (tools.loads > 0) != tt.weLoadIt {
				t.Errorf("got %v and %q; after %d loads the kernel has %q", err, rejected, tools.loads, tools.kernel)
			}
		})
	}
}

func TestLockedRulesAreStillCompiledForTheNextBoot(t *testing.T) {
	tools := &auditTools{t: t, root: tree.New(t.TempDir()), sources: "-w /new\n", kernel: []string{"-e 2"}}
	_, err := tools.node(false).LoadAuditRules(t.Context())
	compiled, _ := tools.root.ReadFile(compiledRules)
	if fault.CodeOf(err) != fault.Audit || !errors.Is(err, errAuditLocked) || !strings.Contains(string(compiled), "/new") {
		t.Errorf("got %v and %q", err, compiled)
	}
}

func TestNoAuditTools(t *testing.T) {
	n := (&auditTools{t: t, root: tree.New(t.TempDir())}).node(false)
	n.run = func(context.Context, time.Duration, string, ...string) ([]byte, error) {
		return nil, command.ErrNotInstalled
	}
	_, err := n.LoadAuditRules(t.Context())
	wantFault(t, err, fault.Audit, "not installed")
}

func FuzzStrictRules(f *testing.F) {
	f.Add("## generated\n-D\n-i\n -w /a \n-w /a\n")
	f.Fuzz(func(t *testing.T, file string) {
		rules := strictRules(file)
		if again := strictRules(strings.Join(rules, "\n")); !slices.Equal(rules, again) || slices.Contains(rules, "-i") {
			t.Errorf("%q gave %q, then %q", file, rules, again)
		}
	})
}
