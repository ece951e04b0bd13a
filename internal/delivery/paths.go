package delivery

import (
	"path"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/delivery/kubeadmspec"
	"github.com/nodeagent/nodeagent/internal/format/charset"
	"github.com/nodeagent/nodeagent/internal/model/fault"
	"github.com/nodeagent/nodeagent/internal/model/paths"
)

// clusterAPIPaths are what the kubeadm bootstrap provider, and the templates of the Azure provider,
// write themselves. Flatcar rejects a whole Ignition config in which one path appears twice.
var clusterAPIPaths = slices.Concat(kubeadmspec.ProviderFiles, kubeadmspec.ProviderKeys, []string{
	paths.AzureJSON,
	"/etc/kubernetes/pki/etcd/ca.crt",
	"/etc/kubernetes/pki/etcd/ca.key",
	"/etc/ntp.conf",
	"/etc/ssh/sshd_config",
	"/etc/sudoers.d",
})

const maxPathLength = 512 // of a file in a KubeadmConfig

// checkPaths refuses a set of paths that a provisioner could not create.
func checkPaths(all []string) error {
	const hint = "keep secret files under /etc/nodeagent/secrets"
	seen := make(map[string]bool, len(all))
	for _, p := range all {
		if why := undeliverable(p); why != "" {
			return refuse(fault.Usage, hint, "cannot deliver %q: %s", p, why)
		}
		if seen[p] {
			return refuse(fault.Usage, hint, "cannot deliver %q: it would be written twice", p)
		}
		seen[p] = true
	}
	for _, p := range all {
		for dir := path.Dir(p); dir != "/"; dir = path.Dir(dir) {
			if seen[dir] {
				return refuse(fault.Usage, hint, "cannot deliver %q: %s is a file", p, dir)
			}
		}
	}
	return nil
}

// CanDeliver reports whether a file can be put at that path in every format.
func CanDeliver(p string) bool { return undeliverable(p) == "" }

// undeliverable says what is wrong with a path, if anything.
func undeliverable(p string) string {
	switch {
	case !path.IsAbs(p) || path.Clean(p) != p || p == "/":
		return "it is not a clean, absolute path"
	case len(p) > maxPathLength:
		return "it is longer than Cluster API allows"
	// Cluster API pastes paths into YAML unquoted. The backslash is for systemd's escaped unit names.
	case !charset.Only(p, `/._-+@\:`) || strings.HasSuffix(p, ":"):
		return "only letters, digits and /._-+@ are safe in every format"
	case slices.ContainsFunc(clusterAPIPaths, func(theirs string) bool { return paths.Within(p, theirs) || paths.Within(theirs, p) }):
		return "Cluster API writes there"
	case paths.ReadOnly(p), paths.Volatile(p):
		return "that directory is read-only or does not survive a boot"
	}
	return ""
}
