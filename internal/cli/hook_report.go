package cli

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/nodeagent/nodeagent/internal/diagnose/nodereport"
	"github.com/nodeagent/nodeagent/internal/host/live"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/paths"
	"github.com/nodeagent/nodeagent/systemd"
)

// reportPatience covers a slow join, and a control plane's restart.
const reportPatience = 15 * time.Minute

// queueReport gives the report a unit of its own, so that no run waits for the API server. That unit has no file,
// because it must also run after the change that drops report.node.
func queueReport(node *live.Node) error {
	return node.Launch(context.Background(), live.Background{
		Unit: "nodeagent-report.service", Description: "Write this node's state to its Node",
		After:   []string{desired.Nodeagent, desired.Kubelet, paths.KubeadmUnit},
		Command: []string{systemd.Binary, "hook", "report"},
	})
}

func queueReportCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "queue-report", Short: "Have systemd run the hook report",
		Args: cobra.NoArgs, PreRunE: a.openNode,
		RunE: func(*cobra.Command, []string) error { return a.agent.QueueReport() },
	}
}

func reportCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "report", Short: "Write this node's state to its Node",
		Args: cobra.NoArgs, PreRunE: a.openNode,
		RunE: func(*cobra.Command, []string) error {
			a.timeout = reportPatience
			ctx := a.context()
			written, err := nodereport.Send(ctx, a.agent)
			switch {
			case errors.Is(ctx.Err(), context.Canceled): // a later report takes over, or the node shuts down
				return nil
			case written:
				a.printf("Updated the Node.\n")
			case err == nil:
				a.printf("The Node is up to date.\n")
			}
			return err
		},
	}
	a.rootFlag(cmd)
	a.factFlags(cmd)
	return cmd
}
