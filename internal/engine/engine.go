// Package engine is the one place that changes a machine. It compares a desired state with the machine,
// and makes the changes as one transaction that a crash at any instant leaves wholly undone or wholly done.
package engine

import (
	"context"
	"os"
	"slices"
	"time"

	"github.com/nodeagent/nodeagent/internal/engine/state"
	"github.com/nodeagent/nodeagent/internal/host/tree"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

// Options say where and how an Engine works.
type Options struct {
	Root tree.Root
	// Live is nil for a directory tree, which has no live state.
	Live Actuator
	Mode Mode
	// Parts starts with the main part. A part's place in the list is the byte that it locks.
	Parts []*Part
	// Only is the part that mode Early works on.
	Only *Part
	// LockWait is how long Lock waits. Waiting, if set, is told for whom.
	LockWait time.Duration
	Waiting  func(holder string)
}

// Engine works on one machine. It is not safe for concurrent use.
type Engine struct {
	opts   Options
	disk   disk
	lock   *os.File
	locked bool
	// home is the state directory without symlinks. Lock sets it.
	home  string
	parts []*part
	// main is the first of parts, and own the one that this engine's transactions commit to.
	main, own *part
	// stopped holds the services that were stopped to mount a disk, and disks what was mounted.
	stopped []string
	disks   []facts.MountedDisk
	local   localMounts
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
	d := disk{root: opts.Root, privileged: os.Geteuid() == 0, boots: opts.Live != nil, flush: fsync, maxSyncs: 16}
	e := &Engine{opts: opts, disk: d, reached: map[string]bool{}}
	for _, p := range opts.Parts {
		e.parts = append(e.parts, &part{Part: p})
	}
	e.main = e.parts[0]
	e.own = e.main
	if opts.Mode == Early {
		e.own = e.parts[slices.Index(opts.Parts, opts.Only)]
	}
	return e
}

// Mode returns the engine's mode.
func (e *Engine) Mode() Mode { return e.opts.Mode }

// FallBack turns a Boot into a Fallback.
func (e *Engine) FallBack() { e.opts.Mode = Fallback }

// worksOn reports whether the engine locks p, and may change it.
func (e *Engine) worksOn(p *part) bool { return e.opts.Mode != Early || p == e.own }

// Inspect reads the state without the lock, which is enough to plan. It writes nothing.
func (e *Engine) Inspect() error {
	if err := e.load(); err != nil {
		return err
	}
	for _, l := range e.parts {
		for _, damage := range []error{l.StateDamage, l.WALDamage} {
			if damage != nil {
				e.warn(damage)
			}
		}
		if l.WAL != nil {
			e.warn(fault.New(fault.Interrupted, "a run is under way or was cut short; the next apply first undoes what it left"))
		}
	}
	return nil
}

// Locked reports whether Lock has succeeded.
func (e *Engine) Locked() bool { return e.locked }

// Initialised reports whether Lock has ever run here. Only the first Lock writes anything.
func (e *Engine) Initialised() bool { return e.opts.Root.Exists(lockFile) }

// Lock takes the lock and reads the state. A second call only reads the state again. Close the engine, also
// after an error.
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

// Recover undoes any transaction that was cut short. The main part comes last, because its WAL may restore
// the others' state.
func (e *Engine) Recover(ctx context.Context) error {
	for _, p := range slices.Backward(e.parts) {
		if !e.worksOn(p) {
			continue
		}
		if err := e.recover(ctx, p); err != nil {
			return err
		}
	}
	return nil
}

func (e *Engine) load() (err error) {
	for _, p := range slices.Backward(e.parts) {
		if p.Loaded, err = state.Load(e.opts.Root, p.Files); err != nil && e.worksOn(p) {
			return err
		}
	}
	return nil
}

// Close releases the lock.
func (e *Engine) Close() {
	_ = e.lock.Close() // nothing was written to it, and it may never have been opened
	e.locked = false
}

// Record returns the main part's state.
func (e *Engine) Record() state.Record { return e.main.Record }
