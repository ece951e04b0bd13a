package verify

import (
	"context"
	"fmt"
	"path"

	"github.com/nodeagent/nodeagent/internal/format/auditrule"
	"github.com/nodeagent/nodeagent/internal/format/nodefiles"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/fault"
	"github.com/nodeagent/nodeagent/internal/model/paths"
	"github.com/nodeagent/nodeagent/internal/model/redact"
)

// audit compares the rules in the kernel with the config's.
func (v verifier) audit(ctx context.Context) {
	n := v.node
	if !n.Compiled() || !n.Resolved.Config.Config.Auditd.Enabled {
		return
	}
	listing, err := n.Observer.AuditRules(ctx)
	if err != nil {
		v.failed("loaded audit rules", n.Describe(err))
		return
	}
	var wanted []auditrule.Rule
	for _, f := range n.Resolved.Node.Files {
		if path.Dir(f.Path) == paths.AuditRulesDir {
			for _, rule := range auditrule.ParseFile(f.Content) {
				wanted = append(wanted, rule)
			}
		}
	}
	missing, discarding := auditrule.Compare(wanted, auditrule.ParseListing(listing))
	for _, rule := range missing {
		f := Finding{Code: fault.AuditRuleMissing, Subject: rule.String(), Expected: "loaded", Actual: "not in the kernel"}
		for _, dir := range rule.Dirs() {
			if !n.Root.Exists(dir) {
				f.Actual += ", which rejects it while " + dir + " does not exist"
				f.Fix = "Create the directory and run `augenrules --load`, or watch one further up."
			}
		}
		v.add(f)
	}
	for _, rule := range discarding {
		v.add(Finding{
			Code: fault.AuditDiscarded, Subject: redact.Sentence(rule.String()), Expected: "not loaded", Actual: "in the kernel, where it drops the config's events",
			OverriddenBy: auditOrigin(rule, nodefiles.DropIns(n.Root, paths.AuditRulesDir+"/*.rules")),
		})
	}
}

// auditOrigin returns the line from which a loaded rule came, or "" for one that was added by hand.
func auditOrigin(loaded auditrule.Rule, files []facts.File) string {
	for _, file := range files {
		for line, rule := range auditrule.ParseFile(file.Content) {
			if rule.DiscardsAs(loaded) {
				return fmt.Sprintf("%s:%d", file.Path, line)
			}
		}
	}
	return ""
}
