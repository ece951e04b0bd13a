package agent

import (
	"cmp"
	"context"

	"github.com/nodeagent/nodeagent/internal/agent/report"
	"github.com/nodeagent/nodeagent/internal/compile/pipeline"
	"github.com/nodeagent/nodeagent/internal/engine"
	"github.com/nodeagent/nodeagent/internal/host/gather"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

// TeleportInit puts Teleport's files in place, as a transaction of their own. A failure leaves the last good ones.
func (a *Agent) TeleportInit(ctx context.Context) *report.Run {
	r := a.begin("teleport-init", engine.Early)
	r.Outcome = report.Unchanged
	defer r.engine.Close()
	r.stamp(r.teleportInit(ctx))
	if r.Outcome != report.Unchanged {
		r.journal()
	}
	return r.Run
}

func (r *run) teleportInit(ctx context.Context) error {
	a := r.agent
	if err := r.open(ctx); fault.CodeOf(err) == fault.Locked {
		r.note("an apply is under way, and covers Teleport's files")
		return nil
	} else if err != nil {
		return err
	}
	if last := report.Read(a.Root, report.ThisBoot); last != nil && last.Error == nil && len(last.ConfigPaths) > 0 {
		r.note("Teleport's files stay as an apply with --config wrote them")
		return nil
	}
	record := r.engine.Record()
	in := a.readConfig(nil)
	if record.Hold != nil && in.Parsed && a.hold().TeleportFingerprint == record.Hold.TeleportFingerprint {
		r.note("Teleport's files stay as they are while a rollback is held")
		return nil
	}
	a.readSecrets(in, record.Inputs().Overrides, nil, pipeline.TeleportSections()...)
	r.inputs = append(r.inputs, in)
	f := facts.Facts{Live: a.Live != nil}
	if err := gather.Answer(a.Root, &f, pipeline.TeleportNeeds(&in.Config)); err != nil {
		return err
	}
	res := pipeline.CompileTeleport(in.Loaded, f)
	r.ConfigHash = in.stored.Hash
	r.Problems = res.Problems
	if err := cmp.Or(refusal(res.Problems), refusal(in.Problems)); err != nil && r.runsOn(in) {
		r.Problems = nil
		r.warnRefused(err.Error())
		return nil
	}
	if err := refusal(res.Problems); err != nil {
		return err
	}
	p, err := r.engine.Plan(ctx, engine.Target{teleportPart: &res.Teleport})
	if err != nil {
		return err
	}
	if p.Drops {
		// A section that is misspelt or wrongly indented looks the same from here as one that was removed.
		r.note("Teleport's files stay as they are: only a config that is valid as a whole may take any away")
		return nil
	}
	r.recordPlan(p)
	return r.engine.Apply(ctx, p, engine.Commit{})
}
