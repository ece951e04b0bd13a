// Package verify says how a node differs from its config, who overrides what, and how to fix it. It starts
// from the plan that apply would carry out, adds what a plan does not see, and changes nothing.
package verify

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/nodeagent/nodeagent/internal/agent"
	"github.com/nodeagent/nodeagent/internal/agent/report"
	"github.com/nodeagent/nodeagent/internal/model/change"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/fault"
	"github.com/nodeagent/nodeagent/internal/model/redact"
)

const notLive = "--root has no live state"

// verifier is one verification under way.
type verifier struct {
	*Report
	node *agent.Snapshot
}

// Run verifies the node, with the CIS worker checks if asked.
func Run(ctx context.Context, n *agent.Snapshot, cis bool) *Report {
	v := verifier{node: n, Report: &Report{
		Time: n.Now.UTC().Truncate(time.Second), Live: n.Observer != nil, ConfigHash: n.Plan.ConfigHash, AppliedHash: n.State.ConfigHash,
		Findings: []Finding{}, Skipped: []Skipped{}, Certificates: n.Certificates,
	}}
	v.configAndState()
	if n.Compiled() {
		v.changes()
		v.keptGroups()
		v.restarts()
	} else if n.Compared() {
		v.changes()
		v.skip("the refused settings' files, and who overrides any file", "a part of the config is refused")
	}
	if v.Live {
		v.services(ctx)
		v.audit(ctx)
		v.selinux()
	} else {
		for _, check := range []string{"sysctl values", "kernel modules", "mounts", "services", "loaded audit rules", "running command lines"} {
			v.skip(check, notLive)
		}
		if n.Compiled() && n.Resolved.Config.Config.Hardening.SELinux != "" {
			v.skip("the SELinux mode", notLive)
		}
	}
	v.overrides()
	for _, c := range v.Certificates {
		v.certificate(c, renewal(c))
	}
	if n.Compiled() {
		v.trust()
	}
	if cis {
		v.CIS = benchmark(host{n})
		v.Notes = append(v.Notes, "the CIS checks are those of version "+host{n}.cisVersion()+" of the benchmark")
		for i := range v.CIS {
			v.CIS[i].Actual = n.Line(redact.Sentence(v.CIS[i].Actual))
		}
	}
	slices.SortStableFunc(v.Findings, func(a, b Finding) int { return cmp.Compare(a.Severity, b.Severity) })
	return v.Report
}

// configAndState records what is wrong with the config and the state themselves.
func (v verifier) configAndState() {
	n := v.node
	if n.Stored != "" {
		v.Notes = append(v.Notes, "comparing with the config last applied, because "+n.Stored)
	} else if v.AppliedHash != "" && v.ConfigHash != "" && v.AppliedHash != v.ConfigHash {
		v.Notes = append(v.Notes, "this config is not the one last applied, so a difference may be a change that waits for apply")
	}
	if hold := n.State.Hold; hold != nil {
		v.add(Finding{Code: fault.Held, Subject: "config", Expected: "the config on disk is in force", Actual: "rolled back at " + hold.Time.Format(time.RFC3339) + ": " + hold.Reason})
	}
	if e := n.ConfigError; e != nil {
		v.Error = e
		v.add(Finding{Code: e.Code, Subject: "config", Expected: "a valid config", Actual: e.Message})
	}
	for _, w := range n.Plan.Warnings {
		switch w.Code {
		case fault.FileUnwanted:
			v.add(Finding{Code: w.Code, Severity: diag.Warning, Subject: "state", Expected: "no file is left over", Actual: w.Message, Fix: "Delete it, or put the image's own file back."})
		case fault.ConfigInvalid:
			v.add(Finding{Code: w.Code, Severity: diag.Warning, Subject: "config", Expected: "a valid config", Actual: w.Message})
		case fault.StateDamaged, fault.Interrupted:
			v.add(Finding{Code: w.Code, Severity: diag.Warning, Subject: "state", Expected: "a whole, committed state", Actual: w.Message, Fix: "Run `nodeagent apply`."})
		}
	}
	v.failed("sysctl values, kernel modules and unit states", n.LiveError)
	if n.UnitsError != n.LiveError {
		v.failed("unit states", n.UnitsError)
	}
	v.failed("files, sysctl values, kernel modules and unit states", n.Plan.Error)
}

// failed records a plan's error. Some are themselves a way in which the node differs.
func (v verifier) failed(check string, e *report.Error) {
	if e == nil {
		return
	}
	v.skip(check, e.Message)
	if e.Code == fault.PathConflict || e.Code == fault.Sysctl {
		v.add(Finding{Code: e.Code, Subject: "node", Expected: "a node to which the config can be applied", Actual: e.Message})
	} else if v.Error == nil {
		v.Error = e
	}
}

func (v verifier) skip(check, reason string) { v.Skipped = append(v.Skipped, Skipped{check, reason}) }

// add fills in the defaults, and takes the secrets out.
func (v verifier) add(f Finding) {
	f.Severity = cmp.Or(f.Severity, diag.Error)
	f.Fix = cmp.Or(f.Fix, f.Code.Fix())
	f.Subject = v.node.Line(f.Subject)
	f.OverriddenBy = v.node.Line(f.OverriddenBy)
	f.Expected = cmp.Or(v.node.Line(f.Expected), "empty")
	if !f.Diff {
		f.Actual = cmp.Or(v.node.Line(f.Actual), "empty")
	}
	v.Findings = append(v.Findings, f)
}

// rewrites reports whether apply would change the content of one of the files. What follows from such a
// difference is not reported again.
func (v verifier) rewrites(names ...string) bool {
	return slices.ContainsFunc(v.node.Plan.Changes, func(c change.Change) bool { return c.Action != change.Chmod && slices.Contains(names, c.Name) })
}
