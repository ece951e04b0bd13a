package live

import (
	"context"
	"fmt"
	"os"
	"path"
	"syscall"
	"time"

	systemd "github.com/coreos/go-systemd/v22/dbus"

	"github.com/nodeagent/nodeagent/internal/host/sdbus"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/fault"
	"github.com/nodeagent/nodeagent/internal/model/wait"
)

// The refusals of systemd that need more than a report.
const (
	noSuchUnit       = "NoSuchUnit"
	noSuchProcess    = "NoSuchProcess"
	refuseManualStop = "OnlyByDependency"
)

// jobMethod is one of go-systemd's methods that queue a job.
type jobMethod func(c *systemd.Conn, ctx context.Context, unit, mode string, result chan<- string) (int, error)

// ExtendStartTimeout relies on a reload, at which systemd sets each starting unit's timer anew from its files
// (service_coldplug_timeout in service.c). EXTEND_TIMEOUT_USEC would need NotifyAccess in the unit.
func (n *Node) ExtendStartTimeout(ctx context.Context, unit string, timeout time.Duration) error {
	// The name sorts first, so that an operator's own drop-in wins.
	file := n.root.Host("/run/systemd/system/" + unit + ".d/00-nodeagent-timeout.conf")
	if err := os.MkdirAll(path.Dir(file), 0o755); err != nil {
		return fault.FromOS(err)
	}
	if err := os.WriteFile(file, fmt.Appendf(nil, "[Service]\nTimeoutStartSec=%.0f\n", timeout.Seconds()), 0o644); err != nil {
		return fault.FromOS(err)
	}
	return n.bus.Reload(ctx)
}

// Control passes over a unit that is down for Reload and Hangup. Restart passes over an inactive unit but not a
// failed one, which is what a bad change leaves behind for its rollback.
func (n *Node) Control(ctx context.Context, action desired.Action, unit string, block bool) error {
	ctx, cancel := context.WithTimeoutCause(ctx, n.jobTimeout, fmt.Errorf("not finished after %s", n.jobTimeout))
	defer cancel()
	switch action {
	case desired.Start:
		n.auditdStarted = n.auditdStarted || unit == desired.Auditd
		return n.start(ctx, action, (*systemd.Conn).StartUnitContext, unit, block)
	case desired.Stop:
		return n.stop(ctx, unit, block)
	}

	units, err := n.bus.Units(ctx, unit)
	if err != nil {
		return err
	}
	switch state := units[0].ActiveState; action {
	case desired.Restart:
		if state == "inactive" {
			return nil
		}
		return n.restart(ctx, unit, block)
	case desired.Reload:
		if state != "active" && state != "reloading" { // one that is starting has yet to read its files
			return nil
		}
		return n.runJob(ctx, action, (*systemd.Conn).ReloadUnitContext, unit, block)
	case desired.Hangup:
		if down(state) {
			return nil
		}
		return n.signal(ctx, unit, syscall.SIGHUP)
	}
	return fault.New(fault.Internal, "%s is not an action on a unit", action)
}

func down(activeState string) bool { return activeState == "inactive" || activeState == "failed" }

// start first clears the unit's count of starts, which may be at its limit before the unit shows as failed.
func (n *Node) start(ctx context.Context, action desired.Action, method jobMethod, unit string, block bool) error {
	if err := n.reset(ctx, unit); err != nil {
		return err
	}
	return n.runJob(ctx, action, method, unit, block)
}

func (n *Node) reset(ctx context.Context, unit string) error {
	err := n.bus.Call(ctx, "reset "+unit, func(ctx context.Context, c *systemd.Conn) error {
		return c.ResetFailedUnitContext(ctx, unit)
	})
	if sdbus.Refused(err, noSuchUnit) { // not loaded, so it has nothing to clear
		return nil
	}
	return err
}

