// Package engine is the one place that changes a machine. It compares a desired state with the machine,
// and makes the changes as one transaction that a crash at any instant leaves wholly undone or wholly done.
package engine

import (
	"context"
	"os"
	"time"

	"github.com/nodeagent/nodeagent/internal/engine/state"
	"github.com/nodeagent/nodeagent/internal/host/tree"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

// Options say where and how an Engine works.
type Options struct {
	Root tree.Root
	// Live is nil for a directory tree, which has no live state.
	Live Actuator
	// Boot is set inside a unit that containerd and the kubelet are ordered after. They are then never
	// waited for, and a change stays pending until Confirm.
	Boot bool
	// TeleportOnly leaves the node's lock and state alone.
	TeleportOnly bool
	LockTimeout  time.Duration
	// Waiting is told once whose lock the engine waits for.
	Waiting func(holder string)
}

// Target is the desired state, in the two parts that have separate ledgers. A nil part is left as it is.
type Target struct{ Node, Teleport *desired.State }

// Engine works on one machine. It is not safe for concurrent use.
type Engine struct {
	opts           Options
	disk           disk
	lock           *os.File
	locked         bool
	node, teleport state.Loaded
	// stopped holds the services that were stopped to mount a disk, and disks what was mounted.
	stopped []string
	disks   []facts.MountedDisk
	// reached holds the units that an effect has been tried on; effects without a unit count as "".
	reached map[string]bool

	// Recovered names the services that were found healthy again after a change was undone.
	Recovered []string
	// Warnings collects what the operator should hear although the run goes on.
	Warnings []fault.Warning
}

func (e *Engine) warn(err error) {
	e.Warnings = append(e.Warnings, fault.Warning{Code: fault.CodeOf(err), Message: err.Error()})
}

// New returns an engine that has not looked at the machine yet.
func New(opts Options) *Engine {
	d := disk{root: opts.Root, privileged: os.Geteuid() == 0, boots: opts.Live != nil, flush: fsync}
	return &Engine{opts: opts, disk: d, reached: map[string]bool{}}
}

// Inspect reads the state without the lock, which is enough to plan. It writes nothing.
func (e *Engine) Inspect() error {
	if err := e.load(); err != nil {
		return err
	}
	for _, l := range []state.Loaded{e.node, e.teleport} {
		for _, damage := range []error{l.StateDamage, l.JournalDamage} {
			if damage != nil {
				e.warn(damage)
			}
		}
		if l.Journal != nil {
			e.warn(fault.New(fault.Interrupted, "a run is under way or was cut short; the next apply first undoes what it left"))
		}
	}
	return nil
}

// Locked reports whether Lock has succeeded.
func (e *Engine) Locked() bool { return e.locked }

// Initialised reports whether Lock has ever run here. Only the first Lock writes anything.
func (e *Engine) Initialised() bool { return e.opts.Root.Exists(lockFile) }

// Lock takes the lock and reads the state. The caller must Close the engine, also after an error.
func (e *Engine) Lock(ctx context.Context) error {
	// Even creating the lock would touch a newer version's directory.
	if !e.Initialised() {
		if err := e.load(); err != nil {
			return err
		}
	}
	if err := e.acquire(ctx); err != nil {
		return err
	}
	err := e.load()
	e.locked = err == nil
	return err
}

// Recover undoes any transaction that was cut short.
func (e *Engine) Recover(ctx context.Context) error {
	if err := e.recover(ctx, state.Teleport, &e.teleport); err != nil || e.opts.TeleportOnly {
		return err
	}
	return e.recover(ctx, state.Node, &e.node)
}

// Open is Lock and Recover.
func (e *Engine) Open(ctx context.Context) error {
	err := e.Lock(ctx)
	if err == nil {
		err = e.Recover(ctx)
	}
	return err
}

func (e *Engine) load() (err error) {
	if e.teleport, err = state.Load(e.opts.Root, state.Teleport); err != nil {
		return err
	}
	e.node, err = state.Load(e.opts.Root, state.Node)
	if e.opts.TeleportOnly {
		return nil // nothing that is wrong with the node's state may keep Teleport down
	}
	return err
}

// Close releases the lock.
func (e *Engine) Close() {
	if e.lock != nil {
		_ = e.lock.Close() // nothing was written to it
		e.lock, e.locked = nil, false
	}
}

// Record returns the node's state.
func (e *Engine) Record() state.Record { return e.node.Record }

// own returns the files and the record that this engine's transactions commit to.
func (e *Engine) own() (state.Files, *state.Record) {
	if e.opts.TeleportOnly {
		return state.Teleport, &e.teleport.Record
	}
	return state.Node, &e.node.Record
}

// Joined reports whether the kubelet has its kubeconfig.
func (e *Engine) Joined() bool { return e.opts.Root.Exists(facts.KubeletKubeconfig) }

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}
