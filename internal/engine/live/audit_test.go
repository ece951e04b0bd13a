package live

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/nodeagent/nodeagent/internal/command"
	"github.com/nodeagent/nodeagent/internal/engine"
	"github.com/nodeagent/nodeagent/internal/fault"
	"github.com/nodeagent/nodeagent/internal/tree"
)

// auditTools plays augenrules, auditctl and the kernel, which rejects every rule that mentions /missing.
type auditTools struct {
	t       *testing.T
	root    tree.Root
	sources string
	kernel  []string
}

func (a *auditTools) run(_ context.Context, _ time.Duration, program string, args ...string) ([]byte, error) {
	locked := slices.Contains(a.kernel, "-e 2")
	switch {
	case program == "augenrules":
		if !a.root.Exists(auditRulesDir) {
			return nil, &command.ExitError{Program: program, Status: 1}
		}
		write(a.t, a.root, compiledRules, "## generated\n\n"+a.sources)
	case args[0] == "-s" && locked:
		return []byte("enabled 2\nfailure 1\n"), nil
	case args[0] == "-R" && !locked:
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
			rejected, err := (&Node{root: tools.root, run: tools.run}).LoadAuditRules(t.Context())
			if diff := cmp.Diff(tt.kernel, tools.kernel) + cmp.Diff(tt.rejected, rejected); err != nil || diff != "" {
				t.Error(err, diff)
			}
		})
	}
}

func TestLockedRulesAreStillCompiledForTheNextBoot(t *testing.T) {
	tools := &auditTools{t: t, root: tree.New(t.TempDir()), sources: "-w /new\n", kernel: []string{"-e 2"}}
	_, err := (&Node{root: tools.root, run: tools.run}).LoadAuditRules(t.Context())
	compiled, _ := tools.root.ReadFile(compiledRules)
	if fault.CodeOf(err) != fault.Audit || !errors.Is(err, engine.ErrAuditLocked) || !strings.Contains(string(compiled), "/new") {
		t.Errorf("got %v and %q", err, compiled)
	}
}

func TestNoAuditTools(t *testing.T) {
	n := &Node{root: tree.New(t.TempDir()), run: func(context.Context, time.Duration, string, ...string) ([]byte, error) {
		return nil, command.ErrNotInstalled
	}}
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
