// Package disks describes the data disks and the local disks of a node, and the units that tie its services to them.
package disks

// Config is the disks section.
type Config struct {
	ControlPlane bool   `json:"controlPlane,omitempty" doc:"Use a control plane's three disks: LUN 0 for /var/lib/etcddisk, LUN 1 for /var/lib/containerd and LUN 2 for /var/lib/kubelet."`
	Data         []Disk `json:"data,omitempty" doc:"Other data disks."`
	Local        Local  `json:"local,omitzero" doc:"The VM's local NVMe disks, striped if there are several. A size without any uses the OS disk."`
}

// Local says what the local NVMe disks are for.
type Local struct {
	Use []string `json:"use,omitempty" doc:"What goes on them: containerd (/var/lib/containerd), pods (/var/lib/kubelet/pods) and logs (/var/log/pods)."`
}

// Disk is one data disk.
type Disk struct {
	LUN        int      `json:"lun" required:"true" doc:"The LUN at which Azure attaches the disk, from 0 to 63."`
	Label      string   `json:"label" required:"true" doc:"The filesystem's label: at most 16 characters for ext4, and 12 for xfs."`
	MountPoint string   `json:"mountPoint" required:"true" doc:"The directory on which the disk is mounted."`
	Filesystem string   `json:"filesystem,omitempty" enum:"ext4,xfs" doc:"What a blank disk is formatted with. Default: ext4."`
	Options    []string `json:"options,omitempty" doc:"Mount options such as noatime, one for each entry."`
}
