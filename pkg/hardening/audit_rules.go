package hardening

import (
	"errors"
	"strings"

	"github.com/nodeagent/nodeagent/internal/format/auditrule"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/paths"
)

// rules returns the text of the user's rules and then ours: the first rule that matches gives an event
// its key, or drops it. The kernel rejects a rule that it has already, so none is repeated.
func (a Audit) rules(f facts.Facts, r diag.Report) string {
	var text strings.Builder
	seen := map[string]bool{}
	add := func(line string) bool {
		if seen[line] {
			return false
		}
		seen[line] = true
		text.WriteString(line + "\n")
		return true
	}
	for i, line := range a.Rules {
		rule, ok := checkRule(line, r.Index(i))
		if !ok {
			continue
		}
		if !add(rule.String()) {
			r.Index(i).Warnf("this rule is given twice").Hintf("remove one of them")
		}
		for _, dir := range rule.Dirs() {
			if a.Enabled && f.Live && !f.Exists(dir) {
				r.Index(i).Warnf("the kernel rejects %q while %s does not exist; the other rules still load", rule.String(), dir).
					Hintf("watch a directory further up, or create this one in the image")
			}
		}
	}
	for _, line := range a.builtInRules() {
		add(line)
	}
	return text.String()
}

func (a Audit) builtInRules() []string {
	var rules []string
	if a.Execve == nil || *a.Execve {
		// b64 and b32 mean the machine's own pair of ABIs, on amd64 and on arm64.
		rules = append(rules,
			"-a always,exit -F arch=b64 -S execve,execveat -k auditing",
			"-a always,exit -F arch=b32 -S execve,execveat -k auditing")
	}
	if a.Watches == nil || *a.Watches {
		// Each path's parent exists on every node, which is all that the kernel asks.
		watch := func(program string, settings ...string) {
			unit := desired.UnitDir + "/" + program + ".service"
			for _, path := range append([]string{"/opt/bin/" + program, "/usr/bin/" + program, unit, unit + ".d"}, settings...) {
				rules = append(rules, "-w "+path+" -p wa -k "+program)
			}
		}
		watch("containerd", "/etc/containerd")
		watch("kubelet", "/etc/kubernetes", paths.KubeletConfig, facts.KubeadmFlags)
	}
	return rules
}

// parseRule forgives the line break with which a YAML block ends.
func parseRule(line string) (auditrule.Rule, error) { return auditrule.Parse(strings.TrimSpace(line)) }

func checkRule(line string, r diag.Report) (auditrule.Rule, bool) {
	rule, err := parseRule(line)
	if err != nil {
		addRuleHint(r.Errorf("%v", err), err, "give one rule for each entry, such as: -w /etc/ssh -p wa -k ssh")
		return nil, false
	}
	switch rule.String() {
	case "-D", "-i", "-c":
		r.Errorf("%s would change how all rules are loaded", rule).
			Hintf("remove it: nodeagent starts from an empty list and goes on after a rejected rule")
		return nil, false
	case "-e 2":
		r.Errorf("-e 2 locks the rules until a reboot, which would block every later change and rollback").Hintf("remove it")
		return nil, false
	case "-e 0":
		r.Errorf("-e 0 stops all auditing").Hintf("set auditd.enabled to false instead")
		return nil, false
	case "-f 2":
		r.Warnf("-f 2 makes the kernel panic when the audit queue overflows").Hintf("use -f 1, which logs the loss")
	}
	if needs, err := rule.Loadable(); err != nil {
		addRuleHint(r.Errorf("%v", err), err, "auditctl(8) lists what each field takes")
		return nil, false
	} else if needs != "" {
		r.Warnf("this rule needs %s", needs).Hintf("on another node it records nothing; the other rules still load")
	}
	if harm := rule.Harm(); harm != "" {
		r.Warnf("this rule %s", harm).Hintf("narrow it with -F, or remove it")
	}
	return rule, true
}

func addRuleHint(problem *diag.Problem, err error, otherwise string) {
	problem.Hint = otherwise
	if unknown, ok := errors.AsType[*auditrule.NameError](err); ok {
		problem.Suggest(unknown.Got, unknown.Valid)
	}
}
