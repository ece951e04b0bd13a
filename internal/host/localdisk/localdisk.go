// Package localdisk finds Azure's local NVMe disks in sysfs. Like azure-vm-utils' udev rules, which older images
// lack, it goes by the controller's model. The OS disk and the data disks have another one, and the temporary disk is SCSI.
package localdisk

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/nodeagent/nodeagent/internal/host/mountinfo"
	"github.com/nodeagent/nodeagent/internal/host/tree"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/facts"
)

const model = "Microsoft NVMe Direct Disk"

// namespace leaves out the hidden device of each path to a disk, such as nvme1c1n1.
var namespace = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^nvme\d+n\d+$`) })

// Read returns the disks, and those of the mounts that nodeagent has made from them.
func Read(root tree.Root, mounts []mountinfo.Mount) (facts.LocalDisks, error) {
	var found facts.LocalDisks
	for _, m := range mounts {
		if IsOurs(m) {
			found.MountPoints = append(found.MountPoints, m.Point)
		}
	}
	slices.Sort(found.MountPoints)
	found.MountPoints = slices.Compact(found.MountPoints)
	var err error
	found.Devices, err = Devices(root)
	return found, err
}

// IsOurs reports whether a mount is one of nodeagent's directories on the local disks. A pod's subPath lies deeper.
func IsOurs(m mountinfo.Mount) bool { return path.Dir(m.Root) == "/"+desired.LocalName }

// Devices returns the disks' paths, sorted.
func Devices(root tree.Root) ([]string, error) {
	dirs, err := root.Glob("/sys/block/nvme*")
	var devices []string
	for _, dir := range dirs {
		if name := path.Base(dir); namespace().MatchString(name) && isLocal(root, dir+"/device") {
			devices = append(devices, "/dev/"+name)
		}
	}
	return devices, err
}

// Controllers counts the disks' controllers. The kernel lists each one before its disk.
func Controllers(root tree.Root) (int, error) {
	dirs, err := root.Glob("/sys/class/nvme/nvme*")
	return len(slices.DeleteFunc(dirs, func(dir string) bool { return !isLocal(root, dir) })), err
}

func isLocal(root tree.Root, controller string) bool {
	text, _ := root.ReadFile(controller + "/model") // a controller that is still starting has none
	return slices.Contains([]string{model, model + " v2"}, strings.TrimSpace(string(text)))
}
