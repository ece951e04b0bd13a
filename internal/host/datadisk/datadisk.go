// Package datadisk finds Azure's data disks by LUN and its local disks by model, formats those that are provably
// blank, and mounts them.
//
// It keeps no record outside the disks, since a VM can come back with other disks or another root. A disk says
// itself how far its preparation got, and every state but the last is started afresh:
//
//	blank ─▶ claim written ─▶ filesystem with the provisional label ─▶ filled ─▶ final label
package datadisk

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nodeagent/nodeagent/internal/host/command"
	"github.com/nodeagent/nodeagent/internal/host/tree"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

const (
	scanTimeout    = 20 * time.Second
	syscallTimeout = 30 * time.Second
	workTimeout    = 90 * time.Second
	// fillTimeout covers copying one disk's files and writing them out. That is 1 GB at 5 MB/s.
	fillTimeout = 200 * time.Second
)

// kernel is what needs a real block device or a real mount. Its paths are the host's.
type kernel interface {
	// deviceNumber returns "major:minor", and fails for anything but a block device.
	deviceNumber(device string) (string, error)
	// flush writes out the filesystem that is mounted on dir.
	flush(dir string) error
	label(dir string) (string, error)
	setLabel(dir, label string) error
	unmount(dir string) error
}

// host is the machine that has the disks.
type host struct {
	root   tree.Root
	run    command.Runner
	kernel kernel
}

// disk is a data disk that has been found, a local disk, or an array of those.
type disk struct {
	desired.Disk
	// name is what messages call it.
	name           string
	device, number string
	// uuid is for a new filesystem. Without one, mkfs picks it.
	uuid string
	// members names an array's disks.
	members []string
	// dir is MountPoint with symlinks resolved, as the kernel lists it.
	dir string

	mounted, formatted bool
	// existing is the type of the filesystem to keep. If there is none, the disk may be formatted.
	existing string
}

func (d *disk) hasFilesystem() bool { return d.mounted || d.formatted || d.existing != "" }

// Mount finds every disk, checks all of them, and only then formats and mounts. The results are in the order of
// mounting, parents first, and come with an error too: a formatted disk stays formatted.
func Mount(ctx context.Context, disks []desired.Disk) ([]facts.MountedDisk, error) {
	return host{root: tree.New("/"), run: command.Run, kernel: realKernel{}}.mountAll(ctx, disks)
}

func (h host) mountAll(ctx context.Context, wanted []desired.Disk) ([]facts.MountedDisk, error) {
	if len(wanted) == 0 {
		return nil, nil
	}
	disks, err := h.findAll(ctx, wanted)
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(disks, func(a, b *disk) int { return strings.Compare(a.dir, b.dir) })

	mounts, err := h.mountsWithoutStaging(ctx)
	if err != nil {
		return nil, &fault.Error{Code: fault.DiskFailed, Err: err}
	}
	if err := inParallel(disks, func(d *disk) error { return h.inspect(ctx, d, mounts) }); err != nil {
		return nil, err
	}

	formatErr := h.format(ctx, slices.DeleteFunc(slices.Clone(disks), (*disk).hasFilesystem)...)
	var results []facts.MountedDisk
	for _, d := range disks {
		result := facts.MountedDisk{Disk: d.Disk, Device: d.device, Formatted: d.formatted}
		if err == nil && !d.hasFilesystem() {
			err = formatErr // the disks before this one are mounted, but a later one may belong inside it
		}
		if err == nil && !d.mounted {
			err = d.failed(h.bringUp(ctx, d))
			result.Mounted = err == nil
		}
		if err == nil {
			// The link comes last, so that the mount unit can never reach a disk that is not ready.
			err = d.failed(h.link(d))
		}
		results = append(results, result)
	}
	return results, err
}

// inParallel returns the first disk's error, once the work on all has ended.
func inParallel(disks []*disk, work func(*disk) error) error {
	errs := make([]error, len(disks))
	var group sync.WaitGroup
	for i, d := range disks {
		group.Go(func() { errs[i] = work(d) })
	}
	group.Wait()
	return cmp.Or(errs...)
}

// bringUp mounts a disk. It first fills one that has just been formatted.
func (h host) bringUp(ctx context.Context, d *disk) error {
	if err := os.MkdirAll(h.root.Host(d.dir), 0o755); err != nil {
		return err
	}
	if d.formatted {
		if err := h.fill(ctx, d); err != nil {
			return err
		}
		if err := h.finish(ctx, d); err != nil {
			return err
		}
	}
	return h.mount(ctx, d, cmp.Or(d.existing, d.Filesystem), d.dir, d.Options)
}

func (h host) mount(ctx context.Context, d *disk, filesystem, dir string, options []string) error {
	args := []string{"-t", filesystem}
	if len(options) > 0 {
		args = append(args, "-o", strings.Join(options, ","))
	}
	_, err := h.run(ctx, workTimeout, "mount", append(args, h.root.Host(d.device), h.root.Host(dir))...)
	return err
}

func (h host) link(d *disk) error {
	link := h.root.Host(path.Join(desired.DiskLinkDir, d.Label))
	if target, _ := os.Readlink(link); target == d.device {
		return nil
	}
	if err := os.MkdirAll(path.Dir(link), 0o755); err != nil {
		return err
	}
	if err := os.Remove(link); err != nil && !tree.Absent(err) {
		return err
	}
	return os.Symlink(d.device, link)
}

func describe(d desired.Disk) string { return fmt.Sprintf("LUN %d (%s)", d.LUN, d.Label) }

// failed names the disk in an error, if there is one.
func (d *disk) failed(err error) error {
	if err == nil {
		return nil
	}
	return fault.New(fault.DiskFailed, "%s at %s: %w", d.name, d.device, err)
}

func (d *disk) notBlank(reason string) error {
	return fault.New(fault.DiskNotBlank, "%s at %s %s, so it is neither formatted nor mounted", d.name, d.device, reason)
}
