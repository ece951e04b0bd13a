// Package hosttest has the one stand-in for a running node, whose files are those of a directory.
package hosttest

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/nodeagent/nodeagent/internal/host/live"
	"github.com/nodeagent/nodeagent/internal/host/tree"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/fault"
	"github.com/nodeagent/nodeagent/internal/model/paths"
	"github.com/nodeagent/nodeagent/internal/model/wait"
)

// Poison in a service's config makes the service exit when it reads it.
const Poison = "poison"

// configs maps each service to the file that it reads when it starts.
var configs = map[string]string{
	desired.Containerd: paths.ContainerdConfig,
	desired.Kubelet:    "/etc/kubernetes/kubelet.conf.d/50-nodeagent.conf",
}

// Node implements engine.Actuator.
type Node struct {
	Dir string
	// Sysctls holds the values that differ from "0". Keys that start with "missing." do not exist.
	Sysctls map[string]string
	Modules map[string]bool
	// Running maps each running unit to the config that it read.
	Running map[string]string
	// Queued units have a start job, as at boot.
	Queued map[string]bool
	// States overrides a unit's state, as "ACTIVE/SUB".
	States map[string]string
	// Unhealthy units run, but fail their health check.
	Unhealthy []string
	// Journal overrides a unit's log lines.
	Journal map[string][]string
	// Audit holds the rules in the kernel.
	Audit []string
	// AuditOff is the state after auditctl -e 0.
	AuditOff bool
	// SystemdHangs fails every question about units.
	SystemdHangs bool
	// Attached holds the LUNs that have a disk, and Mounts the mount points in use.
	Attached map[int]bool
	Mounts   map[string]bool
	// Local is the state of the local disks.
	Local LocalDisks
	// FillTime is how long a disk takes to be formatted and filled.
	FillTime time.Duration
	// Calls lists every change asked for.
	Calls []string
	// Intercept may fail a call before it takes effect.
	Intercept func(op, name string) error
}

// New returns a node on which the units named run.
func New(dir string, running ...string) *Node {
	n := &Node{Dir: dir, Modules: map[string]bool{}, Attached: map[int]bool{}, States: map[string]string{}, Journal: map[string][]string{}}
	n.Reboot()
	n.Queued = map[string]bool{}
	for _, unit := range running {
		n.start(unit)
	}
	return n
}

// Reboot returns to the moment before nodeagent.service runs.
func (n *Node) Reboot() {
	n.Sysctls = map[string]string{}
	n.Running = map[string]string{}
	n.Mounts = map[string]bool{}
	n.Calls = nil
	n.Local.MountPoints = nil
	n.Queued = map[string]bool{desired.Containerd: true, desired.Kubelet: true}
	_ = os.RemoveAll(n.Dir + "/run") // a leftover would fail the test that cares
}

// FinishBoot runs the queued jobs.
func (n *Node) FinishBoot() {
	for unit := range n.Queued {
		n.start(unit)
	}
	clear(n.Queued)
}

func (n *Node) start(unit string) {
	n.Running[unit] = ""
	if name, ok := configs[unit]; ok {
		content, _ := os.ReadFile(n.Dir + name) // a service runs without its file too
		n.Running[unit] = string(content)
	}
}

// String describes the live state.
func (n *Node) String() string {
	sysctls := maps.Clone(n.Sysctls)
	maps.DeleteFunc(sysctls, func(_, value string) bool { return value == "0" })
	return fmt.Sprintf("sysctls %v\nrunning %q", sysctls, n.Running)
}

func (n *Node) call(op, name string) error {
	if n.Intercept != nil {
		if err := n.Intercept(op, name); err != nil {
			return err
		}
	}
	n.Calls = append(n.Calls, strings.TrimSpace(op+" "+name))
	return nil
}

// Sysctl implements facts.Observer.
func (n *Node) Sysctl(key string) (string, error) {
	if strings.HasPrefix(key, "missing.") {
		return "", fs.ErrNotExist
	}
	if value, ok := n.Sysctls[key]; ok {
		return value, nil
	}
	return "0", nil
}

// ModuleLoaded implements facts.Observer.
func (n *Node) ModuleLoaded(name string) bool { return n.Modules[name] }

// Units implements facts.Observer.
func (n *Node) Units(_ context.Context, names ...string) ([]facts.UnitStatus, error) {
	if n.SystemdHangs {
		return nil, fault.New(fault.Systemd, "systemd does not answer")
	}
	var list []facts.UnitStatus
	for _, name := range names {
		list = append(list, n.status(name))
	}
	return list, nil
}

