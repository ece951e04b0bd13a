package desired

import "io/fs"

// DiskLinkDir holds one link for each data disk, named by its label, to the device found at its LUN.
// Mount units name the link, so they work on SCSI and NVMe alike and fail at once without the disk.
const DiskLinkDir = "/run/nodeagent/disks"

// Disk is a data disk that is formatted if blank, and mounted.
type Disk struct {
	LUN        int      `json:"lun"`
	Label      string   `json:"label"`
	Filesystem string   `json:"filesystem"`
	MountPoint string   `json:"mountPoint"`
	Options    []string `json:"options,omitempty"`
	// Users are the services that must not run while the disk is being mounted.
	Users []string `json:"users,omitempty"`
}

// LocalName names the local disks' array, their filesystem, and the directory on it that holds each LocalDir.
const LocalName = "nodeagent-local"

// LocalDisks says what goes on the local NVMe disks, if the machine has any.
type LocalDisks struct {
	Dirs []LocalDir
	// Deferred leaves the mounts as they are until the next boot, since pods may be using the directories.
	Deferred bool
}

// LocalDir is a directory on the local disks, which is bound to its mount point.
type LocalDir struct {
	Name       string      `json:"name"`
	MountPoint string      `json:"mountPoint"`
	Mode       fs.FileMode `json:"mode"`
	// Copy has a new directory start with what the OS disk has at the mount point.
	Copy bool `json:"copy,omitempty"`
}
