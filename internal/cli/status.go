package cli

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/nodeagent/nodeagent/internal/agent"
	"github.com/nodeagent/nodeagent/internal/diagnose"
	"github.com/nodeagent/nodeagent/internal/diagnose/status"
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
			ctx, cancel := context.WithTimeout(a.untilSignal(), diagnose.Timeout)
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
