package cli

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/nodeagent/nodeagent/internal/agent/report"
	"github.com/nodeagent/nodeagent/internal/diagnose/status"
	"github.com/nodeagent/nodeagent/internal/host/probe"
)

func (a *app) printStatus(r *status.Report) {
	joined := "joined"
	if !r.Joined {
		joined = "not joined"
	}
	a.row("Node", a.verdict(r.Joined, joined))
	a.row("Config", describeConfig(r))
	if r.Hold != nil {
		a.row("Rollback", a.colour.yellow("held")+" since "+r.Hold.Time.Format(time.RFC3339)+": "+r.Hold.Reason)
	}
	a.row("Last run", describeRun(r.LastRun)...)
	if k := r.Kubelet; k != nil {
		a.row("Reserved", kubeReserved(k))
		if system := resources(k.SystemReserved); system != "" {
			a.row("", system+" (system)")
		}
		a.row("Allocatable", resources(k.Allocatable))
	}
	var services, probes []string
	for _, s := range r.Services {
		line := fmt.Sprintf("%-11s %s", strings.TrimSuffix(s.Name, ".service"), a.verdict(s.Healthy, s.Active+" ("+s.Sub+")"))
		if !s.Healthy && s.Active == "active" {
			line += ", but " + s.Detail
		}
		services = append(services, line)
	}
	a.row("Services", services...)
	if t := r.Teleport; t.State == status.Degraded {
		a.row("Teleport", a.colour.yellow(t.State)+": "+t.Reason, t.Fix)
	} else {
		a.row("Teleport", t.State)
	}
	for _, p := range r.Probes {
		probes = append(probes, fmt.Sprintf("%-11s %s: %s", p.Check, a.verdict(p.Kind == probe.OK, string(p.Kind)), p.Detail))
	}
	a.row("Probes", probes...)
	a.row("Notes", r.Notes...)
	if d := r.Diagnosis; d != nil {
		a.printf("\n")
		a.row("Broken link", d.Link+": "+a.colour.red(string(d.Code)))
		a.row("Cause", d.Cause)
		for _, line := range d.Logs {
			a.row("", "| "+line)
		}
		a.row("Fix", d.Fix)
	}
}

// row prints a heading once, beside its values.
func (a *app) row(heading string, values ...string) {
	for _, v := range values {
		if v != "" {
			a.printf("%s %s\n", a.colour.bold(fmt.Sprintf("%-12s", heading)), v)
			heading = ""
		}
	}
}

func (a *app) verdict(good bool, text string) string {
	if good {
		return a.colour.green(text)
	}
	return a.colour.red(text)
}

func describeConfig(r *status.Report) string {
	if r.AppliedHash == "" {
		return cmp.Or(r.ConfigHash, "none") + ", never applied"
	}
	text := fmt.Sprintf("%s, generation %d", r.AppliedHash, r.Generation)
	if r.Pending {
		text += ", not yet confirmed"
	}
	if r.ConfigHash != "" && r.ConfigHash != r.AppliedHash {
		text += "; the config on disk is " + r.ConfigHash
	}
	return text
}

func describeRun(run *report.Run) []string {
	if run == nil {
		return []string{"none"}
	}
	var phases []string
	for _, t := range run.Timings {
		phases = append(phases, fmt.Sprintf("%s %g", t.Phase, t.Millis))
	}
	lines := []string{fmt.Sprintf("%s by %s at %s: %s", run.Command, run.User, run.Started.Format(time.RFC3339), run.Outcome), fmt.Sprintf("%g ms", run.Millis)}
	if len(phases) > 0 {
		lines[1] += " (" + strings.Join(phases, ", ") + ")"
	}
	if run.Error != nil {
		lines = append(lines, string(run.Error.Code)+": "+run.Error.Message)
	}
	return lines
}
