package engine

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

// actuate makes the plan's live changes.
func (e *Engine) actuate(ctx context.Context, p *Plan) error {
	return e.actuateAndCheck(ctx, p, e.healthBefore(ctx, p))
}

// actuateAndCheck makes the live changes, and checks each restarted service before it touches the next.
// before holds each such service's health from before the transaction.
func (e *Engine) actuateAndCheck(ctx context.Context, p *Plan, before map[string]error) error {
	if e.opts.Live == nil {
		return nil
	}
	if len(p.modules) > 0 {
		if err := e.opts.Live.LoadModules(ctx, p.modules...); err != nil {
			return err
		}
	}
	for _, s := range p.sysctls {
		if err := e.opts.Live.SetSysctl(s.Key, s.Value); err != nil && (!s.Optional || !errors.Is(err, fs.ErrNotExist)) {
			return err
		}
	}
	for _, effect := range p.effects {
		err := e.effect(ctx, effect)
		if ended := fault.FromContext(ctx, "waiting to "+effect.String()); ended != nil {
			return ended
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
	if down, watched := before[desired.Kubelet]; watched && !e.reached[desired.Kubelet] {
		if down == nil {
			return e.awaitHealth(ctx, desired.Kubelet, healthTimeout, false)
		}
		e.warn(fault.New(fault.Unhealthy, "%s was already down before the change (%w)", desired.Kubelet, down))
	}
	return nil
}

// actuateLeniently is for the way back: it does all that it can, and warns of the rest.
func (e *Engine) actuateLeniently(ctx context.Context, p *Plan) {
	for _, s := range p.sysctls {
		if err := e.opts.Live.SetSysctl(s.Key, s.Value); err != nil {
			e.warn(err)
		}
	}
	for _, effect := range p.effects {
		if err := e.effect(ctx, effect); err != nil {
			e.warn(fmt.Errorf("with the old files back: %w", err))
			if fault.CodeOf(err) == fault.Systemd {
				return // every further call would hang as long
			}
		} else if e.checked(effect) {
			e.Recovered = append(e.Recovered, effect.Unit)
		}
	}
	e.queueTeleport(ctx, p)
}

func (e *Engine) effect(ctx context.Context, effect desired.Effect) error {
	live := e.opts.Live
	e.reached[effect.Unit] = true
	if effect.Unit == "" {
		warnings, err := live.Perform(ctx, effect.Action)
		for _, warning := range warnings {
			e.warn(warning)
		}
		return err
	}
	// At boot, waiting for a unit that is ordered after this one would never end. Only what nodeagent
	// starts ahead of the node's services, auditd, is safe and needed.
	wait := !e.opts.Boot || effect.Action == desired.Start && !isService(effect.Unit)
	err := live.Control(ctx, effect.Action, effect.Unit, wait)
	if err == nil && e.checked(effect) {
		return e.awaitHealth(ctx, effect.Unit, healthTimeout, true)
	}
	if failed, ok := errors.AsType[*fault.Error](err); ok && failed.Code == fault.UnitFailed && failed.Logs == nil {
		failed.Logs = live.Logs(context.WithoutCancel(ctx), effect.Unit, logLines)
	}
	return err
}

func (e *Engine) queueTeleport(ctx context.Context, p *Plan) {
	if e.opts.Live == nil {
		return
	}
	for _, effect := range p.teleportEffects {
		if err := e.opts.Live.Control(ctx, effect.Action, effect.Unit, false); err != nil {
			e.warn(err)
		}
	}
}
