package cli

import (
	"github.com/spf13/cobra"

	"github.com/nodeagent/nodeagent/internal/compile/reserve"
	"github.com/nodeagent/nodeagent/internal/config"
	"github.com/nodeagent/nodeagent/internal/host/gather"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/facts"
)

func reserveCommand(a *app) *cobra.Command {
	var formula string
	var maxPods int
	cmd := &cobra.Command{
		Use:   "reserve",
		Short: "Show reservations and allocatable, with the arithmetic",
		Long: `Show what a formula reserves on a machine, bracket by bracket, and what that leaves for pods.
The machine is this one unless --vm-size, or --cpus and --memory, say otherwise. A config counts
only when it is given with --config.`,
		Example: `  nodeagent reserve --cpus 4 --memory 16Gi
  nodeagent reserve --cpus 8 --memory 32Gi --max-pods 58 --formula all
  nodeagent reserve --vm-size Standard_D4s_v5 --vm-size Standard_E16-4s_v5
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
	a.vmSizeFlag(cmd, true)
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
	machines, err := a.machinesToExplain()
	if err != nil {
		return err
	}
	results := make([]reserve.Result, len(machines))
	for i, f := range machines {
		var problems diag.Problems
		results[i], problems = reserve.Explain(loaded.Config, f, formula)
		if loaded.Parsed {
			problems = loaded.Locate(problems)
		}
		if err := a.refuse(problems); err != nil {
			return err
		}
	}
	for i, result := range results {
		if a.json() {
			err = a.printJSON(result)
		} else {
			if i > 0 {
				a.printf("\n")
			}
			if len(a.sizes) > 0 {
				a.printf("%s\n", a.colour.bold(a.sizes[i].Name))
			}
			err = result.WriteText(a.stdout)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (a *app) machinesToExplain() ([]facts.Facts, error) {
	machines := a.offlineMachines()
	f := machines[0]
	if f.CPUs > 0 && f.MemoryBytes > 0 {
		return machines, nil
	}
	// No version matters here, and stating them keeps the programs from being asked.
	stated := a.stated
	stated.Kubelet, stated.Containerd = &f.Kubelet.Version, &f.Containerd.Version
	this, err := gather.Machine(a.context(), a.root, gather.Options{Stated: stated})
	return []facts.Facts{this}, err
}
