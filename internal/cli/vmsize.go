package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/nodeagent/nodeagent/internal/format/quantity"
	"github.com/nodeagent/nodeagent/internal/format/vmsize"
	"github.com/nodeagent/nodeagent/internal/host/gather"
)

// vmSizeFlag follows sizeFlags, for a command that can work without a node.
func (a *app) vmSizeFlag(cmd *cobra.Command, repeatable bool) {
	help := "an Azure VM size, such as Standard_D4s_v5, in place of --cpus and --memory"
	if repeatable {
		help += "; repeatable"
	}
	cmd.Flags().Var(&value{kind: "NAME", parse: func(name string) error {
		size, err := vmsize.Parse(name)
		switch {
		case err != nil:
			return fmt.Errorf("%w; state its --cpus and --memory instead", err)
		case len(a.sizes) > 0 && !repeatable:
			return fmt.Errorf("%s takes one size", cmd.Name())
		}
		a.sizes = append(a.sizes, size)
		a.stated = a.statedAs(size)
		return nil
	}}, "vm-size", help)
	cmd.MarkFlagsMutuallyExclusive("vm-size", "cpus")
	cmd.MarkFlagsMutuallyExclusive("vm-size", "memory")
}

func (a *app) statedAs(size vmsize.Size) gather.Stated {
	stated := a.stated
	stated.CPUs = size.CPUs
	stated.MemoryBytes = size.MemoryBytes
	return stated
}

func (a *app) noteSizes() {
	for _, size := range a.sizes {
		a.diagnose(fmt.Sprintf("note: %s has %d CPUs and an advertised %s; a real node has a little less memory, about %s",
			size.Name, size.CPUs, quantity.FormatBytes(size.MemoryBytes), quantity.FormatBytes(size.LeastMemTotal())))
	}
}
