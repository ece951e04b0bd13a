package cli

import "github.com/spf13/cobra"

func rollbackCommand(a *app) *cobra.Command {
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "rollback",
		Short: "Return to the state before the last apply that changed something",
		Long: `Return to the state before the last apply that changed something: content, modes, owners,
sysctls and units, including files that were there before nodeagent. Boots then hold that
state until the config or a secret changes, or apply is run.`,
		Example: `  nodeagent rollback --dry-run
  nodeagent rollback -o json`,
		Args:    cobra.NoArgs,
		PreRunE: a.openNode,
		RunE: func(*cobra.Command, []string) error {
			return a.finish(a.agent.Rollback(a.context(), dryRun), a.printChanges)
		},
	}
	a.rootFlag(cmd)
	a.factFlags(cmd)
	a.outputFlag(cmd)
	a.deadlineFlags(cmd)
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "show what would be undone, and write nothing")
	return cmd
}
