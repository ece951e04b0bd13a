package disks

import (
	"slices"

	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/paths"
)

// localDirs lists what can go on the local disks, with the modes that containerd and the kubelet would give it.
// Nothing else of /var/lib/kubelet can: without its certificate and kubeadm's files a node cannot rejoin.
func localDirs() []desired.LocalDir {
	return []desired.LocalDir{
		{Name: "containerd", MountPoint: paths.ContainerdRoot, Mode: 0o711, Copy: true},
		{Name: "pods", MountPoint: paths.KubeletPods, Mode: 0o750},
		{Name: "logs", MountPoint: paths.PodLogs, Mode: 0o750},
	}
}

// dirs validates the list and returns its directories, in an order that does not depend on the list's.
func (l Local) dirs(disks []entry, r diag.Report) []desired.LocalDir {
	known := localDirs()
	var names []string
	for _, dir := range known {
		names = append(names, dir.Name)
	}
	for i, name := range l.Use {
		switch at := slices.Index(names, name); {
		case name == "kubelet":
			r.Index(i).Errorf("local disks come back blank, and a node that loses %s cannot rejoin", paths.KubeletRoot).
				Hintf("use pods, which holds the emptyDirs")
		case at < 0:
			r.Index(i).Errorf("%q is not one of containerd, pods and logs", name).Suggest(name, names)
		case slices.Index(l.Use, name) < i:
			r.Index(i).Errorf("%s is listed twice", name).Hintf("remove one of them")
		default:
			checkBeside(known[at], disks, r.Index(i))
		}
	}
	if slices.Contains(l.Use, "pods") && !slices.Contains(l.Use, "containerd") {
		r.Warnf("the kubelet watches the local disks only if containerd is on them, so no pod is evicted when they fill up").
			Hintf("add containerd, or give every emptyDir a sizeLimit")
	}
	return slices.DeleteFunc(known, func(dir desired.LocalDir) bool { return !slices.Contains(l.Use, dir.Name) })
}

func checkBeside(dir desired.LocalDir, disks []entry, r diag.Report) {
	for _, d := range disks {
		if len(d.MountPoint) > 1 && paths.Overlap(dir.MountPoint, d.MountPoint) {
			r.Errorf("%s overlaps %q, where the disk at LUN %d is mounted", dir.MountPoint, d.MountPoint, d.LUN).
				Hintf("take %s out of this list, or that disk out of disks.data or disks.controlPlane", dir.Name)
		}
	}
}
