package hardening

import (
	"iter"
	"strings"

	"github.com/nodeagent/nodeagent/internal/auditrule"
	"github.com/nodeagent/nodeagent/internal/diag"
	"github.com/nodeagent/nodeagent/internal/facts"
)

// foreignRule is a line from a file that augenrules joins with ours.
type foreignRule struct {
	file string
	line int
	rule auditrule.Rule
}

func foreignRules(f facts.Facts) iter.Seq[foreignRule] {
	return func(yield func(foreignRule) bool) {
		for _, file := range f.Glob(rulesPattern) {
			if file.Path == preambleFile || file.Path == rulesFile || file.Path == stockFile {
				continue
			}
			for i, line := range strings.Split(string(file.Content), "\n") {
				if rule, err := parseRule(line); err == nil && !yield(foreignRule{file.Path, i + 1, rule}) {
					return
				}
			}
		}
	}
}

func warnForeignRules(f facts.Facts, r diag.Report) {
	for foreign := range foreignRules(f) {
		if harm := harmOf(foreign.rule); harm != "" {
			r.Warnf("%s:%d: %q %s", foreign.file, foreign.line, foreign.rule.String(), harm).
				Hintf("remove that line: augenrules joins every file in %s", rulesDir)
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
