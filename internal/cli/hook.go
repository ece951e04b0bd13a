package cli

import (
	"context"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/nodeagent/nodeagent/internal/agent"
	"github.com/nodeagent/nodeagent/internal/agent/report"
	"github.com/nodeagent/nodeagent/internal/host/live"
	"github.com/nodeagent/nodeagent/internal/host/observe"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/systemd"
)

type hook struct {
	name, short string
	// timeout is zero for a hook that sets its own, or waits for nothing.
	timeout time.Duration
	run     func(*agent.Agent, context.Context) *report.Run
	// liveOnly hooks watch services, of which a directory has none.
	liveOnly bool
	// factFlags is set for a hook that lets flags state the facts.
	factFlags bool
	// quiet hooks have no changes to list.
	quiet bool
}

// hookCommand holds what the units call. Delivered units name these commands, so they are as fixed as any other.
func hookCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "hook", Short: "Steps of the boot, which systemd and Cluster API run", Hidden: true,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return usage("name a hook") },
	}
	for _, h := range []hook{
		{name: "teleport-init", short: "Write Teleport's files alone", timeout: 15 * time.Second, run: (*agent.Agent).TeleportInit},
		{name: "boot", short: "Apply the config, or on a joined node the last good one", run: (*agent.Agent).Boot, factFlags: true},
		{name: "pre-kubeadm", short: "Wait for containerd, and update /etc/hosts", timeout: defaultTimeout, run: (*agent.Agent).BeforeKubeadm, liveOnly: true, quiet: true},
		{name: "pre-kubelet", short: "Fit the kubelet's files and flags to its binary and the VM, and merge taints with kubeadm's", timeout: time.Minute, run: (*agent.Agent).BeforeKubelet, factFlags: true, quiet: true},
		{name: "post-kubeadm", short: "Add what had to wait for the join", timeout: defaultTimeout, run: (*agent.Agent).AfterKubeadm, factFlags: true},
		{name: "confirm", short: "Confirm or roll back a change made at boot", timeout: 3 * defaultTimeout, run: (*agent.Agent).Confirm, liveOnly: true, quiet: true},
	} {
		sub := &cobra.Command{Use: h.name, Short: h.short, Args: cobra.NoArgs, PreRunE: a.openNode}
		sub.RunE = func(*cobra.Command, []string) error { return a.runHook(h) }
		if !h.liveOnly {
			a.rootFlag(sub)
		}
		if h.factFlags {
			a.factFlags(sub)
		}
		cmd.AddCommand(sub)
	}
	cmd.AddCommand(watchJoinCommand(a), teleportRoleCommand(a), teleportReloadCommand(a), reportCommand(a), queueReportCommand(a), rolloutCommand(a))
	return cmd
}

func (a *app) runHook(h hook) error {
	a.timeout = h.timeout
	run := h.run(a.agent, a.context())
	if run.Error != nil && run.Live {
		live.Console(run.Error.Line())
	}
	return a.finish(run, func(run *report.Run) {
		if !h.quiet {
			a.printChanges(run)
		}
	})
}

func teleportRoleCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "teleport-role ROLE",
		Short: "Print ROLE while the kubelet is healthy",
		Args:  cobra.ExactArgs(1),
		// It never fails, because Teleport would make the error's text the label.
		Run: func(_ *cobra.Command, args []string) {
			observer := observe.New()
			defer observer.Close()
			if observer.Healthy(context.Background(), desired.Kubelet) == nil {
				a.printf("%s\n", args[0])
			}
		},
	}
}

func teleportReloadCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "teleport-reload",
		Short: "Have the newest Teleport process start a successor",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			a.timeout = time.Minute // systemd gives a reload 90 s
			return live.ReloadTeleport(a.context(), systemd.TeleportPIDFile, os.Getenv("MAINPID"))
		},
	}
}
