package hardening

import (
	"strings"

	"github.com/nodeagent/nodeagent/internal/auditrule"
	"github.com/nodeagent/nodeagent/internal/diag"
	"github.com/nodeagent/nodeagent/internal/facts"
)

// warnForeignRules looks through the files that augenrules joins with ours.
func warnForeignRules(f facts.Facts, r diag.Report) {
	for _, file := range f.Glob(rulesPattern) {
		if file.Path == preambleFile || file.Path == rulesFile || file.Path == stockFile {
			continue
		}
		for i, line := range strings.Split(string(file.Content), "\n") {
			rule, err := parseRule(line)
			if err != nil {
				continue // a comment, or a rule that auditctl will name
			}
			if harm := harmOf(rule); harm != "" {
				r.Warnf("%s:%d: %q %s", file.Path, i+1, rule.String(), harm).
					Hintf("remove that line: augenrules joins every file in %s", rulesDir)
			}
		}
	}
}

// harmOf says how a rule defeats the others, if it does.
func harmOf(rule auditrule.Rule) string {
	list, action := rule.Filter()
	switch text := rule.String(); {
	case text == "-e 2":
		return "locks the rules, so changes wait for a reboot"
	case text == "-e 0":
		return "stops all auditing"
	case text == "-c":
		return "makes one rejected rule fail the loading, and auditd with it"
	case len(rule) == 1 && list == "task" && action == "never":
		return "hides every process from the other rules"
	case len(rule) == 2 && list == "exclude" && rule[1].Arg == "msgtype>0":
		return "discards every event"
	}
	return ""
}
