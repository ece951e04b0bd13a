package datadisk

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/fault"
	"github.com/nodeagent/nodeagent/internal/model/wait"
)

const (
	findTimeout = 45 * time.Second
	findPoll    = 50 * time.Millisecond

	// Every Flatcar makes the first link, for SCSI. Newer ones also make the second, which covers NVMe.
	scsiPrefix  = "/dev/disk/azure/scsi1/lun"
	byLUNPrefix = "/dev/disk/azure/data/by-lun/"
)

// findAll waits until all disks are there at once.
func (h host) findAll(ctx context.Context, wanted []desired.Disk) ([]*disk, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, findTimeout, fmt.Errorf("waited %s", findTimeout))
	defer cancel()
	for {
		var disks []*disk
		var missing []string
		for _, w := range wanted {
			if d := h.find(w); d != nil {
				disks = append(disks, d)
			} else {
				missing = append(missing, describe(w))
			}
		}
		if len(missing) == 0 {
			return disks, h.settle(disks)
		}
		if !wait.For(ctx, findPoll) {
			return nil, fault.New(fault.DiskMissing, "no disk at %s, as %sN or %sN: %w",
				strings.Join(missing, " or "), scsiPrefix, byLUNPrefix, context.Cause(ctx))
		}
	}
}

func (h host) find(wanted desired.Disk) *disk {
	for _, prefix := range []string{scsiPrefix, byLUNPrefix} {
		device, err := h.root.Resolve(prefix + strconv.Itoa(wanted.LUN))
		if err != nil {
			continue
		}
		if number, err := h.kernel.deviceNumber(h.root.Host(device)); err == nil {
			return &disk{Disk: wanted, name: describe(wanted), device: device, number: number}
		}
	}
	return nil
}

// settle resolves the mount points, and refuses disks that would be formatted or mounted over each other.
func (h host) settle(disks []*disk) (err error) {
	for i, d := range disks {
		if d.dir, err = h.root.Resolve(d.MountPoint); err != nil {
			return d.failed(err)
		}
		if d.Label == provisionalLabel {
			return d.failed(fmt.Errorf("the label %s is reserved for unfinished disks", provisionalLabel))
		}
		for _, other := range disks[:i] {
			if other.number == d.number || other.dir == d.dir {
				return d.failed(fmt.Errorf("it shares its device or its mount point with %s", other.name))
			}
		}
	}
	return nil
}
