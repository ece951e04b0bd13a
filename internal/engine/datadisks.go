package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/nodeagent/nodeagent/internal/model/change"
	"github.com/nodeagent/nodeagent/internal/model/desired"
)

// MountDisks mounts the data disks and reports whether that changed what the filesystem shows. It comes
// before Plan, which must see the disks' content, and outside the transaction, since it cannot be undone.
// It needs no state, so that a joined node gets its disks whatever else fails.
func (e *Engine) MountDisks(ctx context.Context, disks []desired.Disk) (mounted bool, err error) {
	if e.opts.Live == nil || len(disks) == 0 {
		return false, nil
	}
	missing, err := e.unmounted(disks)
	if err != nil {
		return false, err
	}
	var users []string
	for _, d := range missing {
		users = append(users, d.Users...)
	}
	if err := e.stopForMount(ctx, users); err != nil {
		return false, err
	}
	results, err := e.opts.Live.MountDisks(ctx, disks)
	e.disks = append(e.disks, results...)
	return len(missing) > 0, err
}

// stopForMount stops those of the services that run. The next plan starts them again.
func (e *Engine) stopForMount(ctx context.Context, users []string) error {
	status, err := e.unitStatus(ctx, users)
	if err != nil {
		return err
	}
	for _, unit := range slices.Backward(slices.Compact(slices.Sorted(slices.Values(users)))) {
		if status[unit].Running() {
			if err := e.opts.Live.Control(ctx, desired.Stop, unit, true); err != nil {
				return err
			}
			e.stopped = append(e.stopped, unit)
		}
	}
	return nil
}

func (e *Engine) unmounted(disks []desired.Disk) ([]desired.Disk, error) {
	var missing []desired.Disk
	for _, d := range disks {
		mounted, err := e.opts.Live.Mounted(d.MountPoint)
		if err != nil {
			return nil, err
		}
		if !mounted {
			missing = append(missing, d)
		}
	}
	return missing, nil
}

// compareDisks reports what MountDisks has done, or would do.
func (e *Engine) compareDisks(c *comparison) error {
	for _, d := range c.want.Disks {
		d.Options = append([]string(nil), d.Options...)
		d.Users = nil
		c.next.Disks = append(c.next.Disks, d)
	}
	c.next.Local = append(c.next.Local, c.want.Local.Dirs...)
	if e.opts.Live == nil {
		return nil
	}
	if err := e.compareLocalDisks(c); err != nil {
		return err
	}
	add := func(d desired.Disk, detail string) {
		to := fmt.Sprintf("LUN %d (%s)", d.LUN, d.Label)
		c.Changes = append(c.Changes, change.Change{Action: change.Mount, Kind: change.Disk, Name: d.MountPoint, To: to, Detail: detail})
	}
	for _, r := range e.disks {
		switch {
		case r.Formatted:
			add(r.Disk, "formatted "+r.Device+" as "+r.Disk.Filesystem)
			c.undo.Stays = append(c.undo.Stays, fmt.Sprintf("the disk at LUN %d stays formatted, and mounted on %s until the next boot", r.Disk.LUN, r.Disk.MountPoint))
		case r.Mounted:
			add(r.Disk, r.Device)
		}
		if r.Formatted || r.Mounted {
			c.repeatAfterMount()
		}
	}
	missing, err := e.unmounted(c.want.Disks)
	for _, d := range missing {
		add(d, "formatted first if it is blank")
	}
	for _, d := range c.old.Disks {
		replaced := slices.Contains(e.local.Mounted, d.MountPoint)
		if !replaced && !slices.ContainsFunc(c.want.Disks, func(w desired.Disk) bool { return w.MountPoint == d.MountPoint }) {
			if mounted, _ := e.opts.Live.Mounted(d.MountPoint); mounted { // only a note hangs on it
				c.Notes = append(c.Notes, fmt.Sprintf("the disk on %s stays mounted until the next boot", d.MountPoint))
			}
		}
	}
	return err
}

// repeatAfterMount asks for the effects that a mount has voided.
func (c *comparison) repeatAfterMount() {
	for _, f := range c.want.Files {
		if f.RepeatAfterMount {
			c.asked = append(c.asked, f.Effects...)
		}
	}
	// A ledger does not say which files those are. An effect without a unit restarts nothing, and so is safe to repeat.
	for _, o := range c.kept.Files {
		for _, effect := range o.Effects {
			if effect.Unit == "" {
				c.asked = append(c.asked, effect)
			}
		}
	}
}