func (n *Node) status(name string) facts.UnitStatus {
	u := facts.UnitStatus{Name: name, Load: "loaded"}
	state := n.States[name]
	switch config, running := n.Running[name]; {
	case state != "":
	case strings.Contains(config, Poison):
		state = "activating/auto-restart"
	case running:
		state = "active/running"
	case n.Queued[name]:
		state = "inactive/dead"
	default:
		state = "inactive/dead"
		u.Load = "not-found"
	}
	u.Active, u.Sub, _ = strings.Cut(state, "/")
	if n.Queued[name] {
		u.Job = "start"
	}
	return u
}

// Mounted implements facts.Observer.
func (n *Node) Mounted(dir string) (bool, error) { return n.Mounts[dir], nil }

// Healthy implements facts.Observer.
func (n *Node) Healthy(_ context.Context, unit string) error {
	if n.status(unit).Active != "active" || slices.Contains(n.Unhealthy, unit) {
		return fault.New(fault.Unhealthy, "connection refused")
	}
	return nil
}

// Logs of a poisoned service quote its whole config, as a careless program would.
func (n *Node) Logs(_ context.Context, unit string, _ int) []string {
	if lines, ok := n.Journal[unit]; ok || !strings.Contains(n.Running[unit], Poison) {
		return lines
	}
	return slices.Concat([]string{unit + " cannot use its config:"}, strings.Split(n.Running[unit], "\n"))
}

// AuditRules implements facts.Observer.
func (n *Node) AuditRules(context.Context) ([]string, error) { return n.Audit, nil }

// AuditEnabled implements facts.Observer.
func (n *Node) AuditEnabled(context.Context) (bool, error) { return !n.AuditOff, nil }

// SetSysctl implements engine.Actuator.
func (n *Node) SetSysctl(key, value string) error {
	err := n.call("sysctl", key)
	if err == nil {
		n.Sysctls[key] = value
	}
	return err
}

// LoadModules implements engine.Actuator.
func (n *Node) LoadModules(_ context.Context, names ...string) error {
	for _, name := range names {
		if err := n.call("modprobe", name); err != nil {
			return err
		}
		n.Modules[name] = true
	}
	return nil
}

// Perform implements engine.Actuator.
func (n *Node) Perform(_ context.Context, action desired.Action) ([]error, error) {
	err := n.call(string(action), "")
	if err == nil && action == desired.UpdateTrust {
		err = live.UpdateTrust(tree.New(n.Dir))
	}
	return nil, err
}

// ExtendStartTimeout implements engine.Actuator.
func (n *Node) ExtendStartTimeout(_ context.Context, unit string, timeout time.Duration) error {
	if n.Intercept == nil {
		return nil
	}
	// It is not among the Calls, which belong to another goroutine.
	return n.Intercept("extend", unit+" "+timeout.String())
}

// Control implements engine.Actuator. A job that is not waited for shows as "queue".
func (n *Node) Control(_ context.Context, action desired.Action, unit string, block bool) error {
	op := string(action)
	if !block {
		op = "queue " + op
	}
	if err := n.call(op, unit); err != nil {
		return err
	}
	switch action {
	case desired.Stop:
		delete(n.Running, unit)
	case desired.Start, desired.Restart:
		n.start(unit)
	}
	return nil
}

// MountDisks implements engine.Actuator.
func (n *Node) MountDisks(ctx context.Context, disks []desired.Disk) ([]facts.MountedDisk, error) {
	var results []facts.MountedDisk
	for _, d := range disks {
		if !n.Attached[d.LUN] {
			return nil, fault.New(fault.DiskMissing, "no disk at LUN %d", d.LUN)
		}
		if !n.Mounts[d.MountPoint] {
			if err := n.fill(ctx); err != nil {
				return nil, err
			}
			n.Mounts[d.MountPoint] = true
			n.Calls = append(n.Calls, "mount "+d.MountPoint)
			results = append(results, facts.MountedDisk{Disk: d, Device: "/dev/sdc", Formatted: true, Mounted: true})
		}
	}
	return results, nil
}

func (n *Node) fill(ctx context.Context) error {
	if n.FillTime == 0 {
		return nil
	}
	wait.For(ctx, n.FillTime)
	return fault.FromContext(ctx, "filling a disk")
}
