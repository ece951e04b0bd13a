package datadisk

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nodeagent/nodeagent/internal/host/command"
	"github.com/nodeagent/nodeagent/internal/host/localdisk"
	"github.com/nodeagent/nodeagent/internal/host/mountinfo"
	"github.com/nodeagent/nodeagent/internal/host/tree"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/fault"
	"github.com/nodeagent/nodeagent/internal/model/wait"
)

const (
	localTimeout     = 200 * time.Second
	localFindTimeout = 15 * time.Second
	// spareTime is what a step that may be given up leaves for the steps after it.
	spareTime = 30 * time.Second
)

// MountLocal puts directories on the local NVMe disks. These are scratch space: whatever nodeagent made on them
// and cannot use any more is made afresh. If one of them holds anything else, none is touched.
func MountLocal(ctx context.Context, dirs []desired.LocalDir) (facts.MountedLocalDisks, error) {
	return host{root: tree.New("/"), run: command.Run, kernel: realKernel{}}.mountLocal(ctx, dirs)
}

func (h host) mountLocal(ctx context.Context, dirs []desired.LocalDir) (result facts.MountedLocalDisks, err error) {
	ctx, cancel := withSpareTime(ctx, localTimeout)
	defer cancel()
	disks, err := h.findLocal(ctx)
	if err != nil || len(disks) == 0 {
		return result, err
	}
	mounts, err := h.mountsWithoutStaging(ctx)
	if err != nil {
		return result, &fault.Error{Code: fault.DiskFailed, Err: err}
	}
	binds, err := h.planBinds(dirs, mounts)
	if err != nil || len(binds) == 0 {
		return result, err
	}
	d, err := h.combine(ctx, disks)
	if err != nil {
		return result, err
	}
	result.Device = d.device
	d.mounted = slices.ContainsFunc(mounts, func(m mountinfo.Mount) bool { return m.Number == d.number })

	if d.existing != "" {
		err = h.bindAll(ctx, d, binds, &result)
	}
	if d.existing == "" || errors.Is(err, errUnmountable) && !d.mounted {
		if err := h.format(ctx, d); err != nil {
			return result, err
		}
		result.Formatted = true
		if err = h.finish(ctx, d); err == nil {
			err = h.bindAll(ctx, d, binds, &result)
		}
	}
	return result, d.failed(err)
}

// withSpareTime ends after limit, or spareTime before ctx does.
func withSpareTime(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	if deadline, ok := ctx.Deadline(); ok {
		limit = max(0, min(limit, time.Until(deadline)-spareTime))
	}
	return context.WithTimeoutCause(ctx, limit, fmt.Errorf("not finished after %s", limit.Round(time.Second)))
}

// findLocal waits until each controller has its disk, since an array of fewer would cost the data.
func (h host) findLocal(ctx context.Context) ([]*disk, error) {
	// udev may still be loading the driver, or assembling the array. Some other device may keep it busy for longer.
	_, _ = h.run(ctx, localFindTimeout, "udevadm", "settle")

	ctx, cancel := context.WithTimeoutCause(ctx, localFindTimeout, fmt.Errorf("waited %s", localFindTimeout))
	defer cancel()
	for {
		controllers, controllersErr := localdisk.Controllers(h.root)
		devices, devicesErr := localdisk.Devices(h.root)
		if err := errors.Join(controllersErr, devicesErr); err != nil {
			return nil, fault.New(fault.DiskFailed, "cannot list the local disks: %w", err)
		}
		var disks []*disk
		for _, device := range devices {
			if d, err := h.localDevice("the local disk", device); err == nil {
				disks = append(disks, d)
			}
		}
		expected := max(controllers, len(devices))
		if len(disks) == expected {
			return disks, nil
		}
		if !wait.For(ctx, findPoll) {
			return nil, fault.New(fault.DiskMissing, "only %d of %d local disks appeared: %w", len(disks), expected, context.Cause(ctx))
		}
	}
}

func (h host) localDevice(name, device string) (*disk, error) {
	number, err := h.kernel.deviceNumber(h.root.Host(device))
	return &disk{Disk: desired.Disk{Label: desired.LocalName, Filesystem: "ext4"}, name: name, device: device, number: number}, err
}

// combine returns the device for the filesystem: the one disk, or an array of all. It checks every disk before
// it writes to any.
func (h host) combine(ctx context.Context, disks []*disk) (*disk, error) {
	var used []*disk
	members := 0
	for _, d := range disks {
		found, err := h.examine(ctx, d)
		switch {
		case err != nil:
			return nil, err
		case found.kind == "":
			if err := h.requireBlank(ctx, d); err != nil {
				return nil, err
			}
			continue
		case found.isLocalMember():
			members++
		case !found.isLocalFilesystem():
			return nil, d.notBlank("holds someone else's " + found.kind)
		case len(disks) == 1 && found.label != provisionalLabel:
			d.existing = found.kind
			return d, nil
		}
		used = append(used, d)
	}

	if len(disks) > 1 && members == len(disks) {
		if array, err := h.assemble(ctx, disks); array != nil || err != nil {
			return array, err
		}
	}
	if err := h.stopArrays(ctx, used); err != nil {
		return nil, err
	}
	for _, d := range used {
		if err := bounded(ctx, "erasing it", func() error { return erase(h.root.Host(d.device)) }); err != nil {
			return nil, d.failed(err)
		}
	}
	if len(disks) == 1 {
		return disks[0], nil
	}
	return h.create(ctx, disks)
}

func (s signature) isLocalFilesystem() bool {
	return s.kind == "ext4" && (s.label == desired.LocalName || s.label == provisionalLabel)
}
