package cli

import (
	"cmp"
	"context"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/nodeagent/nodeagent/internal/agent"
	"github.com/nodeagent/nodeagent/internal/diagnose"
	"github.com/nodeagent/nodeagent/internal/diagnose/bundle"
	"github.com/nodeagent/nodeagent/internal/engine"
	"github.com/nodeagent/nodeagent/internal/host/command"
	"github.com/nodeagent/nodeagent/internal/model/diag"
)

func bundleCommand(a *app) *cobra.Command {
	var file string
	var timeout time.Duration
	cmd := &cobra.Command{
		Use:   "bundle",
		Short: "Pack the config, files, reports and journals, without secrets",
		Long: `Write one .tar.gz for whoever helps with this node: the config and the managed files with their secrets
redacted, facts, reports, status, verify and the relevant journals. It works on a broken node, is bounded
in size and time, and its manifest.json says what could not be collected. No file is overwritten.`,
		Example: `  nodeagent bundle
  nodeagent bundle --file /tmp/node-7.tar.gz
  tsh ssh root@node-7 nodeagent bundle --file - > node-7.tar.gz`,
		Args: cobra.NoArgs,
		PreRunE: func(cmd *cobra.Command, args []string) error {
			switch _, err := os.Lstat(file); {
			case timeout <= 0:
				return usage("--timeout must be more than zero")
			case file != "-" && err == nil:
				return usage("%s exists already; name another --file", file)
			case file == "-" && a.json():
				return usage("--file - and -o json both want standard output")
			case file == "-" && isTerminal(os.Stdout):
				return usage("--file - would write an archive to the terminal; redirect it")
			}
			a.timeout = timeout
			return a.openNode(cmd, args)
		},
		RunE: func(*cobra.Command, []string) error { return a.writeBundle(file) },
	}
	a.nodeFlags(cmd)
	a.outputFlag(cmd)
	cmd.Flags().StringVarP(&file, "file", "f", "", "write to `PATH`, or with - to stdout (default nodeagent-bundle-TIME.tar.gz)")
	cmd.Flags().DurationVar(&timeout, "timeout", diagnose.Timeout, "stop collecting after this long, and write what there is")
	return cmd
}

func (a *app) writeBundle(file string) error {
	var opts bundle.Options
	if a.agent.Live != nil {
		opts.Run = command.Run
	}
	ctx := a.context()
	// Whatever hangs in the first look must leave time for the journals.
	first, cancel := context.WithTimeout(ctx, a.timeout/3)
	defer cancel()
	manifest := bundle.Collect(ctx, a.agent.Snapshot(first, agent.FilesAndLiveState), opts)
	archive, err := manifest.Archive()
	if err != nil {
		return err
	}
	if file == "-" {
		_, _ = a.stdout.Write(archive) // the error stays for Main
		return nil
	}
	file = cmp.Or(file, manifest.Name()+".tar.gz")
	if err := engine.WriteNew(file, archive); err != nil {
		return err
	}
	a.done = file + " was written"
	if a.json() {
		return a.printJSON(struct {
			File string `json:"file"`
			*bundle.Manifest
		}{file, manifest})
	}
	a.printf("Wrote %s: %s, %d KiB.\n", a.colour.bold(file), diag.Count(len(manifest.Entries), "file"), (len(archive)+1023)/1024)
	if n := len(manifest.Missing); n > 0 {
		a.printf("Its manifest.json names %s that it lacks.\n", diag.Count(n, "item"))
	}
	return nil
}
