package facts

import (
	"slices"

	"github.com/nodeagent/nodeagent/internal/model/desired"
)

// LocalDisks describes a machine's local NVMe disks.
type LocalDisks struct {
	Devices []string `json:"devices,omitempty"`
	// MountPoints are the directories that nodeagent has put on them.
	MountPoints []string `json:"mountPoints,omitempty"`
}

// Unmounted returns the mount points of those dirs that are not on the disks. It is empty without disks.
func (l LocalDisks) Unmounted(dirs []desired.LocalDir) []string {
	var missing []string
	for _, dir := range dirs {
		if len(l.Devices) > 0 && !slices.Contains(l.MountPoints, dir.MountPoint) {
			missing = append(missing, dir.MountPoint)
		}
	}
	return missing
}

// MountedLocalDisks says what was done to the local disks.
type MountedLocalDisks struct {
	// Device is the one disk, or the array.
	Device    string
	Formatted bool
	// Mounted holds the new mount points.
	Mounted []string
	// Warnings name the directories that start empty although they were to be copied.
	Warnings []error
}

// MountedDisk says where a data disk was found, and what was done to it. Mounted is false for a disk that
// was mounted already.
type MountedDisk struct {
	Disk      desired.Disk
	Device    string
	Formatted bool
	Mounted   bool
}
