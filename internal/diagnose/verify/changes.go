package verify

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/aymanbagabas/go-udiff"

	"github.com/nodeagent/nodeagent/internal/format/sysctlconf"
	"github.com/nodeagent/nodeagent/internal/model/change"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

// changes turns what apply would do into findings.
func (v verifier) changes() {
	n := v.node
	unmounted := n.Unmounted()
	for _, d := range unmounted {
		v.add(Finding{Code: fault.MountMissing, Subject: d.MountPoint, Expected: fmt.Sprintf("LUN %d (%s) is mounted", d.LUN, d.Label), Actual: "not mounted"})
	}
	var diskUnits []string
	if len(unmounted) > 0 {
		// The plan leaves such a disk for the next boot, and so would take its units away.
		for _, f := range n.WithAllDisks().Files {
			if !slices.Equal(f.Content, v.wanted(f.Path)) {
				diskUnits = append(diskUnits, f.Path)
			}
		}
	}
	sysctls := v.sysctlConfig()
	for _, c := range n.Plan.Changes {
		switch {
		case c.Kind == "disk", c.Kind == "selinux", slices.Contains(diskUnits, c.Name):
		case c.Kind == "sysctl":
			v.add(judgeSysctl(c, n.Resolved.Node.Sysctls, sysctls))
		case c.Kind == "module":
			v.add(Finding{Code: fault.ModuleMissing, Subject: c.Name, Expected: "loaded", Actual: "not loaded"})
		default:
			// Both sides are redacted alike, so that a secret's line is no difference in itself.
			before, after := c.Texts(n.Redactor)
			v.add(judgePath(c, n.Redactor.Text(after), n.Redactor.Text(before)))
		}
	}
	for _, e := range n.Plan.Effects {
		if e.Action == desired.Stop && n.Plan.Live {
			v.add(Finding{Code: fault.UnitRunning, Subject: e.Unit, Expected: "stopped", Actual: "running"})
		}
	}
}

func judgePath(c change.Change, expected, actual string) Finding {
	f := Finding{Subject: c.Name, Expected: cmp.Or(c.To, "absent"), Actual: cmp.Or(c.From, "absent")}
	inUnitDir := strings.HasPrefix(c.Name, desired.UnitDir+"/")
	switch {
	case inUnitDir && c.To == "link to /dev/null":
		f.Code, f.Subject, f.Expected, f.Actual = fault.UnitNotMasked, path.Base(c.Name), "masked", c.Name+" is "+f.Actual
	case inUnitDir && c.Action == "create" && strings.HasSuffix(path.Dir(c.Name), ".wants"):
		f.Code, f.Subject, f.Expected, f.Actual = fault.UnitNotEnabled, path.Base(c.Name), "enabled", c.Name+" is absent"
	case c.Action == "create":
		f.Code, f.Expected = fault.FileMissing, "a "+string(c.Kind)+" ("+c.To+")"
	case c.Action == "remove":
		f.Code, f.Actual = fault.FileUnwanted, "a "+string(c.Kind)+" ("+c.From+")"
	case c.Action == "chmod":
		f.Code = fault.ModeDiffers
	case expected != actual:
		f.Code, f.Expected, f.Diff = fault.FileChanged, "the content that the config renders", true
		f.Actual = printable(udiff.Unified("expected ("+c.To+")", "actual ("+c.From+")", expected, actual))
	case expected != "":
		f.Code, f.Expected, f.Actual = fault.FileChanged, "the content that the config renders", "only a secret differs"
	case c.Detail != "":
		f.Code, f.Expected, f.Actual = fault.FileChanged, "nothing for apply to edit", "apply would edit it: "+c.Detail
	default:
		f.Code = fault.FileChanged
	}
	return f
}

// printable keeps someone else's file from steering the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

// sysctlConfig is the machine's sysctl.d with our file as it should be.
func (v verifier) sysctlConfig() sysctlconf.Config {
	return sysctlconf.Load(v.node.Resolved.Facts, facts.File{Path: sysctlconf.File, Content: v.wanted(sysctlconf.File)})
}

func judgeSysctl(c change.Change, wanted []desired.Sysctl, all sysctlconf.Config) Finding {
	f := Finding{Code: fault.SysctlDiffers, Subject: c.Name, Expected: c.To, Actual: cmp.Or(c.From, "unknown")}
	if slices.ContainsFunc(wanted, func(s desired.Sysctl) bool { return s.Key == c.Name && s.Floor }) {
		f.Expected = "at least " + c.To
	}
	if winner, ok := all.Winner(c.Name); ok && winner.File != sysctlconf.File && winner.Value == c.From {
		f.OverriddenBy = fmt.Sprintf("%s:%d", winner.File, winner.Line)
		f.Fix = "Remove that line, then run `nodeagent apply`."
	}
	return f
}

// sysctlFiles warns of the lines that will undo a value which is still right.
func (v verifier) sysctlFiles() {
	all := v.sysctlConfig()
	for _, s := range v.node.Resolved.Node.Sysctls {
		winner, ok := all.Winner(s.Key)
		if !ok || s.Floor || winner.Value == sysctlconf.Collapse(s.Value) {
			continue
		}
		line := fmt.Sprintf("%s:%d", winner.File, winner.Line)
		if !slices.ContainsFunc(v.Findings, func(f Finding) bool { return f.Subject == s.Key && f.OverriddenBy == line }) {
			v.add(Finding{Code: fault.SysctlOverridden, Severity: diag.Warning, Subject: s.Key, Expected: s.Value, Actual: winner.Value + " once systemd-sysctl runs", OverriddenBy: line})
		}
	}
}
