package agent

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/nodeagent/nodeagent/internal/agent/report"
	"github.com/nodeagent/nodeagent/internal/format/kubeadm"
	"github.com/nodeagent/nodeagent/internal/format/kubeletconf"
	"github.com/nodeagent/nodeagent/internal/format/unitconf"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/fault"
	"github.com/nodeagent/nodeagent/internal/model/paths"
)

// Unit is what a snapshot knows of one systemd unit.
type Unit struct {
	// UnitStatus is zero unless systemd has answered.
	facts.UnitStatus
	// Health is the answer of containerd's or the kubelet's health check.
	Health error
	// Process is nil unless the service runs a program of its own name.
	Process *unitconf.Process
}

// Kubelet is how the kubelet is started, and the config that it ends up with.
type Kubelet struct {
	kubeletconf.Command
	kubeletconf.Config
}

// readUnits covers the units that a node's way into the cluster depends on, and those that the config sets up.
func (n *Snapshot) readUnits(ctx context.Context) {
	names := []string{desired.Nodeagent, desired.Containerd, desired.Kubelet, paths.KubeadmUnit, paths.TeleportUnit, desired.Auditd, kubeadm.CloudInitUnit}
	for _, u := range slices.Concat(n.Resolved.Node.Units, n.Resolved.Teleport.Units) {
		if (u.Running || u.Custom) && n.Compiled() {
			names = append(names, u.Name)
		}
	}
	n.Units = map[string]*Unit{}
	for _, name := range names {
		n.Units[name] = new(Unit)
	}
	n.Kubelet.Command = kubeletconf.ReadCommand(n.Root, n.Observer != nil)
	n.Kubelet.Config = kubeletconf.Load(n.Root, n.Kubelet.Flags)
	if n.Observer == nil {
		return
	}
	// Side by side, whatever hangs costs its deadline only once.
	var wg sync.WaitGroup
	defer wg.Wait()
	for _, name := range []string{desired.Containerd, desired.Kubelet} {
		n.Units[name].Process = unitconf.Running(n.Root, name)
		wg.Go(func() { n.Units[name].Health = n.Observer.Healthy(ctx, name) })
	}
	if n.LiveError != nil && n.LiveError.Code == fault.Systemd {
		n.UnitsError = n.LiveError
		return
	}
	statuses, err := n.Observer.Units(ctx, slices.Sorted(maps.Keys(n.Units))...)
	if err != nil {
		n.UnitsError = n.Describe(err)
	}
	for _, status := range statuses {
		n.Units[status.Name].UnitStatus = status
	}
}

// Describe makes an error fit for a report.
func (n *Snapshot) Describe(err error) *report.Error {
	code := fault.CodeOf(err)
	return &report.Error{Code: code, Message: n.Line(err.Error()), Hint: code.Fix()}
}
