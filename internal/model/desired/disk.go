package desired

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

// LocalDisks says what goes on the local NVMe disks.
type LocalDisks struct{}
