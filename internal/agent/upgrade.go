package agent

import (
	"context"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/engine"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

// Unlike a resize, an upgrade in place takes no boot. So each ledger says for which programs its files were rendered.

func programsOf(f facts.Facts) desired.Programs {
	minor := func(p facts.Program) string {
		if p.Assumed {
			return ""
		}
		return facts.Version{Major: p.Version.Major, Minor: p.Version.Minor}.String()
	}
	return desired.Programs{Kubelet: minor(f.Kubelet), Containerd: minor(f.Containerd)}
}

// mayDiffer reports whether the version that is there now is known, and is not known to be the one that was.
func mayDiffer(was, now string) bool { return now != "" && now != was }

// upgradedSince reports whether the kubelet or containerd may be another release than it was.
func (a *Agent) upgradedSince(ctx context.Context, was desired.Programs) bool {
	now := programsOf(a.readFacts(ctx))
	return mayDiffer(was.Kubelet, now.Kubelet) || mayDiffer(was.Containerd, now.Containerd)
}

// followUpgrade renders the files that the kubelet reads as it starts again, if its binary is another release.
func (r *run) followUpgrade(ctx context.Context, f facts.Facts) error {
	e := r.engine
	// A run that is under way renders them itself, and a state that needs repair is left to apply.
	if e.Inspect() != nil || len(e.Warnings) > 0 || e.Record().Current == nil {
		e.Warnings = nil
		return nil
	}
	now := programsOf(f).Kubelet
	if !mayDiffer(e.Record().Ledger().Programs.Kubelet, now) {
		return nil
	}
	if err := r.open(ctx); fault.CodeOf(err) == fault.Locked {
		return nil
	} else if err != nil {
		return err
	}
	record := e.Record()
	res, err := r.compile(ctx, loadStored(record.Inputs()))
	if err != nil {
		return err
	}
	want := desired.State{Partial: true, Programs: record.Ledger().Programs, Disks: record.Ledger().Disks}
	want.Local = desired.LocalDisks{Dirs: record.Ledger().Local, Deferred: true}
	want.Programs.Kubelet = now
	for _, file := range res.Node.Files {
		// systemd has read the units already.
		if slices.Equal(file.Effects, restart(desired.Kubelet)) && !strings.HasPrefix(file.Path, desired.UnitDir) {
			want.Files = append(want.Files, file)
		}
	}
	p, err := e.Plan(ctx, engine.Target{nodePart: &want})
	if err != nil {
		return err
	}
	r.recordPlan(p)
	if !p.Empty() {
		r.note("the kubelet is " + now + " now, and its files are rendered for that")
	}
	return e.Apply(ctx, p, engine.Commit{Inputs: record.Inputs()})
}
