package agent

import (
	"context"
	"fmt"

	"github.com/nodeagent/nodeagent/internal/agent/report"
	"github.com/nodeagent/nodeagent/internal/engine"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

// Confirm settles a change made at boot: it stays if the services come up healthy, and is rolled back if not.
func (a *Agent) Confirm(ctx context.Context) *report.Run {
	r := a.begin("confirm", engine.Manual)
	r.Outcome = report.Unchanged
	defer r.engine.Close()
	if err := r.engine.Inspect(); err != nil || !r.engine.Record().Pending {
		return r.end(err)
	}
	// The wait is outside the lock, so that it holds up neither an operator nor kubeadm's last step.
	serial := r.engine.Record().Serial
	unhealthy := r.engine.AwaitServices(ctx)
	if unhealthy == nil {
		unhealthy = r.engine.WatchChanged(ctx)
	}
	r.phase("health")
	if code := fault.CodeOf(unhealthy); unhealthy != nil && code != fault.Unhealthy && code != fault.UnitFailed {
		return r.end(unhealthy) // no verdict; the next boot asks again
	}
	if err := r.open(ctx); err != nil {
		return r.end(err)
	}
	record := r.engine.Record()
	r.ConfigHash = hashOf(record.Inputs())
	switch {
	case !record.Pending || record.Serial != serial:
		return r.end(nil)
	case unhealthy == nil:
		r.note("the services are healthy, so the change made at boot is confirmed")
		r.stamp(r.engine.Confirm())
		r.journal()
		return r.Run
	case record.Previous == nil:
		// Undoing the first config would leave an unconfigured node that might yet join.
		return r.publish(fmt.Errorf("%w; there is no earlier config to return to", unhealthy))
	}
	if err := r.rollback(ctx, r.redactor().Text(fmt.Sprintf("%s: %s", fault.CodeOf(unhealthy), unhealthy))); err != nil {
		return r.publish(fault.New(fault.RollbackFailed, "%w; rolling back failed: %w", unhealthy, err))
	}
	r.engine.Warnings = nil // they only repeat that the services were down
	if err := r.engine.AwaitServices(ctx); err != nil {
		r.warn(fault.CodeOf(err), "with the old files back: "+err.Error())
	} else {
		r.note("the services are healthy again")
	}
	r.Outcome = report.RolledBack
	return r.publish(fmt.Errorf("%w; the change made at boot was rolled back", unhealthy))
}
