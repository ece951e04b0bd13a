package compare

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/nodeagent/nodeagent/internal/format/kubeletapi"
	"github.com/nodeagent/nodeagent/internal/format/kubeletflags"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/spec"
)

// Need is what it takes for a change to reach a pool.
type Need string

// Each of these takes more than the one before.
const (
	Nothing  Need = "nothing"
	InPlace  Need = "in-place"
	Reboot   Need = "reboot"
	NewNodes Need = "new-nodes"
)

// Reason says why a change in place is not enough.
type Reason struct {
	Needs Need   `json:"needs"`
	Why   string `json:"why"`
}

// Most returns the need that takes most.
func Most(needs ...Need) Need {
	order := []Need{Nothing, InPlace, Reboot, NewNodes}
	return slices.MaxFunc(append(needs, Nothing), func(a, b Need) int { return slices.Index(order, a) - slices.Index(order, b) })
}

// Reasons lists the parts of a change that a running node cannot take.
func Reasons(old, next Side) []Reason {
	reasons := []Reason{}
	add := func(applies bool, needs Need, why string) {
		if applies {
			reasons = append(reasons, Reason{needs, why})
		}
	}
	a, b := old.Config, next.Config
	moved := func(from, to string) bool { return from != "" && from != to }
	add(moved(a.Cluster.Name, b.Cluster.Name) || moved(a.Node.Pool, b.Node.Pool) || a.Node.IsControlPlane() != b.Node.IsControlPlane(), NewNodes,
		"cluster.name, node.pool or node.role is another, and a node stays what it has joined as")
	add(!maps.Equal(taints(a.Node), taints(b.Node)), NewNodes, "taints count only when a node registers")
	add(!b.Report.Node && !maps.Equal(old.Compiled.Kubelet.Labels, next.Compiled.Kubelet.Labels), NewNodes,
		"labels count only when a node registers, unless report.node is set")

	oldDisks, nextDisks := old.disks(), next.disks()
	formatted := func(d desired.Disk) bool {
		return slices.ContainsFunc(oldDisks, func(o desired.Disk) bool { return o.LUN == d.LUN && o.Label == d.Label && o.Filesystem == d.Filesystem })
	}
	needsDisk := slices.ContainsFunc(nextDisks, func(d desired.Disk) bool { return !formatted(d) })
	add(needsDisk, NewNodes, "a data disk is new, or gets another filesystem or label")
	add(!needsDisk && !reflect.DeepEqual(oldDisks, nextDisks), Reboot, "data disks are mounted only at boot")
	add(!slices.Equal(old.Compiled.Node.Local.Dirs, next.Compiled.Node.Local.Dirs), Reboot, "local disks are mounted only at boot")
	add(old.pinning() != next.pinning(), Reboot, "a static CPU or memory manager takes other settings only while no container exists")
	return reasons
}

func taints(n spec.Node) map[string]bool {
	set := map[string]bool{}
	for _, t := range n.Taints {
		set[t.String()] = true
	}
	return set
}

func (s Side) disks() []desired.Disk {
	disks := slices.Concat(s.Compiled.Node.Disks, s.Compiled.Node.DeferredDisks)
	return slices.SortedFunc(slices.Values(disks), func(a, b desired.Disk) int { return cmp.Compare(a.LUN, b.LUN) })
}

// pinning returns the settings from which the static managers' checkpoints follow.
func (s Side) pinning() (settings string) {
	var kubelet kubeletapi.Object
	if f := s.files()[kubeletflags.ConfigFile]; f == nil || json.Unmarshal(f.Content, &kubelet) != nil {
		return ""
	}
	if k := s.Compiled.Kubelet; kubelet.Text("cpuManagerPolicy") == "static" {
		settings += fmt.Sprintf("%s %s %s %s;", kubelet["reservedSystemCPUs"], kubelet["cpuManagerPolicyOptions"], k.KubeReserved.CPU, k.SystemReserved.CPU)
	}
	if kubelet.Text("memoryManagerPolicy") == "Static" {
		settings += fmt.Sprintf("%s %v", kubelet["reservedMemory"], s.Config.Memory.HugePages)
	}
	return settings
}
