package hosttest

import (
	"context"

	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/facts"
)

// LocalDisks are a node's local NVMe disks.
type LocalDisks struct {
	facts.LocalDisks
	// Formatted outlasts a reboot. Clear it to have the disks come back blank.
	Formatted bool
	// Failure is the error of every attempt to mount them.
	Failure error
}

// LocalDisks implements facts.Observer.
func (n *Node) LocalDisks() (facts.LocalDisks, error) { return n.Local.LocalDisks, nil }

// MountLocalDisks implements engine.Actuator.
func (n *Node) MountLocalDisks(_ context.Context, dirs []desired.LocalDir) (facts.MountedLocalDisks, error) {
	missing := n.Local.Unmounted(dirs)
	if len(missing) == 0 {
		return facts.MountedLocalDisks{}, nil
	}
	if err := n.call("mount", "local disks"); err != nil {
		return facts.MountedLocalDisks{}, err
	}
	if n.Local.Failure != nil {
		return facts.MountedLocalDisks{}, n.Local.Failure
	}
	result := facts.MountedLocalDisks{Device: n.Local.Devices[0], Formatted: !n.Local.Formatted, Mounted: missing}
	if len(n.Local.Devices) > 1 {
		result.Device = "/dev/md127"
	}
	n.Local.Formatted = true
	n.Local.MountPoints = append(n.Local.MountPoints, missing...)
	for _, dir := range missing {
		n.Mounts[dir] = true
	}
	return result, nil
}
