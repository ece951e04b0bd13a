package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/coreos/go-systemd/v22/journal"
	"github.com/spf13/cobra"

	"github.com/nodeagent/nodeagent/internal/agent"
	"github.com/nodeagent/nodeagent/internal/agent/report"
	"github.com/nodeagent/nodeagent/internal/diagnose/status"
	"github.com/nodeagent/nodeagent/internal/host/live"
	"github.com/nodeagent/nodeagent/internal/host/probe"
)

func statusCommand(a *app) *cobra.Command {
	var opts status.Options
	var await bool
	var patience time.Duration
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show the last run, the services, and why the node has not joined",
		Long: `Show the last run, the config's hash, reservations and allocatable, each service's health and any
rollback that is held. For a node that has not joined, name the first broken link and what to do:
config, disk, containerd, pause image, API server, join token, clock, kubelet.

The network is used only with --probe, or after a failed join. The exit code is 0 for any report,
except that --wait exits with 1 for a node that has not joined.`,
		Example: `  nodeagent status
  nodeagent status --probe
  nodeagent status -o json | jq .diagnosis`,
		Args:    cobra.NoArgs,
		PreRunE: a.openNode,
		RunE: func(*cobra.Command, []string) error {
			if await && a.agent.Live != nil {
				ctx, cancel := context.WithTimeout(a.untilSignal(), patience)
				defer cancel()
				status.Watcher{Root: a.agent.Root, Observer: a.agent.Live, Diagnose: func(context.Context) *status.Diagnosis { return nil }}.Watch(ctx)
				opts.JoinOverdue = true
			}
			ctx, cancel := context.WithTimeout(a.untilSignal(), lookTimeout)
			defer cancel()
			r := status.Run(ctx, a.agent.Snapshot(ctx, agent.FilesOnly), opts)
			var err error
			if a.json() {
				err = a.printJSON(r)
			} else {
				a.printStatus(r)
			}
			if err != nil || !await || r.Joined {
				return err
			}
			if r.Diagnosis != nil { // a caller may keep only the end of stderr
				a.diagnose(strings.Join(status.Lines(*r.Diagnosis), "\n"))
			}
			return exit(ExitFailed)
		},
	}
	a.nodeFlags(cmd)
	a.outputFlag(cmd)
	cmd.Flags().BoolVar(&opts.Probe, "probe", false, "try the proxy, the API server, the join token and each mirror")
	cmd.Flags().BoolVar(&await, "wait", false, "first wait until the node has joined, or has failed to")
	cmd.Flags().DurationVar(&patience, "wait-timeout", 4*time.Minute, "with --wait, call the join failed after this long")
	return cmd
}

// row prints a heading once, beside its values.
func (a *app) row(heading string, values ...string) {
	for _, v := range values {
		if v != "" {
			a.printf("%s %s\n", a.colour.Bold(fmt.Sprintf("%-12s", heading)), v)
			heading = ""
		}
	}
}

func (a *app) verdict(good bool, text string) string {
	if good {
		return a.colour.Green(text)
	}
	return a.colour.Red(text)
}

func (a *app) printStatus(r *status.Report) {
	joined := "joined"
	if !r.Joined {
		joined = "not joined"
	}
	a.row("Node", a.verdict(r.Joined, joined))
	a.row("Config", describeConfig(r))
	if r.Hold != nil {
		a.row("Rollback", a.colour.Yellow("held")+" since "+r.Hold.Time.Format(time.RFC3339)+": "+r.Hold.Reason)
	}
	a.row("Last run", describeRun(r.LastRun)...)
	if k := r.Kubelet; k != nil {
		a.row("Reserved", resources(k.KubeReserved)+" (formula "+k.Formula+")")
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
		a.row("Teleport", a.colour.Yellow(t.State)+": "+t.Reason, t.Fix)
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
		a.row("Broken link", d.Link+": "+a.colour.Red(string(d.Code)))
		a.row("Cause", d.Cause)
		for _, line := range d.Logs {
			a.row("", "| "+line)
		}
		a.row("Fix", d.Fix)
	}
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

func watchJoinCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "watch-join",
		Short:   "Say on the console why this node does not join",
		Args:    cobra.NoArgs,
		PreRunE: a.openNode,
		RunE: func(*cobra.Command, []string) error {
			status.Watcher{
				Root: a.agent.Root, Observer: a.agent.Live, Say: func(d status.Diagnosis) { announce(d, report.Read(a.agent.Root, report.ThisBoot)) },
				Diagnose: func(ctx context.Context) *status.Diagnosis {
					ctx, cancel := context.WithTimeout(ctx, lookTimeout)
					defer cancel()
					return status.Run(ctx, a.agent.Snapshot(ctx, agent.FilesOnly), status.Options{JoinOverdue: true}).Diagnosis
				},
			}.Watch(a.untilSignal()) // the watcher has deadlines of its own
			return nil
		},
	}
}

// announce writes to the serial console, because Azure's boot diagnostics are all that the operator has of a
// node that did not join.
func announce(d status.Diagnosis, last *report.Run) {
	live.Journal(journal.PriErr, strings.Join(status.Lines(d), "\n"), map[string]string{
		"SYSLOG_IDENTIFIER": "nodeagent", "NODEAGENT_COMMAND": "watch-join", "NODEAGENT_LINK": d.Link, "NODEAGENT_ERROR_CODE": string(d.Code),
	})
	for _, line := range status.LinesAfter(d, last) {
		live.Console(line)
	}
}
