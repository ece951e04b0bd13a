package agent

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/nodeagent/nodeagent/internal/agent/report"
	"github.com/nodeagent/nodeagent/internal/engine"
	"github.com/nodeagent/nodeagent/internal/engine/state"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

// Rollback returns to the state before the last apply that changed something.
func (a *Agent) Rollback(ctx context.Context, dryRun bool) *report.Run {
	r := a.begin("rollback", engine.Manual)
	r.DryRun = dryRun
	err := r.rollbackByHand(ctx, "rolled back by "+who())
	// Having nothing to roll back is not news about the node.
	if dryRun || fault.CodeOf(err) == fault.NoRollback {
		defer r.engine.Close()
		return r.end(err)
	}
	return r.publish(err)
}

func (r *run) rollbackByHand(ctx context.Context, reason string) error {
	e := r.engine
	err := e.Inspect()
	if err == nil && !r.DryRun && (e.Initialised() || e.Record().Current != nil) {
		e.Warnings = nil // Recover says more
		err = e.Lock(ctx)
	}
	if err != nil {
		return err
	}
	// After an apply that was cut short, that apply is what the operator wants undone.
	unfinished, err := e.Unfinished()
	if err != nil {
		return err
	}
	if unfinished != nil {
		p, err := e.PlanUndo(ctx, *unfinished)
		if err != nil {
			return err
		}
		r.recordPlan(p)
		r.Outcome = report.Changed
	}
	if e.Locked() {
		err = e.Recover(ctx)
	}
	switch {
	case err != nil, unfinished != nil && r.DryRun:
		return err
	case unfinished != nil:
		return e.Hold(r.agent.hold(), reason)
	}
	r.noteWhatIsUndone(ctx)
	return r.rollback(ctx, reason)
}

// noteWhatIsUndone matters most after an apply that left no trace, which the operator may believe to be the last.
func (r *run) noteWhatIsUndone(ctx context.Context) {
	record := r.engine.Record()
	if record.Rollback == nil && record.Previous == nil {
		return
	}
	g := record.Current
	r.note(fmt.Sprintf("this undoes generation %d, config %s, applied at %s", g.Number, hashOf(g.Inputs), g.Time.Format(time.RFC3339)))
	if in := r.configOnDisk(ctx, nil); len(in.stored.Sources) > 0 && in.stored.Fingerprint != g.Inputs.Fingerprint {
		r.note("that is not the config on disk: an apply that was refused, was undone, or was killed before it changed a file does not count")
	}
}

func (r *run) rollback(ctx context.Context, reason string) error {
	record := r.engine.Record()
	p, err := r.planRollback(ctx, record)
	if err != nil {
		return err
	}
	r.engine.KeepEdits(p)
	r.recordPlan(p)
	r.noteLocalDisks(record.Previous)
	r.Outcome = report.Changed                               // the generation changes even where the machine does not
	r.inputs = append(r.inputs, loadStored(record.Inputs())) // its secrets leave the state now
	var previous state.Inputs
	if record.Previous != nil {
		previous = record.Previous.Inputs
		r.ConfigHash = hashOf(previous)
	}
	for _, o := range record.Inputs().Overrides {
		if !slices.ContainsFunc(previous.Overrides, func(kept state.Override) bool { return reflect.DeepEqual(kept, o) }) {
			r.note("this takes back the value that --set-secret gave " + o.Name)
		}
	}
	r.phase("plan")
	if r.DryRun {
		return nil
	}
	defer r.phase("apply")
	if err := r.engine.Rollback(ctx, p, r.agent.hold(), reason); err != nil {
		return err
	}
	r.note("boots keep this state until the config or a secret changes, or apply is run")
	return nil
}

// planRollback restores the old bytes if they were made for this machine, and else renders the old config anew.
func (r *run) planRollback(ctx context.Context, record state.Record) (*engine.Plan, error) {
	undo := record.Rollback
	switch {
	case undo != nil && (record.Previous == nil || !r.agent.upgradedSince(ctx, record.Previous.Ledger.Programs)):
		return r.engine.PlanUndo(ctx, *undo)
	case record.Previous == nil:
		return nil, fault.New(fault.NoRollback, "there is no change to roll back")
	}
	res, err := r.compile(ctx, loadStored(record.Previous.Inputs))
	if err != nil && undo != nil {
		r.warn(fault.CodeOf(err), err.Error()+"; the old files return as they were")
		return r.engine.PlanUndo(ctx, *undo)
	} else if err != nil {
		return nil, err
	}
	if res.Partial() {
		res.Node.Disks = record.Previous.Ledger.Disks
		res.Node.Local.Dirs = record.Previous.Ledger.Local
		r.warn(fault.ConfigInvalid, "apply would now refuse the previous config; what cannot be rendered from it returns as it was, "+
			"except for Teleport's files, and its sysctls take effect at the next boot")
	}
	return r.engine.PlanPrevious(ctx, res.target())
}
