// Package node holds what the other packages of pkg/ take and return. Each of those turns its Config into the
// files of a Kubernetes node with a method Files, which does no I/O.
package node

import (
	"io/fs"

	"github.com/nodeagent/nodeagent/internal/model/spec"
)

// Machine describes the node that files are for.
type Machine struct {
	// CPUs and MemoryBytes, which is MemTotal, decide the kubelet's reservations. No other package needs them.
	CPUs        int
	MemoryBytes int64
	// The versions are written like 1.34 or v1.34.3. Left empty, they are kubelet 1.30 and containerd 1.7.
	KubeletVersion, ContainerdVersion string
}

// File is one file, by its absolute path on the node. One that holds a secret has the mode 0600.
type File struct {
	Path    string
	Mode    fs.FileMode
	Content []byte
}

// Secret is a password, token, key or certificate in a Config. It prints as <redacted>.
type Secret = spec.Secret

// NewSecret returns a Secret with that value.
func NewSecret(value string) Secret { return spec.NewSecret(value) }
