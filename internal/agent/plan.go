package agent

import (
	"cmp"
	"context"
	"slices"

	"github.com/aymanbagabas/go-udiff"

	"github.com/nodeagent/nodeagent/internal/agent/report"
	"github.com/nodeagent/nodeagent/internal/engine"
	"github.com/nodeagent/nodeagent/internal/engine/state"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

// Inspection is one config, compiled and compared with the machine.
type Inspection struct {
	// Plan is what apply would do, or why it would fail.
	Plan *report.Run
	// Resolved is never nil, but holds little when the config is broken.
	Resolved *Resolved
}

// Inspect plans an apply of the config. It is the first step of Snapshot, and all that plan needs.
func (a *Agent) Inspect(ctx context.Context, overrides []state.Source) Inspection {
	r, stateErr := a.beginPlan()
	in := r.configOnDisk(ctx, overrides)
	res, err := r.compile(ctx, in)
	return r.inspect(ctx, res, cmp.Or(stateErr, checkOverrides(in, overrides), err))
}

// beginPlan starts a run that takes no lock and writes nothing. The error is that of reading the state.
func (a *Agent) beginPlan() (*run, error) {
	r := a.begin("plan", engine.Manual)
	r.DryRun = true
	return r, r.engine.Inspect()
}

func (r *run) configOnDisk(ctx context.Context, overrides []state.Source) *input {
	in := r.agent.readGiven(ctx)
	r.agent.readSecrets(in, r.engine.Record().Inputs().Overrides, overrides)
	return in
}

// inspect compares a compiled config with the machine, unless err says why it cannot. It writes to a copy of
// the run's report, so that one run can make several plans.
func (r *run) inspect(ctx context.Context, res *Resolved, err error) Inspection {
	plan := *r
	plan.Run = new(*r.Run)
	plan.Notes = slices.Clone(r.Notes)
	plan.Warnings = slices.Clone(r.Warnings)
	if err == nil {
		err = plan.diff(ctx, res)
	}
	if hold := r.engine.Record().Hold; hold != nil && err == nil {
		plan.warn(fault.Held, "a rollback is being held ("+hold.Reason+"); apply ends the hold")
	}
	return Inspection{Plan: plan.end(err), Resolved: res}
}

func (r *run) diff(ctx context.Context, res *Resolved) error {
	p, err := r.engine.Plan(ctx, res.target())
	if err != nil {
		return err
	}
	r.recordPlan(p)
	redactor := r.redactor()
	for i, c := range r.Changes {
		before, after := c.Texts(redactor)
		from, to := c.Name, c.Name
		if c.From == "" {
			from = "/dev/null"
		}
		if c.To == "" {
			to = "/dev/null"
		}
		r.Changes[i].Diff = udiff.Unified(from, to, before, after)
		if before == after && after != "" {
			r.Changes[i].Detail = "only a secret differs"
		}
	}
	return nil
}
