package cli

import (
	"github.com/spf13/cobra"

	"github.com/nodeagent/nodeagent/internal/compile/reserve"
	"github.com/nodeagent/nodeagent/internal/config"
	"github.com/nodeagent/nodeagent/internal/host/gather"
)

func reserveCommand(a *app) *cobra.Command {
	var formula string
	var maxPods int
	cmd := &cobra.Command{
		Use:   "reserve",
		Short: "Show reservations and allocatable, with the arithmetic",
		Long: `Show what a formula reserves on a machine, bracket by bracket, and what that leaves for pods.
The machine is this one unless --cpus and --memory say otherwise. A config counts only when
it is given with --config.`,
		Example: `  nodeagent reserve --cpus 4 --memory 16Gi
  nodeagent reserve --cpus 8 --memory 32Gi --max-pods 58 --formula all
  nodeagent reserve -c worker.yaml -o json`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if cmd.Flags().Changed("max-pods") && maxPods < 1 {
				return usage("--max-pods must be at least 1")
			}
			return a.reserve(formula, maxPods)
		},
	}
	a.configFlag(cmd)
	a.rootFlag(cmd)
	a.sizeFlags(cmd)
	a.outputFlag(cmd)
	choiceFlag(cmd, &formula, "formula", "", "formula instead of the config's or giantswarm", reserve.Choices()...)
	cmd.Flags().IntVar(&maxPods, "max-pods", 0, "the kubelet's maxPods (default the config's, or 110)")
	return cmd
}

func (a *app) reserve(formula string, maxPods int) (err error) {
	loaded := new(config.Loaded)
	if len(a.configPaths) > 0 {
		if loaded, err = a.loadOffline(); err != nil {
			return err
		}
		if len(loaded.Problems.Errors()) > 0 {
			return a.refuse(loaded.Locate(nil))
		}
	}
	if maxPods > 0 {
		loaded.Config.Kubelet.MaxPods = maxPods
	}
	f := gather.Offline(a.stated)
	if f.CPUs == 0 || f.MemoryBytes == 0 {
		// No version matters here, and stating them keeps the programs from being asked.
		stated := a.stated
		stated.Kubelet, stated.Containerd = &f.Kubelet.Version, &f.Containerd.Version
		if f, err = gather.Machine(a.context(), a.root, gather.Options{Stated: stated}); err != nil {
			return err
		}
	}
	result, problems := reserve.Explain(loaded.Config, f, formula)
	if loaded.Parsed {
		problems = loaded.Locate(problems)
	}
	if err := a.refuse(problems); err != nil {
		return err
	}
	if a.json() {
		return a.printJSON(result)
	}
	return result.WriteText(a.stdout)
}
