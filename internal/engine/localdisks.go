package engine

import (
	"context"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/model/change"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/facts"
)

// localMounts is what one run has done to the local disks.
type localMounts struct {
	facts.MountedLocalDisks
	// failed keeps the run from waiting for the same disks again, and its plan from promising them.
	failed bool
}

// MountLocalDisks is MountDisks for the local disks. The services can run after an error too, on the OS disk.
func (e *Engine) MountLocalDisks(ctx context.Context, want desired.LocalDisks) error {
	if e.opts.Live == nil || len(want.Dirs) == 0 || want.Deferred || e.local.failed {
		return nil
	}
	found, err := e.opts.Live.LocalDisks()
	// At boot, a disk may be yet to appear.
	if err != nil || len(found.Unmounted(want.Dirs)) == 0 && (len(found.Devices) > 0 || !e.opts.Mode.AtBoot()) {
		return err
	}
	if err := e.stopForMount(ctx, []string{desired.Containerd, desired.Kubelet}); err != nil {
		return err
	}
	result, err := e.opts.Live.MountLocalDisks(ctx, want.Dirs)
	for _, warning := range result.Warnings {
		e.warn(warning)
	}
	e.local.Device = result.Device
	e.local.Formatted = e.local.Formatted || result.Formatted
	e.local.Mounted = append(e.local.Mounted, result.Mounted...)
	e.local.failed = err != nil
	return err
}

// compareLocalDisks reports what MountLocalDisks has done, or would do.
func (e *Engine) compareLocalDisks(c *comparison) error {
	found, err := e.opts.Live.LocalDisks()
	if err != nil {
		return err
	}
	add := func(dir, detail string) {
		to := "local disks (" + strings.Join(found.Devices, ", ") + ")"
		c.Changes = append(c.Changes, change.Change{Action: change.Mount, Kind: change.Disk, Name: dir, To: to, Detail: detail})
	}
	for _, dir := range e.local.Mounted {
		if e.local.Formatted {
			add(dir, "formatted "+e.local.Device)
		} else {
			add(dir, e.local.Device)
		}
		c.repeatAfterMount()
	}
	if want := c.want.Local; !want.Deferred && !e.local.failed {
		for _, dir := range found.Unmounted(want.Dirs) {
			add(dir, "formatted first if they are blank")
		}
	}
	c.Notes = append(c.Notes, LocalDiskNotes(found, c.want.Local)...)
	return nil
}

// LocalDiskNotes says which directories are not where the config wants them, and stay so for now. It needs no
// ledger, so it also names a mount that an earlier run has dropped.
func LocalDiskNotes(found facts.LocalDisks, want desired.LocalDisks) []string {
	var notes []string
	if len(want.Dirs) > 0 && len(found.Devices) == 0 {
		notes = append(notes, "this machine has no local NVMe disk, so the OS disk holds what disks.local names")
	}
	if want.Deferred {
		for _, dir := range found.Unmounted(want.Dirs) {
			notes = append(notes, dir+" moves to the local disks at the next boot")
		}
	}
	for _, dir := range found.MountPoints {
		if !slices.ContainsFunc(want.Dirs, func(d desired.LocalDir) bool { return d.MountPoint == dir }) {
			notes = append(notes, dir+" stays on the local disks until the next boot")
		}
	}
	if len(want.Dirs) == 0 && len(found.MountPoints) > 0 {
		notes = append(notes, "after that boot the local disks keep their array and data, unused")
	}
	return notes
}
