package hardening

import (
	"github.com/nodeagent/nodeagent/internal/feature"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/paths"
	"github.com/nodeagent/nodeagent/pkg/node"
)

const (
	// augenrules joins the files of this directory in the order of their names.
	rulesDir     = paths.AuditRulesDir
	preambleFile = rulesDir + "/00-nodeagent.rules"
	rulesFile    = rulesDir + "/50-nodeagent.rules"
	// Flatcar's own files. Both have rules on the exclude list, where the kernel drops a record whatever the action.
	stockSELinuxFile = rulesDir + "/80-selinux.rules"
	stockFile        = rulesDir + "/99-default.rules"
)

const (
	// -c would go on too, but then fail audit-rules.service, which auditd requires from audit 4.0 on.
	preamble = "# Start from an empty list: the image may have no file that says so.\n-D\n" +
		"# Go on after a rule that the kernel rejects.\n-i\n" +
		"# Queue the burst of events from starting many containers.\n-b 8192\n"
	stockOverride        = "# Flatcar's rules in this file discard nearly every event. They return when auditd is switched off.\n"
	stockSELinuxOverride = "# Flatcar's rule in this file discards SELinux's denials. It returns when auditd is switched off.\n"
)

// Needs asks for the directories that the rules watch.
func (a Audit) Needs() facts.Needs {
	if !a.Enabled {
		return facts.Needs{}
	}
	var needs facts.Needs
	for _, line := range a.Rules {
		rule, _ := parseRule(line) // Render reports the error
		needs.Exist = append(needs.Exist, rule.Dirs()...)
	}
	return needs
}

// Files returns auditd's config and rules, which are none unless it is Enabled, or all that is wrong with the config.
func (a Audit) Files(m node.Machine) ([]node.File, error) { return feature.Files(m, a.Render) }

// Render validates the section and adds what it asks for to out. A section that is switched off is
// validated too, so that switching it on holds no surprise.
func (a Audit) Render(in feature.Input, out *desired.State, r diag.Report) {
	rules := a.rules(in.Facts, r.At("rules"))
	conf := a.daemonConfig(r)
	if !a.Enabled {
		if len(a.Rules) > 0 {
			r.At("rules").Notef("these rules are not loaded, because auditd.enabled is not true")
		}
		out.Units = append(out.Units, desired.Unit{Name: desired.Auditd, Masked: true})
		return
	}
	out.Files = append(out.Files,
		ruleFile(preambleFile, preamble), ruleFile(rulesFile, rules),
		ruleFile(stockSELinuxFile, stockSELinuxOverride), ruleFile(stockFile, stockOverride), conf)
	out.Units = append(out.Units, desired.Unit{Name: desired.Auditd, WantedBy: "multi-user.target", Running: true})
}

func ruleFile(name, text string) desired.File {
	// The empty line ends the last line of the file before, which augenrules would join with ours.
	content := []byte("\n" + desired.Header + text)
	return desired.File{
		Path: name, Mode: 0o640, Content: content, Effects: []desired.Effect{{Action: desired.LoadAuditRules}},
		RepeatAfterMount: true, // a watch stays on the directory that a mount has hidden
	}
}
