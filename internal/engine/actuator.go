package engine

import (
	"context"
	"time"

	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/facts"
)

// Actuator changes the live state of a running node. Package live implements it. Every call is bounded in
// time, and every error carries a fault code.
type Actuator interface {
	facts.Observer

	SetSysctl(key, value string) error
	LoadModules(ctx context.Context, names ...string) error
	// Perform carries out an action that has no unit. The warnings say which part of it was left undone.
	Perform(ctx context.Context, action desired.Action) (warnings []error, err error)
	// ExtendStartTimeout gives a unit that is starting this long from its start, until the next boot. It may
	// be called during any other call.
	ExtendStartTimeout(ctx context.Context, unit string, timeout time.Duration) error
	// Control starts, stops, restarts, reloads or hangs up a unit. Without wait it only queues the job.
	// A unit that refuses a manual stop gets SIGTERM, and one that has hit its start limit is reset first.
	Control(ctx context.Context, action desired.Action, unit string, wait bool) error
	// MountDisks finds every disk within one shared deadline and checks all of them before it formats any.
	// It then formats the blank ones, fills those with what the image has under the mount point, and mounts
	// each. A disk that is already mounted only gets its link in desired.DiskLinkDir.
	MountDisks(ctx context.Context, disks []desired.Disk) ([]facts.MountedDisk, error)
	// MountLocalDisks finds the local disks, makes one filesystem of them unless they have it, and mounts each
	// directory that is not mounted yet. After an error it has mounted none. Without such disks it does nothing.
	MountLocalDisks(ctx context.Context, dirs []desired.LocalDir) (facts.MountedLocalDisks, error)
}
