package reserve

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/nodeagent/nodeagent/internal/format/kubeletplan"
	"github.com/nodeagent/nodeagent/internal/format/quantity"
)

// WriteText writes one formula's arithmetic and allocatable, or a table that compares the formulas.
func (r Result) WriteText(w io.Writer) error {
	var b bytes.Buffer
	switch {
	case r.comparison:
		writeComparison(&b, r.outcomes)
	case len(r.outcomes) == 1:
		writeOutcome(&b, r.outcomes[0])
	}
	_, err := b.WriteTo(w)
	return err
}

func writeOutcome(b *bytes.Buffer, o outcome) {
	fmt.Fprintf(b, "Formula %s for %s\n\n", o.Formula, machine(o.Capacity))
	writeTable(b, sum("CPU", o.Arithmetic.CPU, o.KubeReserved.CPU))
	b.WriteByte('\n')
	writeTable(b, sum("Memory", o.Arithmetic.Memory, o.KubeReserved.Memory))
	b.WriteByte('\n')

	rows := [][]string{{"", "CPU", "MEMORY"}}
	withStorage := o.Capacity.EphemeralStorage != ""
	if withStorage {
		rows[0] = append(rows[0], "EPHEMERAL STORAGE")
	}
	add := func(title string, r kubeletplan.Resources) {
		row := []string{title, r.CPU, r.Memory, r.EphemeralStorage}[:len(rows[0])]
		if strings.Join(row[1:], "") != "" {
			rows = append(rows, row)
		}
	}
	add("  capacity", o.Capacity)
	add("- kubeReserved", o.KubeReserved)
	add("- systemReserved", o.SystemReserved)
	add("- hard eviction", o.EvictionHard)
	add("- huge pages", kubeletplan.Resources{Memory: o.HugePages})
	add("= allocatable", o.Allocatable)
	add("  of capacity", kubeletplan.Resources{
		CPU:              share(o.Allocatable.CPU, o.Capacity.CPU),
		Memory:           share(o.Allocatable.Memory, o.Capacity.Memory),
		EphemeralStorage: share(o.Allocatable.EphemeralStorage, o.Capacity.EphemeralStorage),
	})
	writeTable(b, rows)
}

func sum(title string, terms []term, total string) [][]string {
	rows := [][]string{{title}}
	for _, t := range terms {
		rows = append(rows, []string{"  " + t.Term, t.Amount})
	}
	return append(rows, []string{"  kubeReserved", cmp.Or(total, "0")})
}

func writeComparison(b *bytes.Buffer, outcomes []outcome) {
	fmt.Fprintf(b, "Formulas for %s\n\n", machine(outcomes[0].Capacity))
	rows := [][]string{{"FORMULA", "RESERVED CPU", "RESERVED MEMORY", "ALLOCATABLE CPU", "ALLOCATABLE MEMORY"}}
	notes := "\n* the configured formula\n"
	for _, o := range outcomes {
		name, cpu, memory := o.Formula, o.Allocatable.CPU, o.Allocatable.Memory
		if o.Configured {
			name += " *"
		}
		if o.Error != "" {
			cpu, memory = "-", "-"
			notes += o.Formula + ": " + o.Error + "\n"
		} else {
			memory += " (" + share(memory, o.Capacity.Memory) + ")"
		}
		rows = append(rows, []string{name, o.KubeReserved.CPU, o.KubeReserved.Memory, cpu, memory})
	}
	writeTable(b, rows)
	b.WriteString(notes)
}

func machine(capacity kubeletplan.Resources) string {
	unit := "CPUs"
	if capacity.CPU == "1" {
		unit = "CPU"
	}
	return fmt.Sprintf("%s %s, %s of memory and %s pods", capacity.CPU, unit, capacity.Memory, capacity.Pods)
}

func share(part, whole string) string {
	p, partErr := quantity.Thousandths(part)
	w, wholeErr := quantity.Thousandths(whole)
	if partErr != nil || wholeErr != nil || w == 0 {
		return ""
	}
	return fmt.Sprintf("%.1f%%", 100*float64(p)/float64(w))
}

func writeTable(b *bytes.Buffer, rows [][]string) {
	var aligned strings.Builder
	w := tabwriter.NewWriter(&aligned, 0, 0, 3, ' ', 0)
	for _, row := range rows {
		_, _ = io.WriteString(w, strings.Join(row, "\t")+"\n") // writes to memory
	}
	_ = w.Flush()
	for line := range strings.Lines(aligned.String()) {
		b.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
}
