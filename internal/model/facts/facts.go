// Package facts holds what is known about a machine, as plain data. Package gather fills it in.
package facts

// Facts describe one machine. A zero number or an empty string is a fact that is not known.
type Facts struct {
	// Offline is set for validate and render: there is no machine, and only stated facts are known.
	Offline bool `json:"offline,omitempty"`
	// Live is set when the facts are those of the running node, not of a directory given with --root.
	Live bool `json:"live"`

	// CPUs and MemoryBytes are counted as the kubelet counts its capacity.
	CPUs           int   `json:"cpus"`
	MemoryBytes    int64 `json:"memoryBytes"`
	HugePagesBytes int64 `json:"hugePagesBytes,omitempty"`
	// HugePageSize is the default size, and DefaultHugePagesBytes the part of HugePagesBytes in pages of that size.
	HugePageSize          int64 `json:"-"`
	DefaultHugePagesBytes int64 `json:"-"`
	// StorageBytes is the size of the filesystem that holds /var/lib/kubelet.
	StorageBytes int64 `json:"storageBytes,omitempty"`

	Memory     Memory     `json:"-"`
	LocalDisks LocalDisks `json:"localDisks,omitzero"`

	OS string `json:"os,omitempty"`
	// Address is that of the default route's interface.
	Address string `json:"address,omitempty"`

	Kubelet    Program `json:"kubelet"`
	Containerd Program `json:"containerd"`

	// Joined is set once /etc/kubernetes/kubelet.conf exists.
	Joined bool `json:"joined"`
	// MountPoints are the directories that have a filesystem mounted on them.
	MountPoints []string `json:"-"`
	// MountsFrozen is set while running services forbid mounting a disk under them.
	MountsFrozen bool `json:"-"`

	Azure *Azure `json:"azure,omitempty"`

	// Files and Existing answer the features' Needs. Both are sorted by path.
	Files    []File   `json:"-"`
	Existing []string `json:"-"`
}

// Program is an installed program. Its Version is always set: detected, stated or assumed.
type Program struct {
	// Path is empty when the program was not found.
	Path    string  `json:"path,omitempty"`
	Version Version `json:"version"`
	Assumed bool    `json:"assumed,omitempty"`
}

// Azure is what the instance metadata service says.
type Azure struct {
	VMSize   string            `json:"vmSize,omitempty"`
	Location string            `json:"location,omitempty"`
	Zone     string            `json:"zone,omitempty"`
	Priority string            `json:"priority,omitempty"`
	Tags     map[string]string `json:"tags,omitempty"`
}
