package takeover

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/nodeagent/nodeagent/internal/delivery/kubeadmspec"
	"github.com/nodeagent/nodeagent/internal/format/shell"
)

const localJob = "nodeagent formats and mounts the local NVMe disks"

// localDevice matches the ways to name a local NVMe disk. A first namespace is either that or the OS disk, which
// nobody formats; data disks are later namespaces.
var localDevice = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`/dev/disk/azure/local/|NVMe[ _]Direct[ _]Disk|/dev/nvme[^n\s/]+n1(?:\D|$)`)
})

var (
	diskPrograms = []string{"mdadm", "mkfs", "mount", "wipefs", "parted", "sgdisk", "sfdisk", "pvcreate", "vgcreate", "lvcreate", "blkdiscard"}
	// diskHelpers only prepare for those, in a script that is about the local disks.
	diskHelpers = []string{"export", "mkdir", "ls", "find", "readlink", "realpath", "lsblk", "blkid", "nvme", "udevadm", "mountpoint", "wc", "awk", "cut", "sort", "head", "tr"}
)

func (j *Jobs) localDirs() (dirs []string) {
	for _, dir := range j.compiled.Node.Local.Dirs {
		dirs = append(dirs, dir.MountPoint)
	}
	return dirs
}

// findLocalDisks finds the entries for a local disk, or for a directory that goes there, and all that builds on them.
func (s *search) findLocalDisks() {
	if len(s.localDirs()) == 0 {
		return
	}
	s.setsUpLocal = slices.ContainsFunc(s.scripts(), localDevice().MatchString)
	entries := s.spec.Disks
	for _, array := range s.spec.Arrays {
		s.setsUpLocal = s.setsUpLocal || slices.ContainsFunc(array.Members, localDevice().MatchString)
		entries = append(slices.Clip(entries), kubeadmspec.Disk{Node: array.Node, Device: strings.Join(array.Members, " ")})
	}
	units := map[kubeadmspec.Disk]kubeadmspec.File{}
	for _, f := range s.spec.Files {
		if !s.isCustom(f.Path) && path.Ext(f.Path) == ".mount" {
			d := mountOf(f)
			entries = append(slices.Clip(entries), d)
			units[d] = f
		}
	}
	isLocal := func(d kubeadmspec.Disk) bool {
		return slices.ContainsFunc(entries, func(other kubeadmspec.Disk) bool {
			return (other == d || d.Label != "" && other.Label == d.Label) && s.isLocalDevice(other.Device)
		})
	}
	for _, d := range entries {
		overlap := Overlap{Node: d.Node, What: describeDisk(d), Why: localJob, Conflict: true}
		isOurDir := slices.Contains(s.localDirs(), d.MountPoint)
		switch local := isLocal(d); {
		case !local && !isOurDir:
			continue
		case !local:
			overlap.Why = "nodeagent puts that directory on the local NVMe disks"
			overlap.Loss = loseDisk(d.MountPoint)
		case d.MountPoint != "" && !isOurDir:
			overlap.Loss = loseDisk(d.MountPoint)
		}
		if f, isUnit := units[d]; isUnit {
			s.addUnitFile(f, overlap)
		} else {
			s.add(overlap)
		}
	}
}

func mountOf(f kubeadmspec.File) kubeadmspec.Disk {
	options := unitSettings(f.Content)
	d := kubeadmspec.Disk{Node: f.Node, Device: options["What"], MountPoint: strings.TrimSuffix(options["Where"], "/")}
	for _, prefix := range []string{"LABEL=", "/dev/disk/by-label/"} {
		if label, ok := strings.CutPrefix(d.Device, prefix); ok {
			d.Label = label
		}
	}
	return d
}

// isLocalDevice takes an array to be of local disks if the object sets those up, unless it lists other members.
func (s *search) isLocalDevice(device string) bool {
	for _, array := range s.spec.Arrays {
		if device == "/dev/md/"+array.Name {
			return slices.ContainsFunc(array.Members, localDevice().MatchString)
		}
	}
	return localDevice().MatchString(device) || s.setsUpLocal && strings.HasPrefix(device, "/dev/md")
}

func (s *search) judgeLocalDiskCall(c shell.Call, script string) (Overlap, bool) {
	if !s.setsUpLocal {
		return Overlap{}, false
	}
	aboutLocal := localDevice().MatchString(script)
	if program, _, _ := strings.Cut(c.Program, "."); !slices.Contains(diskPrograms, program) {
		return noWork, aboutLocal && len(c.Writes) == 0 && slices.Contains(diskHelpers, c.Program)
	}
	operands := c.Operands()
	devices := slices.DeleteFunc(slices.Clone(operands), func(o string) bool { return !strings.HasPrefix(o, "/dev/") })
	inVariable := aboutLocal && slices.ContainsFunc(operands, func(o string) bool { return strings.HasPrefix(o, "$") })
	if len(devices) == 0 && !inVariable || slices.ContainsFunc(devices, func(d string) bool { return !s.isLocalDevice(d) }) {
		return Overlap{}, false
	}
	overlap := Overlap{Why: localJob, Conflict: true}
	if dir := operands[len(operands)-1]; c.Program == "mount" && !slices.Contains(s.localDirs(), dir) {
		overlap.Loss = loseDisk(dir)
	}
	return overlap, true
}
