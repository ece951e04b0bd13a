package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

// actuate makes the live changes, and checks each restarted service before it touches the next.
// before holds each such service's health from before the transaction.
func (e *Engine) actuate(ctx context.Context, p *Plan, before map[string]error) error {
	if e.opts.Live == nil {
		return nil
	}
	if err := e.actuateKernel(ctx, p); err != nil {
		return err
	}
	var watched []string
	for _, effect := range p.effects {
		err := e.effect(ctx, p, effect)
		if ended := fault.FromContext(ctx, "waiting to "+effect.String()); ended != nil {
			return ended
		}
		if e.watches(p, effect) {
			watched = append(watched, effect.Unit)
			if fault.CodeOf(err) == fault.UnitFailed && slices.Contains(p.failing, effect.Unit) {
				continue // watch warns of it
			}
		}
		if down := before[effect.Unit]; down != nil {
			outcome := "it is healthy now"
			if err != nil {
				outcome = "it still is, and the change is kept"
			}
			e.warn(fault.New(fault.Unhealthy, "%s was already down before the change (%w); %s", effect.Unit, down, outcome))
		} else if err != nil {
			return err
		}
	}
	for _, s := range e.main.Services {
		switch down, affected := before[s.Unit]; {
		case !affected || e.reached[s.Unit]:
		case down != nil:
			e.warn(fault.New(fault.Unhealthy, "%s was already down before the change (%w)", s.Unit, down))
		default:
			if err := e.Await(ctx, s, healthTimeout); err != nil {
				return err
			}
		}
	}
	return e.watch(ctx, watched, p.failing)
}

// actuateUndo is for undoing: it does all that it can, and warns of the rest.
func (e *Engine) actuateUndo(ctx context.Context, p *Plan) {
	for _, s := range p.sysctls {
		if err := e.opts.Live.SetSysctl(s.Key, s.Value); err != nil {
			e.warn(err)
		}
	}
	for _, effect := range p.effects {
		if err := e.effect(ctx, p, effect); err != nil {
			e.warn(fmt.Errorf("with the old files back: %w", err))
			if fault.CodeOf(err) == fault.Systemd {
				return // every further call would hang as long
			}
		} else if _, checked := e.checked(effect); checked {
			e.Recovered = append(e.Recovered, effect.Unit)
		}
	}
	e.queue(ctx, p)
}

func (e *Engine) effect(ctx context.Context, p *Plan, effect desired.Effect) error {
	live := e.opts.Live
	e.reached[effect.Unit] = true
	if effect.Unit == "" {
		warnings, err := live.Perform(ctx, effect.Action)
		for _, warning := range warnings {
			e.warn(warning)
		}
		return err
	}
	// At boot, waiting for a unit that is ordered after this one would never end. Only the start of any other
	// unit is waited for, since the services may need it.
	orderedAfter := e.serviceIndex(effect.Unit) >= 0 || slices.Contains(p.undo.NoBootWait, effect.Unit)
	wait := !e.opts.Mode.AtBoot() || effect.Action == desired.Start && !orderedAfter
	err := live.Control(ctx, effect.Action, effect.Unit, wait)
	if s, checked := e.checked(effect); checked && err == nil {
		return e.awaitHealth(ctx, s, healthTimeout, true)
	}
	if failed, ok := errors.AsType[*fault.Error](err); ok && failed.Code == fault.UnitFailed && failed.Logs == nil {
		failed.Logs = live.Logs(context.WithoutCancel(ctx), effect.Unit, logLines)
	}
	return err
}

// queue hands the side parts' effects to systemd.
func (e *Engine) queue(ctx context.Context, p *Plan) {
	if e.opts.Live == nil {
		return
	}
	for _, effect := range p.queued {
		if err := e.opts.Live.Control(ctx, effect.Action, effect.Unit, false); err != nil {
			e.warn(err)
		}
	}
}
