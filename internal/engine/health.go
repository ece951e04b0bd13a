package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/fault"
	"github.com/nodeagent/nodeagent/internal/model/wait"
)

const (
	healthTimeout = 50 * time.Second
	healthPoll    = 250 * time.Millisecond
	logLines      = 15
)

// serviceIndex returns a unit's place among the services, or -1.
func (e *Engine) serviceIndex(unit string) int {
	return slices.IndexFunc(e.main.Services, func(s Service) bool { return s.Unit == unit })
}

// expected reports whether a service has what it needs to run.
func (e *Engine) expected(s Service) bool {
	return s.NeedsFile == "" || e.opts.Root.Exists(s.NeedsFile)
}

// checkable returns the services whose health this run can wait for.
func (e *Engine) checkable() []Service {
	if e.opts.Live == nil || e.opts.Mode.AtBoot() {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(e.main.Services), func(s Service) bool { return !e.expected(s) })
}

// checked returns the service whose health check follows an effect.
func (e *Engine) checked(effect desired.Effect) (Service, bool) {
	for _, s := range e.checkable() {
		if s.Unit == effect.Unit && starts(effect) {
			return s, true
		}
	}
	return Service{}, false
}

func starts(effect desired.Effect) bool {
	return effect.Action == desired.Start || effect.Action == desired.Restart
}

// affects reports whether the plan restarts a service, or changes something that the service needs.
func (p *Plan) affects(s Service) bool {
	for _, effect := range p.effects {
		if starts(effect) && (effect.Unit == s.Unit || slices.Contains(s.NeedsUnits, effect.Unit)) {
			return true
		}
	}
	return slices.ContainsFunc(p.sysctls, func(sysctl desired.Sysctl) bool { return slices.Contains(s.NeedsSysctls, sysctl.Key) })
}

// healthBefore asks the affected services how they are, so that a change is not blamed for an older failure.
func (e *Engine) healthBefore(ctx context.Context, p *Plan) map[string]error {
	before := map[string]error{}
	for _, s := range e.checkable() {
		if !p.affects(s) {
			continue
		}
		// One missed answer must not switch off the safety net.
		for range 3 {
			if before[s.Unit] = e.opts.Live.Healthy(ctx, s.Unit); before[s.Unit] == nil {
				break
			}
			wait.For(ctx, healthPoll)
		}
	}
	return before
}

// AwaitServices waits for each service that is expected to run.
func (e *Engine) AwaitServices(ctx context.Context) error {
	for _, s := range e.checkable() {
		if err := e.Await(ctx, s, healthTimeout); err != nil {
			return err
		}
	}
	return nil
}

// Await waits until a service is healthy and no restart is queued. Unlike after a restart of nodeagent's own,
// a crash does not end the wait: at boot a service may well come up before what it needs.
func (e *Engine) Await(ctx context.Context, s Service, timeout time.Duration) error {
	return e.awaitHealth(ctx, s, timeout, false)
}

// awaitHealth polls until the unit has been healthy for long enough. With crashIsFinal it does not wait for
// systemd to try the same files again.
func (e *Engine) awaitHealth(ctx context.Context, s Service, timeout time.Duration, crashIsFinal bool) error {
	unit := s.Unit
	needed := max(1, int(s.Settle/healthPoll))
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	cause := errors.New("it did not stay healthy")
	for good := 0; limited.Err() == nil; {
		exited, err := e.healthCheck(limited, unit)
		if err == nil {
			if good++; good == needed {
				return nil
			}
		} else if good = 0; limited.Err() == nil {
			cause = err
		}
		if fault.CodeOf(err) == fault.Systemd && limited.Err() == nil {
			return err
		}
		if exited && crashIsFinal {
			break
		}
		wait.For(limited, healthPoll)
	}
	if errors.Is(ctx.Err(), context.Canceled) {
		return fault.FromContext(ctx, "waiting for "+unit)
	}
	failure := fault.New(fault.Unhealthy, "%s is not healthy: %w", unit, cause)
	failure.Logs = e.opts.Live.Logs(context.WithoutCancel(ctx), unit, logLines)
	return failure
}

func (e *Engine) healthCheck(ctx context.Context, unit string) (exited bool, err error) {
	status, err := e.opts.Live.Units(ctx, unit)
	if err != nil {
		return false, err
	}
	switch u := status[0]; {
	case u.Job != "":
		// Whatever answers now is the process that is about to be replaced.
		return false, fmt.Errorf("its %s job has not finished", u.Job)
	case u.Crashed():
		return true, errors.New("it exited after starting")
	case u.Active != "active":
		return false, fmt.Errorf("it is %s", u.Active)
	}
	return false, e.opts.Live.Healthy(ctx, unit)
}
