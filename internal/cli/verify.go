package cli

import (
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/nodeagent/nodeagent/internal/agent"
	"github.com/nodeagent/nodeagent/internal/agent/report"
	"github.com/nodeagent/nodeagent/internal/diagnose"
	"github.com/nodeagent/nodeagent/internal/diagnose/verify"
	"github.com/nodeagent/nodeagent/internal/engine"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

func verifyCommand(a *app) *cobra.Command {
	var cis bool
	var textfile string
	cmd := &cobra.Command{
		Use:   "verify",
		Short: "Say how the node differs from its config",
		Long: `Compare files, sysctls, units, mounts, audit rules and the kubelet's effective settings with the
config, and check certificates. Each finding says what was expected, what is there, who overrides
it, and the fix. Nothing is repaired. The exit code is 3 for a difference, and 0 for warnings alone.`,
		Example: `  nodeagent verify
  nodeagent verify --cis -o json
  nodeagent verify --textfile /var/lib/node_exporter/textfile_collector/nodeagent.prom
  nodeagent verify -c worker.yaml --root /tmp/node`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			a.timeout = diagnose.Timeout
			err := a.openNode(cmd, args)
			// There is a report even with an error, since stale metrics would hide the failure.
			r := &verify.Report{Time: time.Now(), Error: &report.Error{Code: fault.CodeOf(err)}}
			if err == nil {
				ctx := a.context()
				node := a.agent.Snapshot(ctx, agent.FilesAndLiveState)
				r = verify.Run(ctx, node, cis)
				err = a.printVerification(r, node)
			}
			if textfile != "" && fault.CodeOf(err) != fault.Usage {
				if err := engine.WritePublic(textfile, r.Prometheus()); err != nil {
					return err
				}
			}
			return err
		},
	}
	a.nodeFlags(cmd)
	a.outputFlag(cmd, "prometheus")
	cmd.Flags().BoolVar(&cis, "cis", false, "also report the CIS worker checks")
	cmd.Flags().StringVar(&textfile, "textfile", "", "also write the metrics to `PATH`, atomically, for node-exporter; it is not below --root")
	return cmd
}

func (a *app) printVerification(r *verify.Report, node *agent.Snapshot) error {
	if node.ConfigError != nil {
		a.printProblems(node.OnDisk.Plan.Problems.Errors())
	}
	a.printNotes(r.Notes)
	switch a.output {
	case "json":
		if err := a.printJSON(r); err != nil {
			return err
		}
	case "prometheus":
		a.printf("%s", r.Prometheus())
	default:
		a.printFindings(r)
	}
	switch e := r.Error; {
	case e != nil && e.Code == fault.ConfigInvalid:
		a.printError(e.Code, "the config on disk cannot be verified", e.Hint)
		return exit(ExitRefused)
	case e != nil:
		a.printError(e.Code, e.Message, e.Hint)
		return exit(ExitFailed)
	case r.Differs():
		return exit(ExitDifferent)
	}
	return nil
}

func (a *app) printFindings(r *verify.Report) {
	for _, f := range r.Findings {
		a.printFinding(f)
	}
	for _, c := range r.CIS {
		result := string(c.Result) + strings.Repeat(" ", len(verify.NotChecked)-len(c.Result))
		switch c.Result {
		case verify.Pass:
			result = a.colour.green(result)
		case verify.Fail:
			result = a.colour.red(result)
		}
		a.printf("%-6s %s %s: %s\n", c.ID, result, c.Title, c.Actual)
		if c.Result == verify.Fail {
			a.printf("%14s fix: %s\n", "", c.Fix)
		}
	}
	if len(r.CIS) > 0 {
		a.printf("CIS: %d pass, %d fail, %d manual, %d skipped.\n\n",
			r.CountCIS(verify.Pass), r.CountCIS(verify.Fail), r.CountCIS(verify.Manual), r.CountCIS(verify.NotChecked))
	}
	var checks []string
	for i, s := range r.Skipped {
		checks = append(checks, s.Check)
		if i+1 == len(r.Skipped) || r.Skipped[i+1].Reason != s.Reason {
			a.printf("Skipped %s: %s.\n", strings.Join(checks, ", "), s.Reason)
			checks = nil
		}
	}
	summary := diag.Count(r.Count(diag.Error), "difference")
	if r.Count(diag.Error) == 0 {
		summary = "No differences"
	}
	if n := r.Count(diag.Warning); n > 0 {
		summary += ", " + diag.Count(n, "warning")
	}
	if r.Error != nil {
		summary += " in what could be checked"
	}
	a.printf("%s\n", a.colour.bold(summary+"."))
}

func (a *app) printFinding(f verify.Finding) {
	code := a.colour.red(string(f.Code))
	if f.Severity == diag.Warning {
		code = a.colour.yellow("warning: " + string(f.Code))
	}
	a.printf("%s %s\n", code, a.colour.bold(f.Subject))
	if f.Diff {
		a.printDiff(f.Actual)
	} else {
		a.printf("  expected: %s\n  actual:   %s\n", f.Expected, f.Actual)
	}
	if f.OverriddenBy != "" {
		a.printf("  set by:   %s\n", f.OverriddenBy)
	}
	if f.Consequence != "" {
		a.printf("  so:       %s\n", f.Consequence)
	}
	for _, line := range f.Logs {
		a.printf("  | %s\n", line)
	}
	a.printf("  fix:      %s\n\n", f.Fix)
}
