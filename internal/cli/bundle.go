package cli

import "github.com/spf13/cobra"

func bundleCommand(*app) *cobra.Command { return &cobra.Command{Use: "bundle"} }
