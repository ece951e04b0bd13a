package datadisk

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/nodeagent/nodeagent/internal/host/mountinfo"
	"github.com/nodeagent/nodeagent/internal/model/wait"
)

const (
	// provisionalLabel marks a filesystem that has never been in use. It fits xfs's 12 characters.
	provisionalLabel = "nodeagent+"
	stagingDir       = "/run/nodeagent/staging"
)

// mkfsOptions skip discarding and zeroing, which take minutes on a large disk.
func mkfsOptions(filesystem string) ([]string, bool) {
	switch filesystem {
	case "ext4":
		return []string{"-F", "-E", "nodiscard,lazy_itable_init=1,lazy_journal_init=1"}, true
	case "xfs":
		return []string{"-f", "-K"}, true
	}
	return nil, false
}

// format gives each disk an empty filesystem with the provisional label.
//
// Only mkfs runs in parallel. A program that is being started holds our open files for a moment, and would make
// another disk busy for its next step.
func (h host) format(ctx context.Context, disks ...*disk) error {
	for _, d := range disks {
		if err := bounded(ctx, "claiming it", func() error { return claim(h.root.Host(d.device)) }); err != nil {
			return d.failed(err)
		}
	}
	err := inParallel(disks, func(d *disk) error { return d.failed(h.mkfs(ctx, d)) })
	for _, d := range disks {
		if !d.formatted {
			continue
		}
		if claimErr := bounded(ctx, "removing the claim", func() error { return unclaim(h.root.Host(d.device)) }); claimErr != nil {
			d.formatted = false // it must not be used with the claim on it
			err = cmp.Or(err, d.failed(claimErr))
		}
	}
	return err
}

func (h host) mkfs(ctx context.Context, d *disk) error {
	options, _ := mkfsOptions(d.Filesystem)
	if d.uuid != "" {
		options = append(options, "-U", d.uuid)
	}
	_, err := h.run(ctx, workTimeout, "mkfs."+d.Filesystem, append(options, "-q", "-L", provisionalLabel, h.root.Host(d.device))...)
	d.formatted = err == nil
	return err
}

// fill copies what the image has under the mount point. The originals stay where they are, hidden by the mount.
func (h host) fill(ctx context.Context, d *disk) error {
	ctx, cancel := context.WithTimeoutCause(ctx, fillTimeout, fmt.Errorf("not finished after %s", fillTimeout))
	defer cancel()
	err := h.staged(ctx, d, nil, func(staging string) error {
		// kubeadm takes ext4's lost+found for an earlier etcd's data. e2fsck makes it again when it needs one.
		if err := os.Remove(staging + "/lost+found"); err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
		return h.copyDir(ctx, h.root.Host(d.dir), staging)
	})
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return fmt.Errorf("copying the image's %s onto it: %w; use faster disks, or an image with less there", d.dir, err)
	}
	return err
}

// copyDir also gives the target directory itself the source's owner and mode.
func (h host) copyDir(ctx context.Context, from, to string) error {
	_, err := h.run(ctx, fillTimeout, "cp", "-a", from+"/.", to)
	return err
}

// finish sets the final label. That gets a mount of its own, with an empty journal. Otherwise a replay after a power
// cut could bring the provisional label back on a disk that had been taken for finished.
func (h host) finish(ctx context.Context, d *disk) error {
	return h.staged(ctx, d, nil, func(staging string) error {
		return bounded(ctx, "setting its label", func() error { return h.kernel.setLabel(staging, d.Label) })
	})
}

// staged does work on the disk's filesystem out of everyone's sight, and makes the result durable.
func (h host) staged(ctx context.Context, d *disk, options []string, work func(staging string) error) error {
	staging := h.root.Host(stagingDir)
	if err := os.MkdirAll(staging, 0o755); err != nil {
		return err
	}
	if err := h.mount(ctx, d, d.Filesystem, stagingDir, options); err != nil {
		return err
	}
	err := work(staging)
	if err == nil {
		// Unmounting writes everything out too, but does not report a failure to. The page cache can hold
		// the whole copy, so this may take longer than the copying did.
		err = await(ctx, "writing it out", func() error { return h.kernel.flush(staging) })
	}
	unmountErr := bounded(context.WithoutCancel(ctx), "unmounting it", func() error { return h.kernel.unmount(staging) })
	return cmp.Or(err, unmountErr)
}

// mountsWithoutStaging lists the mounts, after removing the one that a killed run may have left.
func (h host) mountsWithoutStaging(ctx context.Context) ([]mountinfo.Mount, error) {
	mounts, err := mountinfo.Read(h.root)
	if err != nil {
		return nil, err
	}
	staging := func(m mountinfo.Mount) bool { return m.Point == stagingDir }
	if slices.ContainsFunc(mounts, staging) {
		err = bounded(ctx, "unmounting "+stagingDir, func() error { return h.kernel.unmount(h.root.Host(stagingDir)) })
	}
	return slices.DeleteFunc(mounts, staging), err
}

// bounded abandons a system call that waits for a dead disk.
func bounded(ctx context.Context, what string, call func() error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, syscallTimeout, fmt.Errorf("not finished after %s", syscallTimeout))
	defer cancel()
	return await(ctx, what, call)
}

// await abandons a system call when ctx ends.
func await(ctx context.Context, what string, call func() error) error {
	if err := wait.OrAbandon(ctx, call); err != nil {
		return fmt.Errorf("%s: %w", what, err)
	}
	return nil
}
