//go:build conformance

// Package prometheus_test hands verify's metrics and the example alert rules to promtool, from the Debian
// package prometheus. It starts no server.
package prometheus_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nodeagent/nodeagent/internal/agent/report"
	"github.com/nodeagent/nodeagent/internal/diagnose/verify"
	"github.com/nodeagent/nodeagent/internal/format/kubeadm"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

func promtool(t *testing.T, stdin []byte, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "promtool", args...)
	cmd.Stdin = bytes.NewReader(stdin)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("promtool %s: %v\n%s", strings.Join(args, " "), err, out)
	}
}

func TestMetricsAndAlerts(t *testing.T) {
	rules, err := filepath.Abs("../../../examples/kubernetes/alerts.yaml")
	if err != nil {
		t.Fatal(err)
	}
	promtool(t, nil, "check", "rules", rules)

	// promtool's clock starts at zero, and the rules are asked two hours later.
	now := time.Unix(2*3600, 0)
	odd := verify.Finding{Code: fault.FileChanged, Severity: diag.Error, Subject: "/a \"b\" \\ ü"}
	for name, c := range map[string]struct {
		report verify.Report
		firing []string
	}{
		"healthy": {report: verify.Report{
			Time: now, ConfigHash: "a", AppliedHash: "a", CIS: []verify.Check{{ID: "4.2.13", Result: verify.Manual}},
			Certificates: []kubeadm.Certificate{{Path: "/ca.crt", NotAfter: now.Add(time.Hour)}},
		}},
		"broken": {
			report: verify.Report{
				Time: time.Unix(1, 0), Error: &report.Error{Code: fault.Systemd}, CIS: []verify.Check{{ID: "4.2.1", Result: verify.Fail}},
				Certificates: []kubeadm.Certificate{{Path: "/ca.crt", NotAfter: now.Add(-time.Hour)}},
				Findings:     []verify.Finding{odd, odd, {Code: fault.Held, Severity: diag.Error}, {Code: fault.CertificateExpires, Severity: diag.Warning}},
			},
			firing: []string{"NodeConfigDrift", "NodeConfigRolledBack", "NodeVerifyFailing", "NodeVerifyStale", "NodeCertificateExpiring", "NodeCertificateExpired", "NodeFailsCISCheck"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			metrics := c.report.Prometheus()
			promtool(t, metrics, "check", "metrics")

			test := fmt.Sprintf("rule_files: [%q]\ntests:\n- interval: 1m\n  input_series:\n", rules)
			var seen []string
			for line := range strings.Lines(string(metrics)) {
				if i := strings.LastIndexByte(line, ' '); line[0] != '#' {
					if slices.Contains(seen, line[:i]) {
						t.Errorf("%s is there twice", line[:i])
					}
					seen = append(seen, line[:i])
					test += fmt.Sprintf("  - {series: %q, values: %s+0x130}\n", line[:i], strings.TrimSpace(line[i:]))
				}
			}
			test += "  promql_expr_test:\n  - expr: count by (alertname) (ALERTS{alertstate=\"firing\"})\n    eval_time: 2h\n    exp_samples:\n"
			for _, alert := range c.firing {
				test += fmt.Sprintf("    - {labels: '{alertname=%q}', value: 1}\n", alert)
			}
			file := filepath.Join(t.TempDir(), "test.yml")
			if err := os.WriteFile(file, []byte(test), 0o600); err != nil {
				t.Fatal(err)
			}
			promtool(t, nil, "test", "rules", file)
		})
	}
}
