package files

import (
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/nodeagent/nodeagent/internal/format/castore"
	"github.com/nodeagent/nodeagent/internal/format/unitconf"
	"github.com/nodeagent/nodeagent/internal/format/unitfile"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/paths"
)

// maxElement leaves room, within the kernel's 255 bytes, for the name under which a file is staged.
const maxElement = 230

// claims are the paths that others write, each with all that lies below it.
var claims = []struct {
	owner, hint string
	patterns    []string
}{
	{"nodeagent's", "use the containerd section", []string{paths.ContainerdConfig, paths.ContainerdHosts}},
	{"nodeagent's", "use the teleport section", []string{paths.TeleportConfig, paths.TeleportToken, paths.TeleportCADir}},
	{"the system's bundle", "use the trust section", []string{castore.Bundle}},
	{"edited line by line, by nodeagent and the system", "accounts belong in the KubeadmConfig's users, and names in DNS", []string{
		desired.HostsFile, "/etc/passwd", "/etc/shadow", "/etc/group", "/etc/gshadow",
	}},
	{"Cluster API's", "set it in the KubeadmConfig", []string{
		"/etc/kubeadm.sh", paths.KubeadmConfig, paths.AzureJSON,
		"/etc/kubernetes/pki/ca.*", "/etc/kubernetes/pki/front-proxy-*", "/etc/kubernetes/pki/sa.*", "/etc/kubernetes/pki/etcd",
	}},
	{"kubeadm's", "set it in the KubeadmConfig", []string{
		"/etc/kubernetes/pki/apiserver*", "/etc/kubernetes/*admin.conf", "/etc/kubernetes/*kubelet.conf",
		"/etc/kubernetes/controller-manager.conf", "/etc/kubernetes/scheduler.conf", "/etc/kubernetes/manifests/etcd.yaml",
		"/etc/kubernetes/manifests/kube-apiserver.yaml", "/etc/kubernetes/manifests/kube-controller-manager.yaml",
		"/etc/kubernetes/manifests/kube-scheduler.yaml",
	}},
	{"kubeadm's", "use the kubelet section", []string{
		paths.KubeletConfig, paths.KubeletRoot + "/instance-config.yaml", facts.KubeadmFlags,
	}},
	{"the kubelet's", elsewhere, []string{paths.KubeletRoot + "/pki", paths.KubeletPods}},
	{"containerd's", elsewhere, []string{paths.ContainerdRoot}},
}

const elsewhere = "choose another path under /etc, /opt or /var"

func (c Config) checkPath(name string, others []desired.File, r diag.Report) bool {
	why, hint := reserved(name)
	if why == "" {
		why, hint = c.conflict(name, others)
	}
	if why != "" {
		r.Errorf("%q %s", name, why).Hintf("%s", hint)
	}
	return why == ""
}

// reserved says why no config can have a file at this path, or returns "".
func reserved(name string) (why, hint string) {
	elements := strings.Split(name, "/")
	switch unit := unitconf.UnitOf(name); {
	case !path.IsAbs(name) || path.Clean(name) != name || name == "/" || strings.ContainsFunc(name, unicode.IsControl):
		return "is not a file's clean, absolute path", "write it like /etc/motd.d/50-shop.conf"
	case slices.ContainsFunc(elements, func(e string) bool { return len(e) > maxElement }):
		return "has a name that is too long", "shorten it"
	case paths.ReadOnly(name):
		return "is in the read-only image", "programs go under /opt/bin, and settings under /etc"
	case paths.Volatile(name):
		return "does not survive a boot", elsewhere
	case paths.Within(path.Dir(name), desired.UnitDir) && unitfile.HasType(unit):
		return "belongs to a unit", "use the units section"
	case strings.Contains(name, "nodeagent"):
		return "is nodeagent's, like every path with that word in it", elsewhere
	}
	for _, claim := range claims {
		for _, pattern := range claim.patterns {
			depth := min(len(elements), strings.Count(pattern, "/")+1)
			if ok, _ := path.Match(pattern, strings.Join(elements[:depth], "/")); ok {
				return "is " + claim.owner, claim.hint
			}
			if paths.Within(pattern, name) {
				return "is a directory", "name a file in it"
			}
		}
	}
	return "", ""
}

// conflict says why this config cannot have a file at this path, or returns "".
func (c Config) conflict(name string, others []desired.File) (why, hint string) {
	for dir := path.Dir(name); dir != "/"; dir = path.Dir(dir) {
		if _, isFile := c[dir]; isFile {
			return "lies below the file " + dir, "remove one of the two"
		}
	}
	for _, other := range others {
		switch {
		case other.Path == name:
			return "is nodeagent's: another section of this config writes it", "make the setting in that section"
		case paths.Overlap(name, other.Path):
			return "is in the way of " + other.Path + ", which nodeagent writes", elsewhere
		}
	}
	return "", ""
}
