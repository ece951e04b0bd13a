package verify

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/aymanbagabas/go-udiff"

	"github.com/nodeagent/nodeagent/internal/format/charset"
	"github.com/nodeagent/nodeagent/internal/model/change"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/fault"
	"github.com/nodeagent/nodeagent/internal/model/redact"
)

// changes turns what apply would do into findings.
func (v verifier) changes() {
	n := v.node
	for _, d := range n.Unmounted {
		v.add(Finding{Code: fault.MountMissing, Subject: d.MountPoint, Expected: fmt.Sprintf("LUN %d (%s) is mounted", d.LUN, d.Label), Actual: "not mounted"})
	}
	for _, dir := range n.NotLocal {
		v.add(Finding{Code: fault.MountMissing, Subject: dir, Expected: "on the local disks", Actual: "not mounted from them"})
	}
	for _, c := range n.Plan.Changes {
		switch {
		case c.Kind == change.Disk, c.Kind == change.SELinux: // reported from the live state
		case len(n.Unmounted) > 0 && slices.Contains(n.Resolved.Node.DeferredFiles, c.Name):
			// The plan leaves that disk for the next boot, and so would take its units away.
		case c.Kind == change.Sysctl:
			v.add(judgeSysctl(c))
		case c.Kind == change.HugePages, c.Kind == change.Memory:
			v.add(judgeMemory(c))
		case c.Kind == change.Module:
			v.add(Finding{Code: fault.ModuleMissing, Subject: c.Name, Expected: "loaded", Actual: "not loaded"})
		default:
			// Both sides are redacted alike, so that a secret's line is no difference in itself.
			before, after := c.Texts(n.Redactor)
			v.add(judgePath(c, redact.New().Own(after), redact.New().Own(before)))
		}
	}
	for _, e := range n.Plan.Effects {
		if e.Action == desired.Stop && n.Plan.Live {
			v.add(Finding{Code: fault.UnitRunning, Subject: e.Unit, Expected: "stopped", Actual: "running"})
		}
	}
}

func judgePath(c change.Change, expected, actual string) Finding {
	const rendered = "the content that the config renders"
	from := cmp.Or(c.From, "absent")
	to := cmp.Or(c.To, "absent")
	switch {
	case c.Masks != "":
		return Finding{Code: fault.UnitNotMasked, Subject: c.Masks, Expected: "masked", Actual: c.Name + " is " + from}
	case c.Enables != "":
		return Finding{Code: fault.UnitNotEnabled, Subject: c.Enables, Expected: "enabled", Actual: c.Name + " is absent"}
	case c.Action == change.Create:
		return Finding{Code: fault.FileMissing, Subject: c.Name, Expected: fmt.Sprintf("a %s (%s)", c.Kind, c.To), Actual: from}
	case c.Action == change.Remove:
		return Finding{Code: fault.FileUnwanted, Subject: c.Name, Expected: to, Actual: fmt.Sprintf("a %s (%s)", c.Kind, c.From)}
	case c.Action == change.Chmod:
		return Finding{Code: fault.ModeDiffers, Subject: c.Name, Expected: to, Actual: from}
	case expected != actual:
		diff := udiff.Unified("expected ("+c.To+")", "actual ("+c.From+")", expected, actual)
		return Finding{Code: fault.FileChanged, Subject: c.Name, Expected: rendered, Actual: charset.Printable(diff, "\n\t"), Diff: true}
	case expected != "":
		return Finding{Code: fault.FileChanged, Subject: c.Name, Expected: rendered, Actual: "only a secret differs"}
	case c.Detail != "":
		return Finding{Code: fault.FileChanged, Subject: c.Name, Expected: "nothing for apply to edit", Actual: "apply would edit it: " + c.Detail}
	}
	return Finding{Code: fault.FileChanged, Subject: c.Name, Expected: to, Actual: from}
}

func judgeSysctl(c change.Change) Finding {
	f := Finding{Code: fault.SysctlDiffers, Subject: c.Name, Expected: c.To, Actual: cmp.Or(c.From, "unknown")}
	if c.Floor {
		f.Expected = "at least " + c.To
	}
	return f
}

func judgeMemory(c change.Change) Finding {
	f := Finding{Code: fault.MemoryDiffers, Subject: c.Name, Expected: c.To, Actual: cmp.Or(c.From, "unknown")}
	if c.Kind == change.HugePages {
		f.Code = fault.HugePages
		f.Fix = "Run `nodeagent apply`. If the kernel still has another number, drain the node and reboot it, or ask for fewer or smaller pages."
	}
	return f
}
