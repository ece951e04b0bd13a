package cli

import (
	"github.com/spf13/cobra"

	"github.com/nodeagent/nodeagent/internal/config/schema"
	"github.com/nodeagent/nodeagent/internal/model/buildinfo"
)

func schemaCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "schema",
		Short:   "Print the JSON Schema of a NodeConfig",
		Example: "  nodeagent schema > nodeconfig.schema.json",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			document, err := schema.JSON()
			if err == nil {
				a.printf("%s", document)
			}
			return err
		},
	}
}

func versionCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "version",
		Short:   "Print the version and the commit",
		Example: "  nodeagent version -o json",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			info := buildinfo.Get()
			if a.json() {
				return a.printJSON(info)
			}
			a.printf("nodeagent %s (commit %s, %s, %s)\n", info.Version, info.Commit, info.Go, info.Platform)
			return nil
		},
	}
	a.outputFlag(cmd)
	return cmd
}
