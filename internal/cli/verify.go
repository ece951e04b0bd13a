package cli

import "github.com/spf13/cobra"

func verifyCommand(*app) *cobra.Command { return &cobra.Command{Use: "verify"} }
