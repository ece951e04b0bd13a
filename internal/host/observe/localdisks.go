package observe

import (
	"github.com/nodeagent/nodeagent/internal/host/localdisk"
	"github.com/nodeagent/nodeagent/internal/host/mountinfo"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

// LocalDisks reads sysfs and the mount table, and never a disk.
func (o *Observer) LocalDisks() (facts.LocalDisks, error) {
	var found facts.LocalDisks
	mounts, err := mountinfo.Read(o.root)
	if err == nil {
		found, err = localdisk.Read(o.root, mounts)
	}
	if err != nil {
		return found, fault.New(fault.FactsUnknown, "cannot list the local disks: %w", err)
	}
	return found, nil
}
