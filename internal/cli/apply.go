package cli

import (
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nodeagent/nodeagent/internal/agent"
	"github.com/nodeagent/nodeagent/internal/engine/state"
	"github.com/nodeagent/nodeagent/internal/host/tree"
)

const maxSecretSize = 1 << 20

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
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) (err error) {
			if opts.Overrides, err = a.readOverrides(secrets); err != nil {
				return err
			}
			ag, err := a.agent()
			if err != nil {
				return err
			}
			return a.finish(ag.Apply(a.context(), opts), a.printChanges)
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
		data, err := a.readSecret(file)
		if err != nil {
			return nil, usage("--set-secret %s: %w", name, tree.Relabel(err, "the file after ="))
		}
		if len(data) > maxSecretSize {
			return nil, usage("--set-secret %s: the value is larger than 1 MiB", name)
		}
		overrides = append(overrides, state.Source{Name: name, Data: data})
	}
	return overrides, nil
}

func (a *app) readSecret(file string) ([]byte, error) {
	from := a.stdin
	if file != "-" {
		f, err := os.Open(file)
		if err != nil {
			return nil, err
		}
		defer func() { _ = f.Close() }()
		from = f
	}
	return io.ReadAll(io.LimitReader(from, maxSecretSize+1))
}
