package cli

import (
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/nodeagent/nodeagent/internal/config"
	"github.com/nodeagent/nodeagent/internal/engine"
	"github.com/nodeagent/nodeagent/internal/helmimport"
	"github.com/nodeagent/nodeagent/internal/tree"
)

func importCommand(a *app) *cobra.Command {
	var opts helmimport.Options
	cmd := &cobra.Command{
		Use:   "import VALUES.yaml...",
		Short: "Turn cluster-azure Helm values into a NodeConfig",
		Long: `Turn cluster-azure Helm values, plain or inside a ConfigMap, into the NodeConfig of one pool or of
the control plane. Several files are layered as Helm layers them. What could not be carried
over, and where the node will behave differently, goes to stderr.`,
		Example: `  nodeagent import values.yaml --pool payments > payments.yaml
  nodeagent import values.yaml secrets.yaml --control-plane --secrets-dir secrets/`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, files []string) error {
			if opts.ControlPlane && opts.Pool != "" {
				return usage("give either --pool or --control-plane")
			}
			sources, problems := config.Sources(tree.New("/"), files, a.stdin)
			if err := a.refuse(problems); err != nil {
				return err
			}
			result, problems := helmimport.Convert(sources, opts)
			if err := a.refuse(problems); err != nil {
				return err
			}
			for _, secret := range result.Secrets {
				if err := engine.WritePrivate(filepath.Join(opts.SecretsDir, secret.Name), secret.Content); err != nil {
					return err
				}
			}
			a.printf("%s", result.Config)
			return nil
		},
	}
	cmd.Flags().StringVar(&opts.Pool, "pool", "", "the `NAME` of the node pool to convert")
	cmd.Flags().BoolVar(&opts.ControlPlane, "control-plane", false, "convert the control plane instead of a pool")
	cmd.Flags().StringVar(&opts.SecretsDir, "secrets-dir", "", "write credentials to files in `DIR`, which belong in /etc/nodeagent/secrets on the node")
	_ = cmd.MarkFlagDirname("secrets-dir") // the flag exists
	return cmd
}
