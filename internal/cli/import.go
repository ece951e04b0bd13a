package cli

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nodeagent/nodeagent/internal/config"
	"github.com/nodeagent/nodeagent/internal/engine"
	"github.com/nodeagent/nodeagent/internal/helmimport"
	"github.com/nodeagent/nodeagent/internal/host/tree"
	"github.com/nodeagent/nodeagent/internal/model/diag"
)

func importCommand(a *app) *cobra.Command {
	var opts helmimport.Options
	cmd := &cobra.Command{
		Use:   "import VALUES.yaml...",
		Short: "Turn cluster-azure Helm values into a NodeConfig",
		Long: `Turn cluster-azure Helm values, plain or inside a ConfigMap, into the NodeConfig of one pool or of
the control plane. Several files are layered as Helm layers them. What could not be carried
over, where the node will behave differently, and the inject command that comes next, go to stderr.`,
		Example: `  nodeagent import values.yaml --chart-version 8 --pool payments > payments.yaml
  nodeagent import values.yaml secrets.yaml --control-plane --secrets-dir secrets/`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, files []string) error {
			if opts.ControlPlane && opts.Pool != "" {
				return usage("give either --pool or --control-plane")
			}
			sources, problems := config.Sources(a.root, files, a.stdin)
			if err := a.refuse(problems); err != nil {
				return err
			}
			result, problems := helmimport.Convert(sources, opts)
			if conflicts := secretConflicts(opts.SecretsDir, result.Secrets); len(conflicts) > 0 {
				problems = conflicts
			}
			if err := a.refuse(problems); err != nil {
				return err
			}
			if opts.SecretsDir != "" {
				// Even for no secret, so that a script's next step finds the directory.
				if err := engine.MakePrivateDir(opts.SecretsDir); err != nil {
					return err
				}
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
	versions := helmimport.ChartVersions()
	cmd.Flags().Var(&value{kind: "VERSION", parse: func(s string) error {
		opts.ChartVersion = s
		return helmimport.CheckChartVersion(s)
	}}, "chart-version", "the version of cluster-azure that the values are for: "+strings.Join(versions, " or ")+" (default "+versions[0]+")")
	_ = cmd.RegisterFlagCompletionFunc("chart-version", cobra.FixedCompletions(versions, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
	cmd.Flags().StringVar(&opts.SecretsDir, "secrets-dir", "", "write credentials to files in `DIR`, which belong in /etc/nodeagent/secrets on the node; never replaces a different one")
	_ = cmd.MarkFlagDirname("secrets-dir") // the flag exists
	return cmd
}

// secretConflicts names the files that stand in the way. One with the same content does not, so that a
// cluster's pools can share a directory.
func secretConflicts(dir string, secrets []helmimport.SecretFile) (problems diag.Problems) {
	if info, err := os.Stat(dir); err == nil && !info.IsDir() {
		return diag.Problems{{Severity: diag.Error, File: dir, Message: "--secrets-dir is not a directory"}}
	}
	for _, secret := range secrets {
		p := diag.Problem{Severity: diag.Error, File: filepath.Join(dir, secret.Name), Hint: "delete it to take the new secret, or give another --secrets-dir"}
		switch old, err := tree.ReadRegular(p.File); {
		case errors.Is(err, fs.ErrNotExist), err == nil && bytes.Equal(old, secret.Content):
			continue
		case err == nil:
			p.Message = "the file holds another secret than the values do"
		default:
			p.Message = "what is there cannot be compared with the secret: " + err.Error()
		}
		problems = append(problems, p)
	}
	return problems
}
