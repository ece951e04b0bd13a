package verify

import (
	"time"

	"github.com/nodeagent/nodeagent/internal/agent/report"
	"github.com/nodeagent/nodeagent/internal/format/kubeadm"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

// Report is the result of one verification. Nothing in it is secret.
type Report struct {
	Time time.Time `json:"time"`
	Live bool      `json:"live"`
	// ConfigHash is that of the config compared with, and AppliedHash that of the one last applied.
	ConfigHash  string `json:"configHash,omitempty"`
	AppliedHash string `json:"appliedHash,omitempty"`

	Findings     []Finding             `json:"findings"`
	Skipped      []Skipped             `json:"skipped"`
	Certificates []kubeadm.Certificate `json:"certificates,omitempty"`
	CIS          []Check               `json:"cis,omitempty"`
	Notes        []string              `json:"notes,omitempty"`
	// Error says why the verification is incomplete. The findings still hold.
	Error *report.Error `json:"error,omitempty"`
}

// Finding is one way in which the node differs. With the severity warning, it is one that is yet to come.
type Finding struct {
	Code     fault.Code    `json:"code"`
	Severity diag.Severity `json:"severity"`
	// Subject is a path, a sysctl, a unit, a kubelet setting or an audit rule.
	Subject  string `json:"subject"`
	Expected string `json:"expected"`
	Actual   string `json:"actual"`
	// Diff is set when Actual is a unified diff from the expected content to the present one.
	Diff         bool     `json:"diff,omitempty"`
	OverriddenBy string   `json:"overriddenBy,omitempty"`
	Consequence  string   `json:"consequence,omitempty"`
	Fix          string   `json:"fix"`
	Logs         []string `json:"logs,omitempty"`
}

// Skipped is something that was not checked.
type Skipped struct {
	Check  string `json:"check"`
	Reason string `json:"reason"`
}

// Count returns the number of findings of a severity.
func (r *Report) Count(severity diag.Severity) int {
	n := 0
	for _, f := range r.Findings {
		if f.Severity == severity {
			n++
		}
	}
	return n
}

// CountCIS returns the number of CIS checks with a result.
func (r *Report) CountCIS(result Result) int {
	n := 0
	for _, c := range r.CIS {
		if c.Result == result {
			n++
		}
	}
	return n
}

// Differs reports whether there is more than warnings.
func (r *Report) Differs() bool { return r.Count(diag.Error)+r.CountCIS(Fail) > 0 }
