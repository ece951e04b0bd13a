//go:build linux

package lab

import (
	"os"
	"path/filepath"
	"testing"
)

const (
	// PrivateEndpoint is the API server's address under Options.ControlPlane. Nothing in the lab resolves its name.
	PrivateEndpoint = "apiserver.shop.private.test:6443"
)

// addControlPlaneImages makes the images of kubeadm's static pods from the real programs.
func (l *Lab) addControlPlaneImages() {
	exported := filepath.Join(l.image, "control-plane")
	entries, err := os.ReadDir(filepath.Join(exported, "lib"))
	must(l.t, err)
	libraries := []File{program(l.t, filepath.Join(exported, "ld-linux-x86-64.so.2"), "/lib64")}
	for _, entry := range entries {
		libraries = append(libraries, program(l.t, filepath.Join(exported, "lib", entry.Name()), "/lib"))
	}
	kubernetes := filepath.Join(CacheDir(), "kubernetes-"+l.options.Kubernetes, "bin")
	for _, path := range []string{
		filepath.Join(exported, "etcd"),
		filepath.Join(kubernetes, "kube-apiserver"),
		filepath.Join(kubernetes, "kube-controller-manager"),
		filepath.Join(kubernetes, "kube-scheduler"),
	} {
		l.Registry.AddImage(filepath.Base(path), append([]File{program(l.t, path, "/usr/bin")}, libraries...)...)
	}
}

// program returns an executable of the host as a file in dir.
func program(t testing.TB, path, dir string) File {
	content, err := os.ReadFile(path)
	must(t, err)
	return File{filepath.Join(dir, filepath.Base(path)), string(content), 0o755}
}
