package cli

import (
	"context"
	"strings"

	"github.com/coreos/go-systemd/v22/journal"
	"github.com/spf13/cobra"

	"github.com/nodeagent/nodeagent/internal/agent"
	"github.com/nodeagent/nodeagent/internal/agent/report"
	"github.com/nodeagent/nodeagent/internal/diagnose"
	"github.com/nodeagent/nodeagent/internal/diagnose/status"
	"github.com/nodeagent/nodeagent/internal/host/live"
)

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
					ctx, cancel := context.WithTimeout(ctx, diagnose.Timeout)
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
