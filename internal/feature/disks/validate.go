package disks

import (
	"path"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/format/charset"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/paths"
)

const (
	maxLUN       = 63
	maxExt4Label = 16
	maxXFSLabel  = 12
	maxUnitName  = 255
)

// validate lets through only characters that need no quoting in a unit file, on a command line or in the
// mount table.
func validate(entries []entry) {
	luns := map[int]Disk{}
	labels := map[string]Disk{}
	mountPoints := map[string]Disk{}
	for _, d := range entries {
		if d.LUN < 0 || d.LUN > maxLUN {
			d.at.At("lun").Errorf("%d is not from 0 to %d", d.LUN, maxLUN)
		}
		if d.Filesystem != ext4 && d.Filesystem != xfs {
			d.at.At("filesystem").Errorf("%q is not a supported filesystem", d.Filesystem).Suggest(d.Filesystem, []string{ext4, xfs})
		}
		validateLabel(d.Disk, d.at.At("label"))
		validateMountPoint(d.MountPoint, d.at.At("mountPoint"))
		for i, option := range d.Options {
			validateOption(option, d.at.At("options").Index(i))
		}

		if other, taken := claim(luns, d.LUN, d.Disk); taken {
			d.at.At("lun").Errorf("LUN %d is also that of the disk %q", d.LUN, other.Label).Hintf("give each disk its own LUN")
		}
		if other, taken := claim(labels, d.Label, d.Disk); taken {
			d.at.At("label").Errorf("%q is also the label of the disk at LUN %d", d.Label, other.LUN).Hintf("give each disk its own label")
		}
		if other, taken := claim(mountPoints, d.MountPoint, d.Disk); taken {
			d.at.At("mountPoint").Errorf("the disk at LUN %d is mounted on %q too", other.LUN, d.MountPoint).Hintf("give each disk its own directory")
		}
	}
	validateNesting(entries, mountPoints)
}

// claim gives key to d, or returns the disk that has it already.
func claim[K comparable](owners map[K]Disk, key K, d Disk) (other Disk, taken bool) {
	if other, taken = owners[key]; !taken {
		owners[key] = d
	}
	return other, taken
}

func validateNesting(entries []entry, mountPoints map[string]Disk) {
	for _, d := range entries {
		if len(d.MountPoint) > maxUnitName {
			continue // refused already
		}
		for dir := path.Dir(d.MountPoint); len(dir) > 1; dir = path.Dir(dir) {
			if other, nested := mountPoints[dir]; nested {
				d.at.At("mountPoint").Errorf("%q lies inside %q, where the disk at LUN %d is mounted", d.MountPoint, dir, other.LUN).
					Hintf("mount disks side by side")
			}
		}
	}
}

func validateLabel(d Disk, r diag.Report) {
	limit := maxExt4Label
	if d.Filesystem == xfs {
		limit = maxXFSLabel
	}
	// Flatcar and cloud-init find their own filesystems by these labels.
	reserved := []string{"ROOT", "OEM", "OEM-CONFIG", "EFI-SYSTEM", "USR-A", "USR-B", "cidata", "CIDATA", "config-2"}
	switch {
	case !charset.Only(d.Label, "._-") || d.Label[0] == '.' || d.Label[0] == '-':
		r.Errorf("%q is not a usable label", d.Label).Hintf("use letters, digits and _, and after the first character also . and -")
	case len(d.Label) > limit:
		r.Errorf("%q is longer than the %d characters that %s keeps", d.Label, limit, d.Filesystem).Hintf("shorten it")
	case slices.Contains(reserved, d.Label):
		r.Errorf("the next boot would take a disk labelled %s for one of the system's", d.Label).Hintf("choose another label")
	}
}

func validateMountPoint(dir string, r diag.Report) {
	switch {
	case !path.IsAbs(dir) || path.Clean(dir) != dir:
		r.Errorf("%q is not a plain absolute path", dir).Hintf("write it like /var/lib/data, without . or .. or double slashes")
	case !charset.Only(dir, "/._-"):
		r.Errorf("%q has a character that a mount point cannot have", dir).Hintf("use letters, digits and / . _ -")
	case len(unitName(dir)) > maxUnitName:
		r.Errorf("the path is too long for the name of a mount unit").Hintf("shorten it")
	case isInUse(dir):
		r.Errorf("a disk on %s would hide files that are in use before it is mounted", dir).
			Hintf("choose a directory of its own, such as /var/lib/data or /mnt/data")
	}
}

// isInUse reports whether the system, Teleport or nodeagent itself needs dir, or something below it.
func isInUse(dir string) bool {
	trees := []string{
		"/bin", "/boot", "/dev", "/etc", "/lib", "/lib64", "/oem", "/opt/bin", "/proc", "/run", "/sbin", "/sys",
		"/teleport", "/usr", "/var/lib/nodeagent", "/var/lib/systemd", "/var/lock", "/var/log/audit",
		"/var/log/journal", "/var/run",
	}
	return dir == "/" || dir == "/tmp" || slices.ContainsFunc(trees, func(tree string) bool { return paths.Overlap(dir, tree) })
}

func validateOption(option string, r diag.Report) {
	name, _, _ := strings.Cut(option, "=")
	switch {
	case !charset.Only(option, "=_./:+-") || option[0] == '-':
		r.Errorf("%q is not a mount option", option).Hintf("give one for each entry, such as noatime or commit=30")
	case slices.Contains([]string{"ro", "bind", "rbind", "move", "remount", "loop", "noauto", "nofail"}, name),
		strings.HasPrefix(strings.ToLower(name), "x-"):
		r.Errorf("%q does not apply: nodeagent mounts each disk itself, writable, and services require it", option).Hintf("remove it")
	}
}
