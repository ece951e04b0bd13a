package override

import (
	"cmp"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/nodeagent/nodeagent/internal/format/auditrule"
	"github.com/nodeagent/nodeagent/internal/format/nodefiles"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/fault"
	"github.com/nodeagent/nodeagent/internal/model/paths"
	"github.com/nodeagent/nodeagent/internal/model/redact"
)

const auditRules = paths.AuditRulesDir + "/*.rules"

// auditLine is a rule or a control, and where it stands.
type auditLine struct {
	auditrule.Rule
	text, file string
	line       int
	ours       bool
}

// judgeAudit finds what augenrules would join with our rules to their harm. What stands in a file is a warning,
// since the kernel may not have it yet.
func (n *node) judgeAudit([]desired.File) {
	files := nodefiles.DropIns(n, auditRules)
	slices.SortStableFunc(files, func(a, b facts.File) int { return cmp.Compare(leadingNumber(a.Path), leadingNumber(b.Path)) })
	var lines []auditLine
	for _, file := range files {
		for i, text := range strings.Split(string(file.Content), "\n") {
			if text = strings.TrimSpace(text); strings.HasPrefix(text, "-") && text != "-D" { // augenrules puts -D first
				lines = append(lines, auditLine{text: text, file: file.Path, line: i + 1, ours: n.owns(file.Path)})
			}
		}
	}
	if !slices.ContainsFunc(lines, func(l auditLine) bool { return !l.ours }) {
		lines = nil // parsing them is most of the work
	}
	var rules, controls []auditLine
	for _, l := range lines {
		var err error
		switch l.Rule, err = auditrule.Parse(l.text); {
		case err != nil: // auditctl will name it
		case l.Rule[0].Flag == "-A":
			rules = slices.Insert(rules, 0, l)
		case l.Rule[0].Flag == "-a", l.Rule[0].Flag == "-w":
			rules = append(rules, l)
		default:
			controls = append(controls, l)
		}
	}
	n.judgeAuditRules(rules)
	n.judgeAuditControls(controls)
}

// leadingNumber orders the files as augenrules does, for which 100-x comes after 50-x, and a letter after both.
func leadingNumber(file string) int {
	name := path.Base(file)
	number, err := strconv.Atoi(name[:len(name)-len(strings.TrimLeft(name, "0123456789"))])
	if err != nil {
		return math.MaxInt
	}
	return number
}

func (n *node) judgeAuditRules(lines []auditLine) {
	var ours, all []auditrule.Rule
	for _, l := range lines {
		if all = append(all, l.Rule); l.ours {
			ours = append(ours, l.Rule)
		}
	}
	if len(ours) == len(all) {
		return
	}
	_, discarding := auditrule.Compare(ours, all)
	for _, l := range lines {
		if slices.ContainsFunc(discarding, func(r auditrule.Rule) bool { return slices.Equal(r, l.Rule) }) {
			o := n.auditOverride(l, "audit events", "recorded", "dropped")
			o.Consequence = "that rule " + l.Harm()
			n.add(o)
		} else if !l.Discards() {
			n.remarkOnHarm(l)
		}
	}
}

// judgeAuditControls follows augenrules, which keeps only the last -b, -f and -e.
func (n *node) judgeAuditControls(lines []auditLine) {
	ours, last := map[string]string{}, map[string]auditLine{}
	for _, l := range lines {
		if last[l.Rule[0].Flag] = l; l.ours {
			ours[l.Rule[0].Flag] = l.Rule[0].Arg
		}
		if l.String() != "-e 0" {
			n.remarkOnHarm(l)
		}
	}
	off := Override{Code: fault.AuditDiscarded, Subject: "auditing", Expected: "on", Actual: "off", Consequence: "someone has run `auditctl -e 0`", Fix: "Run `auditctl -e 1`."}
	if l, ok := last["-e"]; ok && l.Rule[0].Arg == "0" {
		off = n.auditOverride(l, off.Subject, off.Expected, off.Actual)
		off.Fix = n.fix(l.file, "Remove the line", "run `augenrules --load` and `auditctl -e 1`")
	}
	if n.live.AuditOff {
		off.Severity = diag.Error
	}
	if n.live.AuditOff || off.By != "" {
		n.add(off)
	}
	for _, flag := range []string{"-b", "-f"} {
		want, isOurs := ours[flag]
		if !isOurs {
			continue
		}
		if got := last[flag].Rule[0].Arg; got != want && (flag != "-b" || !atLeast(got, want)) {
			o := n.auditOverride(last[flag], "auditctl "+flag, want, redact.Value(flag, got))
			o.Code = fault.FileOverridden
			n.add(o)
		}
	}
}

func (n *node) remarkOnHarm(l auditLine) {
	if l.ours {
		return // the config's own rules are judged where they stand
	}
	if harm := l.Harm(); harm != "" {
		n.remarks.Warnf("%s %s", atLine(l.file, l.line), harm).Hintf("%s", asHint(n.fix(l.file, "Remove the line", "run `augenrules --load`")))
	}
}

func (n *node) auditOverride(l auditLine, subject, expected, actual string) Override {
	return Override{
		Code: fault.AuditDiscarded, Severity: diag.Warning, Subject: subject, Expected: expected, Actual: actual,
		By: atLine(l.file, l.line), Fix: n.fix(l.file, "Remove the line", "run `augenrules --load`"),
	}
}
