// Package live changes the running node: its kernel settings, units, audit rules, CA bundle and disks.
package live

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"time"

	"github.com/nodeagent/nodeagent/internal/host/command"
	"github.com/nodeagent/nodeagent/internal/host/datadisk"
	"github.com/nodeagent/nodeagent/internal/host/observe"
	"github.com/nodeagent/nodeagent/internal/host/sdbus"
	"github.com/nodeagent/nodeagent/internal/host/tree"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

const toolTimeout = 30 * time.Second

// Node implements engine.Actuator for this machine.
type Node struct {
	*observe.Observer

	root tree.Root
	run  command.Runner
	bus  *sdbus.Bus
	// jobTimeout bounds the wait for a unit, whose state is also read every jobPoll in case a signal is lost.
	jobTimeout, jobPoll time.Duration
	// auditdStarted is set from a start of auditd, which has systemd load the rules, until the next LoadAuditRules.
	auditdStarted bool
}

// New returns an actuator that has touched nothing yet. Close it after use.
func New() *Node {
	bus := sdbus.New()
	return &Node{
		Observer:   observe.Sharing(bus),
		root:       tree.New("/"),
		run:        command.Run,
		bus:        bus,
		jobTimeout: 60 * time.Second,
		jobPoll:    500 * time.Millisecond,
	}
}

// SetSysctl takes the key in either of sysctl.d's forms. For a key that the kernel lacks, the error matches
// fs.ErrNotExist.
func (n *Node) SetSysctl(key, value string) error {
	if key == desired.SwapSize {
		return n.setSwap(value)
	}
	if err := n.writeSysctl(key, value); err != nil {
		return fault.New(fault.Sysctl, "cannot set sysctl %s to %q: %w", key, value, err)
	}
	return nil
}

func (n *Node) writeSysctl(key, value string) error {
	file, err := observe.SysctlFile(key)
	if err != nil {
		return err
	}
	f, err := os.OpenFile(n.root.Host(file), os.O_WRONLY|os.O_TRUNC, 0)
	if err != nil {
		return err
	}
	// Without the newline an empty value would be no write at all.
	_, err = f.WriteString(value + "\n")
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		err = e.Err
	}
	return errors.Join(err, f.Close())
}

// LoadModules loads the modules in order, and stops at the first that fails.
func (n *Node) LoadModules(ctx context.Context, names ...string) error {
	for _, name := range names {
		if _, err := n.run(ctx, toolTimeout, "modprobe", "--", name); err != nil {
			return fault.New(fault.Module, "cannot load the kernel module %s: %w", name, err)
		}
	}
	return nil
}

// MountDisks returns, with an error too, what it did to each disk that it got to.
func (n *Node) MountDisks(ctx context.Context, disks []desired.Disk) ([]facts.MountedDisk, error) {
	return datadisk.Mount(ctx, disks)
}

// MountLocalDisks ends early enough to leave the caller some of its time.
func (n *Node) MountLocalDisks(ctx context.Context, dirs []desired.LocalDir) (facts.MountedLocalDisks, error) {
	return datadisk.MountLocal(ctx, dirs)
}

// Perform carries out an action that has no unit.
func (n *Node) Perform(ctx context.Context, action desired.Action) (warnings []error, err error) {
	switch action {
	case desired.DaemonReload:
		return nil, n.bus.Reload(ctx)
	case desired.UpdateTrust:
		return nil, UpdateTrust(n.root)
	case desired.LoadAuditRules:
		rejected, err := n.LoadAuditRules(ctx)
		if errors.Is(err, errAuditLocked) {
			return []error{err}, nil
		}
		for _, rule := range rejected {
			warnings = append(warnings, fault.New(fault.Audit, "the kernel rejected one audit rule, and has the others: %s", rule))
		}
		return warnings, err
	}
	return nil, fault.New(fault.Internal, "%s is not an action without a unit", action)
}
