package cli

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/nodeagent/nodeagent/internal/agent"
	"github.com/nodeagent/nodeagent/internal/config"
	"github.com/nodeagent/nodeagent/internal/config/yamldoc"
	"github.com/nodeagent/nodeagent/internal/delivery"
	"github.com/nodeagent/nodeagent/internal/diagnose"
	"github.com/nodeagent/nodeagent/internal/host/live"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

// rolloutCommand is the container of render rollout's pods, and their readiness probe. Committed manifests name its
// flags and variables.
func rolloutCommand(a *app) *cobra.Command {
	var from, host, secretsRevision string
	var secretFiles []string
	var check, once bool
	cmd := &cobra.Command{
		Use: "rollout", Short: "Bring this node to a rollout pod's revision",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			pod, err := readPod(from, secretFiles)
			pod.Revision.SecretsRevision = secretsRevision
			if err == nil && host != "" {
				err = live.Enter(host)
			}
			if err = cmp.Or(err, a.openNode(cmd, args)); err != nil {
				return err
			}
			if check {
				return a.rolledOut(pod)
			}
			if err := a.rollOut(pod); err != nil || once {
				return err
			}
			<-a.untilSignal().Done()
			return nil
		},
	}
	a.rootFlag(cmd)
	a.factFlags(cmd)
	f := cmd.Flags()
	f.StringVar(&from, "from", "", "the `DIR` that has config.yaml, and the secret files by their place in the list")
	f.StringVar(&host, "host", "", "the `DIR` at which a pod has its node's files")
	f.StringArrayVar(&secretFiles, "secret-file", nil, "the `PATH` on the node for which the next secret stands; repeatable")
	f.StringVar(&secretsRevision, "secrets-revision", "", "the `NAMES` of the Secrets")
	f.BoolVar(&check, "check", false, "change nothing, and fail unless the node runs the revision and is healthy")
	f.BoolVar(&once, "once", false, "exit instead of waiting to be stopped")
	return cmd
}

func readPod(dir string, secretFiles []string) (pod agent.RolloutPod, err error) {
	generation, _ := strconv.Atoi(os.Getenv(delivery.GenerationVariable)) // without one, nothing is paced
	pod = agent.RolloutPod{UID: os.Getenv(delivery.PodVariable), Paced: generation > 1}
	if pod.UID == "" || dir == "" {
		return pod, usage("this hook needs --from and $%s", delivery.PodVariable)
	}
	pod.Revision.Config, err = config.Read(filepath.Join(dir, delivery.RolloutConfig), nil, yamldoc.MaxFileSize)
	for i, name := range secretFiles {
		data, readErr := config.Read(filepath.Join(dir, strconv.Itoa(i)), nil, config.MaxSecretSize)
		err = cmp.Or(err, readErr)
		pod.Revision.SecretFiles = append(pod.Revision.SecretFiles, config.Source{Name: name, Data: data})
	}
	return pod, fault.FromOS(err)
}

// rollOut fails only where another try may help. A pod that stays up and is not ready halts the rollout.
func (a *app) rollOut(pod agent.RolloutPod) error {
	ctx, cancel := context.WithTimeout(a.untilSignal(), 2*defaultTimeout)
	defer cancel()
	run, err := a.agent.RollOut(ctx, pod)
	if run != nil {
		_ = a.finish(run, a.printChanges) // only its exit code is passed over
	}
	if err != nil {
		return err
	}
	if err := a.rolledOut(pod); err != nil {
		a.printError(fault.CodeOf(err), err.Error(), "")
	} else {
		a.printf("The node runs this revision.\n")
	}
	return a.stdout.Flush()
}

func (a *app) rolledOut(pod agent.RolloutPod) error {
	ctx, cancel := context.WithTimeout(a.untilSignal(), diagnose.Timeout)
	defer cancel()
	return a.agent.RolledOut(ctx, pod)
}
