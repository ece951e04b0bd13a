package facts

import (
	"path"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/model/paths"
)

// Needs is what a feature wants to know of other people's files. Features do no I/O, so they ask.
type Needs struct {
	// Read lists paths whose content is wanted. The last element may be a pattern such as *.conf,
	// or **.conf for every such file at any depth, hidden ones included.
	Read []string
	// Exist lists paths of which only the existence matters.
	Exist []string
}

// File is the content of a file that a feature asked for.
type File struct {
	Path    string
	Content []byte
}

// File returns the content of a file named in Needs.Read.
func (f Facts) File(name string) (content []byte, ok bool) {
	i, ok := slices.BinarySearchFunc(f.Files, name, func(f File, name string) int { return strings.Compare(f.Path, name) })
	if !ok {
		return nil, false
	}
	return f.Files[i].Content, true
}

// Glob returns the files that match a pattern named in Needs.Read.
func (f Facts) Glob(pattern string) []File {
	var files []File
	for _, file := range f.Files {
		if ok, _ := path.Match(pattern, file.Path); ok {
			files = append(files, file)
		}
	}
	return files
}

// Exists reports whether a path named in Needs.Exist exists.
func (f Facts) Exists(name string) bool {
	_, ok := slices.BinarySearch(f.Existing, name)
	return ok
}

// With returns the facts of the machine once these files are written.
func (f Facts) With(files ...File) Facts {
	if len(files) == 0 {
		return f
	}
	f.Files = slices.Concat(files, f.Files)
	slices.SortStableFunc(f.Files, func(a, b File) int { return strings.Compare(a.Path, b.Path) })
	f.Files = slices.CompactFunc(f.Files, func(a, b File) bool { return a.Path == b.Path })
	f.Existing = slices.Clone(f.Existing)
	for _, file := range files {
		f.Existing = append(f.Existing, file.Path)
	}
	slices.Sort(f.Existing)
	return f
}

// Files that kubeadm and Cluster API write.
const (
	KubeletKubeconfig = "/etc/kubernetes/kubelet.conf"
	KubeadmFlags      = "/var/lib/kubelet/kubeadm-flags.env"
	BootstrapSentinel = "/run/cluster-api/bootstrap-success.complete"
)

// Files of the kernel and of Flatcar.
const (
	// SELinuxPolicy exists once the kernel has loaded a policy.
	SELinuxPolicy = "/sys/fs/selinux/class/process"
	// ImageGroups is Flatcar's read-only group file. A user has the groups of this file and of /etc/group.
	ImageGroups = "/usr/share/baselayout/group"
)

// KubeadmConfigs lists where Cluster API puts kubeadm's config, under Ignition and under cloud-init.
// These files hold the join token.
func KubeadmConfigs() []string {
	return []string{paths.KubeadmConfig, "/run/kubeadm/kubeadm-join-config.yaml", "/run/kubeadm/kubeadm.yaml"}
}
