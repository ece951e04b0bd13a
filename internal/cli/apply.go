package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nodeagent/nodeagent/internal/agent"
	"github.com/nodeagent/nodeagent/internal/config"
	"github.com/nodeagent/nodeagent/internal/engine/state"
)

func applyCommand(a *app) *cobra.Command {
	var opts agent.ApplyOptions
	var secrets []string
	cmd := &cobra.Command{
		Use:   "apply",
		Short: "Make the machine match the config",
		Long: `Make the machine match the config, as one transaction. Only what changed is reloaded or
restarted. If containerd or the kubelet is not healthy afterwards, the change is undone.`,
		Example: `  nodeagent apply
  nodeagent apply -c worker.yaml --root /tmp/node
  nodeagent apply --probe --set-secret /etc/nodeagent/secrets/mirror-password=- < new-password`,
		Args:    cobra.NoArgs,
		PreRunE: a.openNode,
		RunE: func(*cobra.Command, []string) (err error) {
			if opts.Overrides, err = a.readOverrides(secrets); err != nil {
				return err
			}
			return a.finish(a.agent.Apply(a.context(), opts), a.printChanges)
		},
	}
	a.nodeFlags(cmd)
	a.outputFlag(cmd)
	a.deadlineFlags(cmd)
	setSecretFlag(cmd, &secrets)
	cmd.Flags().BoolVar(&opts.Probe, "probe", false, "first log in to each mirror that has credentials, and refuse if one fails")
	return cmd
}

func setSecretFlag(cmd *cobra.Command, target *[]string) {
	cmd.Flags().StringArrayVar(target, "set-secret", nil,
		"`PATH=FILE` gives the config's secret file PATH the value in FILE (- for stdin), until PATH itself changes; repeatable")
}

// readOverrides quotes nothing after the equals sign, where a secret may have been typed by mistake.
func (a *app) readOverrides(args []string) ([]state.Source, error) {
	var overrides []state.Source
	stdinUsed := slices.Contains(a.configPaths, "-")
	for _, arg := range args {
		name, file, ok := strings.Cut(arg, "=")
		if !ok || !strings.HasPrefix(name, "/") {
			return nil, usage("--set-secret takes PATH=FILE, where PATH is a secret file named in the config")
		}
		if file == "-" && stdinUsed {
			return nil, usage("--set-secret %s: stdin can be read only once", name)
		}
		stdinUsed = stdinUsed || file == "-"
		var data []byte
		if err := a.await("the value for "+name, func() (err error) {
			if data, err = config.Read(file, a.stdin, config.MaxSecretSize); err != nil {
				return usage("--set-secret %s: cannot read the file after =: %w", name, err)
			}
			return nil
		}); err != nil {
			return nil, err
		}
		overrides = append(overrides, state.Source{Name: name, Data: data})
	}
	return overrides, nil
}
