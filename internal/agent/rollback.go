package agent

import (
	"context"

	"github.com/nodeagent/nodeagent/internal/fault"
	"github.com/nodeagent/nodeagent/internal/report"
)

// Rollback returns to the state before the last apply that changed something.
func (a *Agent) Rollback(ctx context.Context, dryRun bool) *report.Run {
	r := a.begin("rollback", a.engineOptions())
	r.DryRun = dryRun
	var err error
	if dryRun || !r.engine.Initialised() {
		err = r.engine.Inspect()
	}
	if err == nil && !dryRun && (r.engine.Initialised() || r.engine.Record().Rollback != nil) {
		err = r.engine.Open(ctx)
	}
	if err == nil {
		err = r.rollback(ctx, "rolled back by "+who())
	}
	// Having nothing to roll back is not news about the node.
	if dryRun || fault.CodeOf(err) == fault.NoRollback {
		defer r.engine.Close()
		return r.end(err)
	}
	return r.publish(err)
}

func (r *run) rollback(ctx context.Context, reason string) error {
	p, err := r.engine.PlanRollback(ctx)
	if err != nil {
		return err
	}
	r.enter(p)
	r.Outcome = report.Changed // the generation changes even where the machine does not
	record := r.engine.Record()
	r.inputs = append(r.inputs, lastGood(record.Inputs())) // its secrets leave the state now
	if record.Previous != nil {
		r.ConfigHash = record.Previous.Inputs.Hash
	}
	r.phase("plan")
	if r.DryRun {
		return nil
	}
	defer r.phase("apply")
	if err := r.engine.Rollback(ctx, p, r.agent.hold(reason)); err != nil {
		return err
	}
	r.note("boots keep this state until the config or a secret changes, or apply is run")
	return nil
}
