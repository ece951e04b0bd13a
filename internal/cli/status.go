package cli

import "github.com/spf13/cobra"

func statusCommand(*app) *cobra.Command { return &cobra.Command{Use: "status"} }

func watchJoinCommand(*app) *cobra.Command {
	return &cobra.Command{Use: "watch-join", Run: func(*cobra.Command, []string) {}}
}
