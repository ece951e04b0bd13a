package cli

import (
	"strings"

	"github.com/nodeagent/nodeagent/internal/agent/report"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

// finish prints a run as JSON or, if it succeeded, with text, and turns its outcome into the exit code.
func (a *app) finish(run *report.Run, text func(*report.Run)) error {
	a.printProblems(run.Problems)
	for _, w := range run.Warnings {
		a.printWarning(w)
	}
	a.printNotes(run.Notes)
	switch {
	case run.Error != nil, run.DryRun:
	case run.Outcome == report.Unchanged:
		a.done = "nothing had to change"
	default:
		a.done = "the change was made"
	}
	if a.json() {
		if err := a.printJSON(run); err != nil && run.Error == nil {
			return err
		}
	} else if run.Error == nil || run.Outcome == report.LastGood {
		text(run)
	}
	if run.Error == nil {
		return nil
	}
	a.printFailure(run)
	if run.Outcome == report.Refused {
		return exit(ExitRefused)
	}
	return exit(ExitFailed)
}

func (a *app) printFailure(run *report.Run) {
	e := run.Error
	if e.Code == fault.ConfigInvalid && run.Outcome == report.Refused && run.Command != "boot" && run.Command != "teleport-init" {
		a.printError(e.Code, diag.Count(len(run.Problems.Errors()), "error")+"; nothing was touched", "")
		return
	}
	a.printError(e.Code, e.Message, e.Hint)
	for _, line := range e.Logs {
		a.diagnose("  | " + line)
	}
	if run.Outcome == report.RolledBack {
		healthy := ""
		if len(run.Recovered) > 0 {
			healthy = "; healthy again: " + strings.Join(run.Recovered, ", ")
		}
		a.diagnose("The change was undone" + healthy + ".")
	}
}

// printChanges prints one line for each change and each effect, and a summary.
func (a *app) printChanges(run *report.Run) {
	for _, c := range run.Changes {
		a.printf("%s\n", a.changeLine(c))
	}
	if run.Live {
		for _, effect := range run.Effects {
			a.printf("%s %s\n", a.colour.cyan("then   "), effect)
		}
	}
	summary := "Nothing to change."
	switch changes := diag.Count(len(run.Changes), "change"); {
	case run.Outcome == report.Unchanged:
	case run.DryRun:
		summary = "Rollback would make " + changes + "."
	case run.Command == "rollback":
		summary = "Rolled back with " + changes + "."
	default:
		summary = "Applied " + changes + "."
	}
	if run.Kubelet != nil {
		summary += " Allocatable: " + resources(run.Kubelet.Allocatable) + "."
	}
	a.printf("%s\n", a.colour.bold(summary))
}
