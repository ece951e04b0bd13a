package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nodeagent/nodeagent/internal/agent/report"
	"github.com/nodeagent/nodeagent/internal/model/diag"
)

func planCommand(a *app) *cobra.Command {
	var exitCode bool
	var secrets []string
	cmd := &cobra.Command{
		Use:   "plan",
		Short: "Show what apply would change, and its effects",
		Long: `Show what apply would change, as a diff with the secrets redacted, and then its effects:
allocatable, the order of mirrors, and what would restart. Nothing is written.`,
		Example: `  nodeagent plan
  nodeagent plan -c worker.yaml --root /tmp/node --cpus 8 --memory 32Gi
  nodeagent plan --exit-code -o json`,
		Args:    cobra.NoArgs,
		PreRunE: a.openNode,
		RunE: func(*cobra.Command, []string) error {
			overrides, err := a.readOverrides(secrets)
			if err != nil {
				return err
			}
			run := a.agent.Inspect(a.context(), overrides).Plan
			if err := a.finish(run, a.printPlan); err != nil || !exitCode || run.Outcome == report.Unchanged {
				return err
			}
			return exit(ExitDifferent)
		},
	}
	a.nodeFlags(cmd)
	a.outputFlag(cmd)
	setSecretFlag(cmd, &secrets)
	cmd.Flags().BoolVar(&exitCode, "exit-code", false, "exit with 3 if apply would change something")
	return cmd
}

func (a *app) printPlan(run *report.Run) {
	for _, c := range run.Changes {
		a.printf("%s\n", a.changeLine(c))
		if c.Diff != "" {
			a.printDiff(c.Diff)
			a.printf("\n")
		}
	}
	if n := len(run.Changes); n > 0 && run.Changes[n-1].Diff == "" {
		a.printf("\n")
	}
	a.printEffects(run)
	summary := "Nothing to change."
	if run.Outcome != report.Unchanged {
		summary = "Apply would make " + diag.Count(len(run.Changes), "change") + "."
	}
	a.printf("\n%s\n", a.colour.bold(summary))
}

func (a *app) printEffects(run *report.Run) {
	rows := func(name string, values ...string) {
		for _, v := range values {
			if v != "" {
				a.printf("  %-16s %s\n", name, v)
				name = ""
			}
		}
	}
	k := run.Kubelet
	a.printf("%s\n", a.colour.bold("Effects"))
	rows("capacity", resources(k.Capacity))
	rows("kubeReserved", kubeReserved(k))
	rows("systemReserved", resources(k.SystemReserved))
	rows("allocatable", resources(k.Allocatable))
	var labels, dropped, pulls []string
	for _, key := range slices.Sorted(maps.Keys(k.Labels)) {
		labels = append(labels, key+"="+k.Labels[key])
	}
	rows("labels", strings.Join(labels, ", "))
	rows("taints", strings.Join(k.Taints, ", "))
	for _, flag := range k.DroppedFlags {
		dropped = append(dropped, flag.String())
	}
	rows("dropped flags", dropped...)
	for i, e := range run.Registries {
		lead := e.Registry + " from"
		if i > 0 && run.Registries[i-1].Registry == e.Registry {
			lead = fmt.Sprintf("%*s", len(lead), "then")
		}
		if e.Credentials {
			e.URL += " with credentials"
		}
		pulls = append(pulls, lead+" "+cmp.Or(e.URL, "the image's own registry"))
	}
	rows("pulls", pulls...)
	if run.Live {
		rows("apply would", effectLines(run.Effects)...)
	} else {
		rows("a node would", effectLines(run.Effects)...)
	}
}
