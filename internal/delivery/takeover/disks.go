package takeover

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"sync"

	"github.com/nodeagent/nodeagent/internal/delivery/kubeadmspec"
	"github.com/nodeagent/nodeagent/internal/model/desired"
)

// lunLink matches Azure's two kinds of link to a data disk, or to one of its partitions.
var lunLink = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^/dev/disk/azure/(?:scsi1/lun|data/by-lun/)(\d+)(?:-part\d+)?$`)
})

// findDisks finds the entries for a LUN, label or mount point of ours, and then those that share a label or a
// device with one of them: a filesystem is of no use without its mount, nor a mount without its filesystem.
func (s *search) findDisks() {
	disks := s.compiled.Node.Disks
	taken := map[kubeadmspec.Disk]desired.Disk{}
	for _, theirs := range s.spec.Disks {
		lun := lunLink().FindStringSubmatch(theirs.Device)
		if i := slices.IndexFunc(disks, func(ours desired.Disk) bool {
			return lun != nil && lun[1] == strconv.Itoa(ours.LUN) || theirs.Label == ours.Label || theirs.MountPoint == ours.MountPoint
		}); i >= 0 {
			taken[theirs] = disks[i]
		}
	}
	for range 2 { // from a partition to its filesystem to its mount, or back
		for _, theirs := range s.spec.Disks {
			for _, other := range s.spec.Disks {
				_, isTaken := taken[theirs]
				ours, ok := taken[other]
				if ok && !isTaken && (theirs.Label != "" && theirs.Label == other.Label || theirs.Device != "" && theirs.Device == other.Device) {
					taken[theirs] = ours
				}
			}
		}
	}
	for _, theirs := range s.spec.Disks {
		ours, ok := taken[theirs]
		if !ok {
			continue
		}
		overlap := Overlap{
			Node: theirs.Node, What: describeDisk(theirs), Conflict: true,
			Why: fmt.Sprintf("nodeagent formats LUN %d and mounts it on %s", ours.LUN, ours.MountPoint),
		}
		if theirs.MountPoint != "" && !slices.ContainsFunc(disks, func(d desired.Disk) bool { return d.MountPoint == theirs.MountPoint }) {
			overlap.Loss = loseDisk(theirs.MountPoint)
		}
		s.add(overlap)
	}
}

func describeDisk(d kubeadmspec.Disk) string {
	if d.MountPoint != "" {
		return "the mount on " + d.MountPoint
	}
	return "the entry for the disk " + cmp.Or(d.Device, d.Label)
}

func loseDisk(mountPoint string) Loss { return lose("the disk under " + mountPoint) }
