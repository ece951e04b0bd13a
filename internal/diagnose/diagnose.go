// Package diagnose holds what verify, status and bundle share. They look at a node and change nothing.
package diagnose

import (
	"time"

	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

// Finding is something that is wrong with a node, and how to fix it. Nothing in it is secret.
type Finding struct {
	// Link is the step of joining the cluster that status found broken.
	Link string     `json:"link,omitempty"`
	Code fault.Code `json:"code"`
	// Cause is status's explanation.
	Cause string `json:"cause,omitempty"`

	// verify describes a difference instead. With the severity warning, it is one that is yet to come.
	Severity diag.Severity `json:"severity,omitempty"`
	// Subject is a path, a sysctl, a unit, a kubelet setting or an audit rule.
	Subject  string `json:"subject,omitempty"`
	Expected string `json:"expected,omitempty"`
	Actual   string `json:"actual,omitempty"`
	// Diff is set when Actual is a unified diff from the expected content to the present one.
	Diff         bool   `json:"diff,omitempty"`
	OverriddenBy string `json:"overriddenBy,omitempty"`

	Fix  string   `json:"fix"`
	Logs []string `json:"logs,omitempty"`
}

// Timestamp spells a time for a finding.
func Timestamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }
