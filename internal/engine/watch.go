package engine

import (
	"context"
	"slices"
	"time"

	"github.com/nodeagent/nodeagent/internal/engine/state"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/fault"
	"github.com/nodeagent/nodeagent/internal/model/wait"
)

// A unit that is no Service has no health check. It is watched for a while instead, and may also run to its end.

const watchTime = 3 * time.Second

// watches reports whether a failure that follows the effect undoes the change.
func (e *Engine) watches(p *Plan, effect desired.Effect) bool {
	custom := effect.Action == desired.Start && slices.Contains(p.custom, effect.Unit)
	return !e.opts.Mode.AtBoot() && e.serviceIndex(effect.Unit) < 0 && (effect.Action == desired.Restart || custom)
}

// watch returns the first failure of one of the units. Those in excused had failed before, and only get a warning.
func (e *Engine) watch(ctx context.Context, units, excused []string) error {
	for end := time.Now().Add(watchTime); len(units) > 0; {
		list, err := e.opts.Live.Units(ctx, units...)
		if err != nil {
			return err
		}
		var left []string
		for i, u := range list {
			switch name := units[i]; {
			case !u.Crashed():
				left = append(left, name)
			case slices.Contains(excused, name):
				e.warn(fault.New(fault.UnitFailed, "%s had failed before the change; it still fails, and the change is kept", name))
			default:
				failure := fault.New(fault.UnitFailed, "%s failed after it was started", name)
				failure.Logs = e.opts.Live.Logs(context.WithoutCancel(ctx), name, logLines)
				return failure
			}
		}
		if units = left; !time.Now().Before(end) {
			break
		}
		if !wait.For(ctx, healthPoll) {
			return fault.FromContext(ctx, "watching the units that were started")
		}
	}
	return nil
}

// WatchChanged watches the units whose files a boot has changed since the previous generation.
func (e *Engine) WatchChanged(ctx context.Context) error {
	record := e.Record()
	if e.opts.Live == nil || record.Previous == nil {
		return nil
	}
	now, before := record.Ledger().Files, record.Previous.Ledger.Files
	var units []string
	for _, o := range slices.Concat(now, before) {
		same := func(other state.Owned) bool { return other.Path == o.Path && other.Sum == o.Sum }
		if slices.ContainsFunc(now, same) && slices.ContainsFunc(before, same) {
			continue
		}
		for _, effect := range o.Effects {
			if effect.Action == desired.Restart && e.serviceIndex(effect.Unit) < 0 {
				units = append(units, effect.Unit)
			}
		}
	}
	return e.watch(ctx, slices.Compact(slices.Sorted(slices.Values(units))), nil)
}
