package disks

import (
	"cmp"
	"slices"
	"strings"

	"github.com/coreos/go-systemd/v22/unit"

	"github.com/nodeagent/nodeagent/internal/feature"
	"github.com/nodeagent/nodeagent/internal/format/unitfile"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/paths"
)

const (
	ext4 = "ext4"
	xfs  = "xfs"

	dropIn = "40-nodeagent-disks.conf"
)

func controlPlaneDisks() []Disk {
	return []Disk{
		{LUN: 0, Label: "etcd_disk", MountPoint: "/var/lib/etcddisk"},
		{LUN: 1, Label: "containerd_disk", MountPoint: paths.ContainerdRoot},
		{LUN: 2, Label: "kubelet_disk", MountPoint: paths.KubeletRoot},
	}
}

// entry is a disk with its place in the config.
type entry struct {
	Disk
	at diag.Report
}

// Render validates the section and adds the disks and their units to out.
func (c Config) Render(in feature.Input, out *desired.State, r diag.Report) {
	if c.ControlPlane && !in.Node.IsControlPlane() {
		r.At("controlPlane").Warnf("this worker waits for a control plane's three disks").
			Hintf("set node.role: control-plane, or list a worker's disks in disks.data")
	}
	entries := c.entries(r)
	before := len(r.Problems().Errors())
	validate(entries)
	local := c.Local.dirs(entries, r.At("local", "use"))
	if len(r.Problems().Errors()) > before {
		return
	}
	// The order of the list must not change a delivered byte.
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Compare(a.LUN, b.LUN) })

	users := []string{desired.Containerd, desired.Kubelet}
	var mounts []string
	for _, d := range entries {
		checkOptions(d)
		disk := desired.Disk{LUN: d.LUN, Label: d.Label, Filesystem: d.Filesystem, MountPoint: d.MountPoint, Options: d.Options, Users: users}
		mounted := slices.Contains(in.Facts.MountPoints, d.MountPoint) && !slices.Contains(in.Facts.LocalDisks.MountPoints, d.MountPoint)
		if in.Facts.MountsFrozen && !mounted {
			d.at.Notef("the disk at LUN %d waits for the next boot: %s is not mounted under running services", d.LUN, d.MountPoint)
			out.DeferredDisks = append(out.DeferredDisks, disk)
			out.DeferredFiles = append(out.DeferredFiles, mountUnit(d.Disk).Path)
			for _, service := range users {
				out.DeferredFiles = append(out.DeferredFiles, desired.UnitDir+"/"+service+".d/"+dropIn)
			}
			continue
		}
		out.Disks = append(out.Disks, disk)
		out.Files = append(out.Files, mountUnit(d.Disk))
		mounts = append(mounts, unitName(d.MountPoint))
	}
	var options []unitfile.Option
	if len(mounts) > 0 {
		options = append(options, unitfile.Option{Section: "Unit", Name: "Requires", Value: strings.Join(mounts, " ")})
	}
	// The local directories have no unit files and are not required, since the OS disk may stand in. systemd makes
	// a unit for each mount that it sees, and this order has it stop the services before it unmounts them.
	out.Local.Dirs = append(out.Local.Dirs, local...)
	for _, dir := range local {
		mounts = append(mounts, unitName(dir.MountPoint))
	}
	if len(mounts) == 0 {
		return
	}
	options = append(options, unitfile.Option{Section: "Unit", Name: "After", Value: strings.Join(mounts, " ")})
	for _, service := range users {
		out.Files = append(out.Files, delivered(service+".d/"+dropIn, options...))
	}
}

// entries returns every disk with its defaults filled in.
func (c Config) entries(r diag.Report) []entry {
	var entries []entry
	add := func(d Disk, at diag.Report) {
		d.Filesystem = cmp.Or(d.Filesystem, ext4)
		if d.MountPoint != "/" {
			d.MountPoint = strings.TrimSuffix(d.MountPoint, "/")
		}
		entries = append(entries, entry{d, at})
	}
	if c.ControlPlane {
		for _, d := range controlPlaneDisks() {
			add(d, r.At("controlPlane"))
		}
	}
	for i, d := range c.Data {
		add(d, r.At("data").Index(i))
	}
	return entries
}

func unitName(mountPoint string) string { return unit.UnitNamePathEscape(mountPoint) + ".mount" }

// mountUnit returns a unit for services to require. nodeagent mounts the disk itself, so the unit is
// either active already, or fails at once for want of the link. Its default dependencies would put it
// before local-fs.target, in a cycle with nodeagent.service.
func mountUnit(d Disk) desired.File {
	options := []unitfile.Option{
		{Section: "Unit", Name: "Description", Value: "Data disk " + d.Label},
		{Section: "Unit", Name: "DefaultDependencies", Value: "no"},
		{Section: "Unit", Name: "After", Value: desired.Nodeagent},
		{Section: "Unit", Name: "Conflicts", Value: "umount.target"},
		{Section: "Unit", Name: "Before", Value: "umount.target"},
		{Section: "Mount", Name: "What", Value: desired.DiskLinkDir + "/" + d.Label},
		{Section: "Mount", Name: "Where", Value: d.MountPoint},
		{Section: "Mount", Name: "Type", Value: d.Filesystem},
	}
	if len(d.Options) > 0 {
		options = append(options, unitfile.Option{Section: "Mount", Name: "Options", Value: strings.Join(d.Options, ",")})
	}
	return delivered(unitName(d.MountPoint), options...)
}

func delivered(name string, options ...unitfile.Option) desired.File {
	file := unitfile.File(name, options...)
	file.Deliver = true
	return file
}
