package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/format/kubeletplan"
	"github.com/nodeagent/nodeagent/internal/model/change"
	"github.com/nodeagent/nodeagent/internal/model/desired"
)

// changeLine spells one change.
func (a *app) changeLine(c change.Change) string {
	action := fmt.Sprintf("%-7s", c.Action)
	switch c.Action {
	case change.Create:
		action = a.colour.green(action)
	case change.Remove:
		action = a.colour.red(action)
	default:
		action = a.colour.yellow(action)
	}
	name := c.Name
	switch c.Kind {
	case change.Dir:
		name += "/"
	case change.Sysctl, change.Module:
		name = string(c.Kind) + " " + name
	}
	var details []string
	if c.From != "" && c.To != "" && c.From != c.To {
		details = append(details, c.From+" -> "+c.To)
	} else if c.From == "" && c.To != "" {
		details = append(details, c.To)
	}
	if c.Detail != "" {
		details = append(details, c.Detail)
	}
	if len(details) == 0 {
		return action + " " + name
	}
	return fmt.Sprintf("%s %s (%s)", action, name, strings.Join(details, "; "))
}

func (a *app) printDiff(diff string) {
	const headerLines = 2
	for i, line := range strings.Split(strings.TrimSuffix(diff, "\n"), "\n") {
		switch {
		case i < headerLines:
			line = a.colour.bold(line)
		case strings.HasPrefix(line, "@@"):
			line = a.colour.cyan(line)
		case strings.HasPrefix(line, "+"):
			line = a.colour.green(line)
		case strings.HasPrefix(line, "-"):
			line = a.colour.red(line)
		}
		a.printf("%s\n", line)
	}
}

func resources(r kubeletplan.Resources) string {
	var parts []string
	for _, part := range [][2]string{{"cpu", r.CPU}, {"memory", r.Memory}, {"ephemeral-storage", r.EphemeralStorage}, {"pid", r.PID}, {"pods", r.Pods}} {
		if part[1] != "" {
			parts = append(parts, part[0]+" "+part[1])
		}
	}
	for _, size := range slices.Sorted(maps.Keys(r.HugePages)) {
		parts = append(parts, "hugepages-"+size+" "+r.HugePages[size])
	}
	return strings.Join(parts, ", ")
}

// effectLines spells what a change restarts, or says that it is nothing.
func effectLines(effects []desired.Effect) []string {
	if len(effects) == 0 {
		return []string{"restart nothing"}
	}
	var lines []string
	for _, effect := range effects {
		lines = append(lines, effect.String())
	}
	return lines
}

func kubeReserved(k *kubeletplan.Summary) string {
	return resources(k.KubeReserved) + " (formula " + k.Formula + ")"
}
