package datadisk

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"time"

	"github.com/nodeagent/nodeagent/internal/host/command"
	"github.com/nodeagent/nodeagent/internal/host/localdisk"
	"github.com/nodeagent/nodeagent/internal/host/mountinfo"
	"github.com/nodeagent/nodeagent/internal/host/tree"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

const localCopyTimeout = 150 * time.Second

var errUnmountable = errors.New("its filesystem does not mount")

// bind is a directory that is yet to be mounted from the local disks.
type bind struct {
	desired.LocalDir
	// target is the host's path of MountPoint, with symlinks resolved.
	target string
}

// planBinds leaves out the directories that are mounted already, and refuses to hide any other mount.
func (h host) planBinds(dirs []desired.LocalDir, mounts []mountinfo.Mount) ([]bind, error) {
	var binds []bind
	for _, dir := range dirs {
		point, err := h.root.Resolve(dir.MountPoint)
		if err != nil {
			return nil, fault.New(fault.DiskFailed, "the local disks: %w", err)
		}
		if slices.ContainsFunc(mounts, func(m mountinfo.Mount) bool { return m.Point == point && localdisk.IsOurs(m) }) {
			continue
		}
		if err := checkNothingHidden(point, mounts); err != nil {
			return nil, fault.New(fault.DiskFailed, "a directory of the local disks: %w", err)
		}
		binds = append(binds, bind{dir, h.root.Host(point)})
	}
	return binds, nil
}

// bindAll mounts all of the directories or none. The filesystem's root does not stay mounted, and is private
// meanwhile: each pod's volumes would show there too, and the kubelet does not detach one that is mounted elsewhere.
// The new mounts are shared all the same, as their parents are.
func (h host) bindAll(ctx context.Context, d *disk, binds []bind, result *facts.MountedLocalDisks) error {
	var bound []bind
	entered := false
	err := h.staged(ctx, d, []string{"private"}, func(staging string) error {
		entered = true
		top := path.Join(staging, desired.LocalName)
		if err := h.makeDirs(ctx, d, top, binds, result); err != nil {
			return err
		}
		for _, b := range binds {
			if _, err := h.run(ctx, workTimeout, "mount", "--bind", path.Join(top, b.Name), b.target); err != nil {
				return err
			}
			bound = append(bound, b)
		}
		return nil
	})
	if _, refused := errors.AsType[*command.ExitError](err); refused && !entered {
		return fmt.Errorf("%w: %w", errUnmountable, err)
	}
	for _, b := range bound {
		if err == nil {
			result.Mounted = append(result.Mounted, b.MountPoint)
		} else {
			err = errors.Join(err, bounded(context.WithoutCancel(ctx), "unmounting "+b.MountPoint, func() error { return h.kernel.unmount(b.target) }))
		}
	}
	return err
}

// makeDirs gives each bind its directory below top, and removes all others.
func (h host) makeDirs(ctx context.Context, d *disk, top string, binds []bind, result *facts.MountedLocalDisks) error {
	var have []os.DirEntry
	if err := bounded(ctx, "reading it", func() (err error) {
		if err = os.MkdirAll(top, 0o755); err == nil {
			have, err = os.ReadDir(top)
		}
		return err
	}); err != nil {
		return err
	}
	for _, e := range have {
		// What the config has dropped would take up space out of sight, but may still be mounted.
		if !d.mounted && !slices.ContainsFunc(binds, func(b bind) bool { return b.Name == e.Name() }) {
			if err := h.discard(ctx, path.Join(top, e.Name())); err != nil {
				return err
			}
		}
	}
	for _, b := range binds {
		if err := os.MkdirAll(b.target, b.Mode); err != nil {
			return err
		}
		if slices.ContainsFunc(have, func(e os.DirEntry) bool { return e.Name() == b.Name }) {
			continue
		}
		if err := h.makeDir(ctx, d, top, b, result); err != nil {
			return err
		}
	}
	return nil
}

// makeDir gives a copy its name only once it is whole and written out.
func (h host) makeDir(ctx context.Context, d *disk, top string, b bind, result *facts.MountedLocalDisks) error {
	dir := path.Join(top, b.Name)
	if b.Copy {
		copyCtx, cancel := withSpareTime(ctx, localCopyTimeout)
		defer cancel()
		copyErr := h.copyDir(copyCtx, b.target, dir+".new")
		if copyErr == nil {
			if err := await(ctx, "writing it out", func() error { return h.kernel.flush(path.Dir(top)) }); err != nil {
				return err
			}
			return bounded(ctx, "renaming the copy", func() error { return os.Rename(dir+".new", dir) })
		}
		// A node that has run on its OS disk may have more images there than any boot can copy. It can pull them again.
		if err := h.discard(ctx, dir+".new"); err != nil {
			return err
		}
		result.Warnings = append(result.Warnings, d.failed(fmt.Errorf("%s starts empty, since copying it failed: %w", b.MountPoint, copyErr)))
	}
	return bounded(ctx, "making a directory", func() error { return os.Mkdir(dir, b.Mode) })
}

// discard takes a directory's name away first, so that no later boot uses half of it. rm can be killed when the time is up.
func (h host) discard(ctx context.Context, dir string) error {
	trash := path.Join(path.Dir(dir), ".trash")
	remove := func() error {
		_, err := h.run(ctx, workTimeout, "rm", "-rf", "--one-file-system", trash)
		return err
	}
	if err := remove(); err != nil {
		return err
	}
	if err := bounded(ctx, "renaming "+path.Base(dir), func() error { return os.Rename(dir, trash) }); err != nil && !tree.Absent(err) {
		return err
	}
	return remove()
}