func (n *Node) stop(ctx context.Context, unit string, block bool) error {
	err := n.runJob(ctx, desired.Stop, (*systemd.Conn).StopUnitContext, unit, block)
	switch {
	case sdbus.Refused(err, noSuchUnit):
		return nil
	case sdbus.Refused(err, refuseManualStop):
		return n.terminate(ctx, unit, block)
	case err == nil:
		return n.reset(ctx, unit) // or systemd would list a failed unit even after its file has gone
	}
	return err
}

func (n *Node) restart(ctx context.Context, unit string, block bool) error {
	err := n.start(ctx, desired.Restart, (*systemd.Conn).RestartUnitContext, unit, block)
	if !sdbus.Refused(err, refuseManualStop) {
		return err
	}
	// The old process must be gone first, or the start would find nothing to do.
	if err := n.terminate(ctx, unit, true); err != nil {
		return err
	}
	return n.runJob(ctx, desired.Restart, (*systemd.Conn).StartUnitContext, unit, block)
}

// terminate stops a unit such as auditd, which refuses a stop job.
func (n *Node) terminate(ctx context.Context, unit string, block bool) error {
	if err := n.signal(ctx, unit, syscall.SIGTERM); err != nil || !block {
		return err
	}
	for {
		units, err := n.bus.Units(ctx, unit)
		if err == nil && down(units[0].ActiveState) {
			return nil
		}
		if err != nil && ctx.Err() == nil {
			return err
		}
		if !wait.For(ctx, n.jobPoll/10) {
			return fault.New(fault.UnitFailed, "cannot stop %s with SIGTERM: %w", unit, context.Cause(ctx))
		}
	}
}

func (n *Node) signal(ctx context.Context, unit string, signal syscall.Signal) error {
	err := n.bus.Call(ctx, "signal "+unit, func(ctx context.Context, c *systemd.Conn) error {
		return c.KillUnitWithTarget(ctx, unit, systemd.Main, int32(signal))
	})
	if sdbus.Refused(err, noSuchProcess, noSuchUnit) {
		return nil
	}
	return err
}

func (n *Node) runJob(ctx context.Context, action desired.Action, method jobMethod, unit string, block bool) error {
	what := string(action) + " " + unit
	signalled := make(chan string, 1) // go-systemd must never block on it
	var id int
	err := n.bus.Call(ctx, what, func(ctx context.Context, c *systemd.Conn) (err error) {
		id, err = method(c, ctx, unit, "replace", signalled)
		return err
	})
	if err != nil || !block {
		return err
	}

	result, err := n.awaitJob(ctx, action, unit, id, signalled)
	switch {
	case err != nil && ctx.Err() != nil:
		return fault.New(fault.UnitFailed, "cannot %s: %w", what, context.Cause(ctx))
	case err == nil && result != "done" && result != "skipped":
		return fault.New(fault.UnitFailed, "cannot %s: the job's result is %q", what, result)
	}
	return err
}

// awaitJob returns the job's result. If the job has gone and its signal does not follow within another poll, the
// result is inferred from the unit's state.
func (n *Node) awaitJob(ctx context.Context, action desired.Action, unit string, id int, signalled <-chan string) (string, error) {
	var inferred string
	for {
		select {
		case result := <-signalled:
			return result, nil
		case <-ctx.Done():
			return "", ctx.Err()
		case <-time.After(n.jobPoll):
		}
		if inferred != "" {
			return inferred, nil
		}
		units, err := n.bus.Units(ctx, unit)
		if err != nil {
			return "", err
		}
		if int(units[0].JobId) != id {
			inferred = resultFrom(action, units[0].ActiveState)
		}
	}
}

func resultFrom(action desired.Action, activeState string) string {
	// A unit that starts and is inactive again has run to its end; had it failed, it would say so.
	done := activeState == "active" || activeState == "inactive"
	if action == desired.Stop {
		done = down(activeState)
	}
	if done {
		return "done"
	}
	return "failed"
}
