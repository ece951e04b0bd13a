package verify

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/format/auditrule"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

const auditRulesDir = "/etc/audit/rules.d"

// audit compares the rules in the kernel with the config's.
func (v verifier) audit(ctx context.Context) {
	n := v.node
	if !n.Compiled() || !n.Resolved.Config.Config.Auditd.Enabled {
		return
	}
	listing, err := n.Observer.AuditRules(ctx)
	if err != nil {
		v.incomplete("loaded audit rules", err)
		return
	}
	var wanted []auditRule
	for _, f := range n.Resolved.Node.Files {
		if path.Dir(f.Path) == auditRulesDir {
			wanted = append(wanted, parseAuditRules(string(f.Content))...)
		}
	}
	missing, discarding := compareAudit(wanted, parseAuditRules(strings.Join(listing, "\n")))
	for _, rule := range missing {
		f := Finding{Code: fault.AuditRuleMissing, Subject: rule.text, Expected: "loaded", Actual: "not in the kernel"}
		parsed, _ := auditrule.Parse(rule.text) // the config's rules have passed this
		for _, dir := range parsed.Dirs() {
			if !n.Root.Exists(dir) {
				f.Actual += ", which rejects it while " + dir + " does not exist"
				f.Fix = "Create the directory and run `augenrules --load`, or watch one further up."
			}
		}
		v.add(f)
	}
	for _, rule := range discarding {
		v.add(Finding{
			Code: fault.AuditDiscarded, Subject: rule.text, Expected: "not loaded", Actual: "in the kernel, where it drops the config's events",
			OverriddenBy: auditOrigin(rule, n.Resolved.Facts.Glob(auditRulesDir+"/*.rules")),
		})
	}
}

func parseAuditRules(text string) []auditRule {
	var rules []auditRule
	for line := range strings.Lines(text) {
		if rule, ok := parseAuditRule(line); ok {
			rules = append(rules, rule)
		}
	}
	return rules
}

// compareAudit returns the wanted rules that are not loaded, and the others' rules that defeat them.
func compareAudit(wanted, loaded []auditRule) (missing, discarding []auditRule) {
	bySubject := map[string][]int{}
	for i, rule := range loaded {
		bySubject[rule.subject()] = append(bySubject[rule.subject()], i)
	}
	ours, lastOurs := make([]bool, len(loaded)), -1
	for _, rule := range wanted {
		found := false
		for _, i := range bySubject[rule.subject()] {
			if rule.is(loaded[i]) {
				found, ours[i] = true, true
				if rule.list == "exit" {
					lastOurs = max(lastOurs, i)
				}
			}
		}
		if !found {
			missing = append(missing, rule)
		}
	}
	for i, rule := range loaded {
		// On one list the first rule that matches decides.
		if !ours[i] && rule.discards() && (rule.list != "exit" || i < lastOurs) {
			discarding = append(discarding, rule)
		}
	}
	return missing, discarding
}

// auditOrigin returns the line from which a loaded rule came, or "" for one that was added by hand.
func auditOrigin(loaded auditRule, files []facts.File) string {
	for _, file := range files {
		if i := slices.IndexFunc(strings.Split(string(file.Content), "\n"), func(line string) bool {
			rule, ok := parseAuditRule(line)
			return ok && rule.is(loaded) && rule.discards()
		}); i >= 0 {
			return fmt.Sprintf("%s:%d", file.Path, i+1)
		}
	}
	return ""
}
