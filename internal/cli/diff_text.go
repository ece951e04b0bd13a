package cli

import (
	"cmp"
	"html"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/compile/compare"
	"github.com/nodeagent/nodeagent/internal/format/charset"
	"github.com/nodeagent/nodeagent/internal/model/change"
)

func inWords(need compare.Need) string {
	return map[compare.Need]string{
		compare.Nothing: "nothing", compare.InPlace: "a change in place", compare.Reboot: "a reboot", compare.NewNodes: "new nodes",
	}[need]
}

func (m MachineChange) effects() string { return strings.Join(effectLines(m.Effects), ", ") }

func (m MachineChange) name() string { return cmp.Or(m.VMSize, "The machine") }

// labelled is a change with the sizes that it is for, or none if it is for all.
type labelled struct {
	change.Change
	sizes string
}

// distinct lists each change once.
func (c *Comparison) distinct() []labelled {
	var all []labelled
	for _, m := range c.Machines {
		for _, ch := range m.Changes {
			same := func(o change.Change) bool {
				return o.Name == ch.Name && o.Diff == ch.Diff && o.From == ch.From && o.To == ch.To
			}
			if slices.ContainsFunc(all, func(l labelled) bool { return same(l.Change) }) {
				continue
			}
			var sizes []string
			for _, other := range c.Machines {
				if slices.ContainsFunc(other.Changes, same) {
					sizes = append(sizes, other.VMSize)
				}
			}
			if len(sizes) == len(c.Machines) {
				all = append(all, labelled{ch, ""})
			} else {
				all = append(all, labelled{ch, " on " + strings.Join(sizes, ", ")})
			}
		}
	}
	return all
}

func (a *app) printComparison(c *Comparison) {
	for _, ch := range c.distinct() {
		a.printf("%s%s\n", a.changeLine(ch.Change), ch.sizes)
		if ch.Diff != "" {
			a.printDiff(charset.Printable(ch.Diff, "\n\t"))
		}
		a.printf("\n")
	}
	for _, m := range c.Machines {
		a.printf("%s\n  allocatable was  %s\n  and will be      %s\n  a node would     %s\n",
			a.colour.bold(m.name()), resources(m.OldAllocatable), resources(m.NewAllocatable), m.effects())
	}
	a.printf("\n%s\n", a.colour.bold("From "+c.OldHash+" to "+c.NewHash+" needs "+inWords(c.Needs)+"."))
	for _, reason := range c.Reasons {
		a.printf("  %s: %s\n", inWords(reason.Needs), reason.Why)
	}
}

func (a *app) printComparisonMarkdown(c *Comparison) {
	a.colour = false
	a.printf("**From `%s` to `%s` needs %s.**\n\n", c.OldHash, c.NewHash, inWords(c.Needs))
	for _, reason := range c.Reasons {
		a.printf("- Needs %s: %s.\n", inWords(reason.Needs), reason.Why)
	}
	if len(c.Reasons) > 0 {
		a.printf("\n")
	}
	a.printf("| Size | Allocatable was | and will be | A node would |\n|---|---|---|---|\n")
	for _, m := range c.Machines {
		a.printf("| %s | %s | %s | %s |\n", asText(m.name()), resources(m.OldAllocatable), resources(m.NewAllocatable), asText(m.effects()))
	}
	for _, ch := range c.distinct() {
		line := html.EscapeString(charset.Collapse(a.changeLine(ch.Change) + ch.sizes))
		if ch.Diff == "" {
			a.printf("\n<div><code>%s</code></div>\n", line)
			continue
		}
		fence := "```"
		for strings.Contains(ch.Diff, fence) {
			fence += "`"
		}
		a.printf("\n<details><summary><code>%s</code></summary>\n\n%sdiff\n%s%s\n\n</details>\n", line, fence, charset.Printable(ch.Diff, "\n\t"), fence)
	}
}

// asText escapes what a unit's or a size's name may hold of Markdown.
func asText(name string) string {
	return strings.NewReplacer(`\`, `\\`, "_", `\_`, "@", "&#64;").Replace(name)
}
