package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

const (
	healthTimeout = 50 * time.Second
	healthPoll    = 250 * time.Millisecond
	// The kubelet serves its health check before it has started its container manager, which may still
	// make it exit. So it has to stay healthy for a while.
	kubeletSettle = 5 * time.Second
	logLines      = 15
)

func isService(unit string) bool { return unit == desired.Containerd || unit == desired.Kubelet }

// checked reports whether an effect is followed by a health check.
func (e *Engine) checked(effect desired.Effect) bool {
	if e.opts.Live == nil || e.opts.Boot || effect.Action != desired.Restart && effect.Action != desired.Start {
		return false
	}
	return effect.Unit == desired.Containerd || effect.Unit == desired.Kubelet && e.Joined()
}

// watched returns the services whose health decides on a plan: those that it restarts and, since it
// depends on containerd, the kubelet whenever either is or the SELinux mode changes.
func (e *Engine) watched(p *Plan) []string {
	var units []string
	for _, effect := range p.effects {
		if e.checked(effect) {
			units = append(units, effect.Unit)
		}
	}
	setsSELinux := e.opts.Live != nil && !e.opts.Boot && slices.ContainsFunc(p.sysctls, func(s desired.Sysctl) bool { return s.Key == desired.SELinuxEnforce })
	if (len(units) > 0 || setsSELinux) && !slices.Contains(units, desired.Kubelet) && e.Joined() {
		units = append(units, desired.Kubelet)
	}
	return units
}

// healthBefore asks the watched services how they are, so that a change is not blamed for an older failure.
func (e *Engine) healthBefore(ctx context.Context, p *Plan) map[string]error {
	before := map[string]error{}
	for _, unit := range e.watched(p) {
		// One missed answer must not switch off the safety net.
		for range 3 {
			if before[unit] = e.opts.Live.Healthy(ctx, unit); before[unit] == nil {
				break
			}
			sleep(ctx, healthPoll)
		}
	}
	return before
}

// awaitHealth polls until the unit has been healthy for long enough. With crashIsFinal it does not wait for
// systemd to try the same files again.
func (e *Engine) awaitHealth(ctx context.Context, unit string, timeout time.Duration, crashIsFinal bool) error {
	needed := 1
	if unit == desired.Kubelet {
		needed = int(kubeletSettle / healthPoll)
	}
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	cause := errors.New("it did not stay healthy")
	for good := 0; limited.Err() == nil; {
		crashed, err := e.probe(limited, unit)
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
		if crashed && crashIsFinal {
			break
		}
		sleep(limited, healthPoll)
	}
	if errors.Is(ctx.Err(), context.Canceled) {
		return fault.FromContext(ctx, "waiting for "+unit)
	}
	failure := fault.New(fault.Unhealthy, "%s is not healthy: %w", unit, cause)
	failure.Logs = e.opts.Live.Logs(context.WithoutCancel(ctx), unit, logLines)
	return failure
}

func (e *Engine) probe(ctx context.Context, unit string) (crashed bool, err error) {
	status, err := e.opts.Live.Units(ctx, unit)
	if err != nil {
		return false, err
	}
	switch u := status[0]; {
	case u.Job != "":
		// Whatever answers now is the process that is about to be replaced.
		return false, fmt.Errorf("its %s job has not finished", u.Job)
	case u.Active == "failed" || u.Sub == "auto-restart":
		return true, errors.New("it exited after starting")
	case u.Active != "active":
		return false, fmt.Errorf("it is %s", u.Active)
	}
	return false, e.opts.Live.Healthy(ctx, unit)
}
