// Package mountinfo reads the kernel's table of mounts.
package mountinfo

import "github.com/nodeagent/nodeagent/internal/host/tree"

const file = "/proc/self/mountinfo"

// Mount is one mounted filesystem.
type Mount struct {
	// Number is the device's, as "major:minor".
	Number string
	Point  string
	Source string
	// Root is the filesystem's directory that shows at Point: "/", except for a bind mount.
	Root string
}

// Read returns the mounts in the kernel's order, in which a later one hides an earlier one at the same point.
func Read(root tree.Root) ([]Mount, error) {
	data, err := root.ReadFile(file)
	if err != nil {
		return nil, err
	}
	return parse(string(data))
}
