package live

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/host/command"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/fault"
	"github.com/nodeagent/nodeagent/internal/model/paths"
	"github.com/nodeagent/nodeagent/internal/model/wait"
)

const (
	compiledRules  = "/etc/audit/audit.rules"
	scratchDir     = "/run/nodeagent"
	deleteAllRules = "-D"
)

// errAuditLocked means that the rules are compiled and will load at the next boot, but not before.
var errAuditLocked = errors.New("the rules in the kernel are locked with -e 2 until the next boot")

// LoadAuditRules compiles rules.d for the next boot, and replaces the kernel's rules with the result.
//
// It does not leave the loading to augenrules, which keeps old rules unless a file says -D, and either stops at
// the first bad rule or hides it, depending on -i and -c.
func (n *Node) LoadAuditRules(ctx context.Context) (rejected []string, err error) {
	if rejected, err = n.loadAuditRules(ctx); err != nil {
		return nil, fault.New(fault.Audit, "cannot load the audit rules: %w", err)
	}
	return rejected, nil
}

func (n *Node) loadAuditRules(ctx context.Context) (rejected []string, err error) {
	justStarted := n.auditdStarted
	n.auditdStarted = false
	// From audit 4.1 on, this unit runs after auditd has started. Two loads at once would mix their rules.
	if err := n.awaitIdle(ctx, desired.AuditRules); err != nil {
		return nil, err
	}
	status, err := n.run(ctx, toolTimeout, "auditctl", "-s")
	if err != nil {
		return nil, err
	}
	earlier, _ := n.root.ReadFile(compiledRules) // without the file, nothing has been loaded from it
	rules, err := n.compileAuditRules(ctx)
	if err != nil {
		return nil, err
	}
	if justStarted && slices.Equal(rules, strictRules(string(earlier))) && n.allLoaded(ctx, rules) {
		return nil, nil // a second load would only leave a gap in the log
	}
	// auditctl can report success for a file that a locked kernel ignored.
	if slices.Contains(strings.Split(string(status), "\n"), "enabled 2") {
		return nil, errAuditLocked
	}

	if err := n.auditctl(ctx, append([]string{deleteAllRules}, rules...)...); !refused(err) {
		return nil, err
	}
	// Some releases name the bad line only to syslog, so find it by loading one at a time.
	if err := n.auditctl(ctx, deleteAllRules); err != nil {
		return nil, err
	}
	for _, rule := range rules {
		switch err := n.auditctl(ctx, rule); {
		case err == nil:
		case !refused(err):
			return nil, err
		case !strings.Contains(err.Error(), "Rule exists"): // the same rule in other words is in force
			rejected = append(rejected, rule)
		}
	}
	return rejected, nil
}

// awaitIdle waits until a oneshot unit neither runs nor is about to.
func (n *Node) awaitIdle(ctx context.Context, unit string) error {
	ctx, cancel := context.WithTimeoutCause(ctx, toolTimeout, fmt.Errorf("%s has not finished after %s", unit, toolTimeout))
	defer cancel()
	for {
		units, err := n.bus.Units(ctx, unit)
		if err != nil || units[0].JobId == 0 && units[0].ActiveState != "activating" {
			return err
		}
		if !wait.For(ctx, n.jobPoll/10) {
			return context.Cause(ctx)
		}
	}
}

// allLoaded reports whether the kernel took every rule of a load. It counts them, since it lists them in
// other words.
func (n *Node) allLoaded(ctx context.Context, rules []string) bool {
	count := func(lines []string) int {
		return len(slices.DeleteFunc(slices.Clone(lines), func(line string) bool {
			return !strings.HasPrefix(strings.ToLower(line), "-a") && !strings.HasPrefix(line, "-w")
		}))
	}
	listing, err := n.run(ctx, toolTimeout, "auditctl", "-l")
	return err == nil && count(strings.Split(string(listing), "\n")) == count(rules)
}

func refused(err error) bool {
	_, ok := errors.AsType[*command.ExitError](err)
	return ok
}

func (n *Node) compileAuditRules(ctx context.Context) ([]string, error) {
	// Without the directory, augenrules would leave the old compiled rules in place.
	if err := os.MkdirAll(n.root.Host(paths.AuditRulesDir), 0o750); err != nil {
		return nil, err
	}
	if _, err := n.run(ctx, toolTimeout, "augenrules"); err != nil {
		return nil, err
	}
	compiled, err := n.root.ReadFile(compiledRules)
	return strictRules(string(compiled)), err
}

// strictRules returns each rule once, without the lines that make auditctl overlook a failure.
func strictRules(file string) []string {
	var rules []string
	skip := map[string]bool{"": true, deleteAllRules: true, "-i": true, "-c": true}
	for line := range strings.Lines(file) {
		if line = strings.TrimSpace(line); !skip[line] && line[0] != '#' {
			rules = append(rules, line)
			skip[line] = true
		}
	}
	return rules
}

// auditctl loads rules through a file, so that they are split into words exactly as they will be at boot.
func (n *Node) auditctl(ctx context.Context, rules ...string) error {
	file := n.root.Host(path.Join(scratchDir, "audit.rules"))
	if err := os.MkdirAll(path.Dir(file), 0o755); err != nil {
		return err
	}
	defer func() { _ = os.Remove(file) }()
	if err := os.WriteFile(file, []byte(strings.Join(rules, "\n")+"\n"), 0o600); err != nil {
		return err
	}
	_, err := n.run(ctx, toolTimeout, "auditctl", "-R", file)
	return err
}
