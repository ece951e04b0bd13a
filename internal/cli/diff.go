package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/nodeagent/nodeagent/internal/compile/compare"
	"github.com/nodeagent/nodeagent/internal/config"
	"github.com/nodeagent/nodeagent/internal/format/kubeletplan"
	"github.com/nodeagent/nodeagent/internal/model/diag"
)

// Comparison is what diff prints as JSON.
type Comparison struct {
	OldHash  string           `json:"oldHash"`
	NewHash  string           `json:"newHash"`
	Needs    compare.Need     `json:"needs"`
	Reasons  []compare.Reason `json:"reasons"`
	Machines []MachineChange  `json:"machines"`
}

// MachineChange is the change on one size of machine.
type MachineChange struct {
	VMSize         string                `json:"vmSize,omitempty"`
	OldAllocatable kubeletplan.Resources `json:"oldAllocatable"`
	NewAllocatable kubeletplan.Resources `json:"newAllocatable"`
	compare.Difference
}

func diffCommand(a *app) *cobra.Command {
	var exitCode bool
	cmd := &cobra.Command{
		Use:   "diff OLD NEW",
		Short: "Show what a change of the config does to a pool",
		Long: `Compare two configs, each a file or a directory of layers, without a node or a secret. Show allocatable
before and after, the changed files, the restarts, and what the change needs: nothing, a change in
place, a reboot or new nodes.`,
		Example: `  nodeagent diff worker.yaml control-plane.yaml
  nodeagent diff worker.yaml worker.yaml --vm-size Standard_D4s_v5 --vm-size Standard_E16s_v5 -o markdown`,
		Args: cobra.ExactArgs(2),
		RunE: func(_ *cobra.Command, args []string) error {
			c, err := a.compare(args[0], args[1])
			switch {
			case err != nil:
				return err
			case a.json():
				err = a.printJSON(c)
			case a.output == "markdown":
				a.printComparisonMarkdown(c)
			default:
				a.printComparison(c)
			}
			if err == nil && exitCode && c.Needs != compare.Nothing {
				return exit(ExitDifferent)
			}
			return err
		},
	}
	a.factFlags(cmd)
	a.vmSizeFlag(cmd, true)
	a.outputFlag(cmd, "markdown")
	cmd.Flags().BoolVar(&exitCode, "exit-code", false, "exit with 3 if the change needs anything")
	return cmd
}

func (a *app) compare(oldPath, newPath string) (*Comparison, error) {
	if oldPath == "-" && newPath == "-" {
		return nil, usage("standard input can be read only once")
	}
	var configs []*config.Loaded
	for _, name := range []string{oldPath, newPath} {
		a.configPaths = []string{name}
		loaded, err := a.loadOffline()
		if err != nil {
			return nil, err
		}
		configs = append(configs, loaded)
	}
	c := &Comparison{Needs: compare.Nothing, Reasons: []compare.Reason{}}
	var problems diag.Problems
	for i, machine := range a.offlineMachines() {
		old, next := compare.Compile(configs[0], machine), compare.Compile(configs[1], machine)
		// The old config's warnings are no news.
		for _, p := range slices.Concat(old.Compiled.Problems.Errors(), next.Compiled.Problems) {
			if !slices.ContainsFunc(problems, func(seen diag.Problem) bool { return seen.String() == p.String() }) {
				problems = append(problems, p)
			}
		}
		if len(problems.Errors()) > 0 {
			break
		}
		m := MachineChange{OldAllocatable: old.Compiled.Kubelet.Allocatable, NewAllocatable: next.Compiled.Kubelet.Allocatable, Difference: compare.Between(old, next)}
		if len(a.sizes) > 0 {
			m.VMSize = a.sizes[i].Name
		}
		if len(m.Changes) > 0 {
			c.Needs = compare.Most(c.Needs, compare.InPlace)
		}
		for _, reason := range compare.Reasons(old, next) {
			c.Needs = compare.Most(c.Needs, reason.Needs)
			if !slices.Contains(c.Reasons, reason) {
				c.Reasons = append(c.Reasons, reason)
			}
		}
		c.Machines = append(c.Machines, m)
	}
	if err := a.refuse(problems); err != nil {
		return nil, err
	}
	c.OldHash, c.NewHash = configs[0].Hash(), configs[1].Hash()
	return c, nil
}
