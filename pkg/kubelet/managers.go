package kubelet

import (
	"cmp"
	"encoding/json"
	"strconv"

	"github.com/nodeagent/nodeagent/internal/format/kubeletapi"
	"github.com/nodeagent/nodeagent/internal/format/kubeletconf"
	"github.com/nodeagent/nodeagent/internal/format/quantity"
)

const reservedMemoryField = "reservedMemory"

// pinnedCPUs returns the size of reservedSystemCPUs.
func (r *renderer) pinnedCPUs() int {
	const field = "reservedSystemCPUs"
	count, highest, _ := kubeletapi.CountCPUs(r.passed.Text(field)) // passThrough has checked it
	if cpus := r.in.Facts.CPUs; count > 0 && cpus > 0 && (highest >= cpus || count == cpus) {
		r.refuseOrOmit(r.report.At("config", field), "%s does not fit a machine whose CPUs are 0 to %d", r.passed.Text(field), cpus-1).
			Hintf("name only CPUs that exist, and leave at least one for pods")
		delete(r.passed, field)
		return 0
	}
	return count
}

// policy returns a manager's policy: ours, or else that of kubeadm's config.
func (r *renderer) policy(field string) string {
	return cmp.Or(r.passed.Text(field), r.base.Text(field))
}

func (r *renderer) checkStaticCPUs(cpu *budget) {
	if r.passed.Text("cpuManagerPolicy") == "static" && cpu.capacity > 0 && cpu.left() == cpu.capacity {
		r.report.At("config", "cpuManagerPolicy").Errorf("the policy static needs some CPU to be reserved").Hintf("raise kubelet.kubeReserved.cpu above 0")
	}
}

// reserveStaticMemory makes reservedMemory add up to all that is reserved, as the policy Static demands. That sum
// differs from one machine to the next, so unless the config has a list, it goes on the first NUMA node.
func (r *renderer) reserveStaticMemory(memory *budget) {
	if r.policy("memoryManagerPolicy") != "Static" || memory.capacity == 0 {
		return
	}
	want := memory.capacity - memory.left() - memory.hugePages
	if want == 0 {
		r.refuseOrOmit(r.report.At("config", "memoryManagerPolicy"), "the policy Static needs some memory to be reserved").
			Hintf("raise kubelet.kubeReserved.memory above 0")
		delete(r.passed, "memoryManagerPolicy")
		return
	}
	r.warnOfMemoryCheckpoint(want, memory.hugePages)
	given := r.passed.Objects(reservedMemoryField)
	switch {
	case len(given) > 0 && r.checkReservedMemory(given, want):
	case r.passed[reservedMemoryField] == nil && sumOfMemory(r.base.Objects(reservedMemoryField)) == want:
	default:
		r.passed[reservedMemoryField] = json.RawMessage(`[{"numaNode": 0, "limits": {"memory": "` + memory.format(want) + `"}}]`)
	}
}

// warnOfMemoryCheckpoint finds a change that the running node's checkpoint contradicts. After a boot the start hook
// removes it.
func (r *renderer) warnOfMemoryCheckpoint(reserved, hugePages int64) {
	f := r.in.Facts
	content, _ := f.File(kubeletconf.MemoryCheckpoint)
	state := kubeletconf.ParseCheckpoint(content)
	if f.MountsFrozen && state.Static() && (state.ReservedMemory() != reserved || hugePages != f.HugePagesBytes) {
		r.report.At("config", "memoryManagerPolicy").
			Warnf("the reserved memory or the huge pages would differ from %s, and the kubelet does not restart with that", kubeletconf.MemoryCheckpoint).
			Hintf("instead of apply, put the config in place, drain the node and reboot it")
	}
}

// checkReservedMemory reports whether the config's own list suits this machine.
func (r *renderer) checkReservedMemory(list []kubeletapi.Object, want int64) bool {
	const follow = ", or remove reservedMemory to have it follow the machine"
	at := r.report.At("config", reservedMemoryField)
	for i, entry := range list {
		if f := r.in.Facts; f.Live && entry.Int("numaNode") > 0 && !f.Exists(numaNodeDir(entry)) {
			r.refuseOrOmit(at.Index(i), "this machine has no NUMA node %d", entry.Int("numaNode")).Hintf("name only nodes that exist" + follow)
			return false
		}
		// The same sum is demanded for each size of huge page, which only kubeadm's config can reserve.
		for _, name := range entry.Keys("limits") {
			if name != "memory" && r.base.Get("kubeReserved."+name) == nil && r.base.Get("systemReserved."+name) == nil {
				r.refuseOrOmit(at.Index(i), "the kubelet reserves no %s, so the policy Static takes none here", name).Hintf("list only memory" + follow)
				return false
			}
		}
	}
	listed := sumOfMemory(list)
	if listed != want {
		r.refuseOrOmit(at, "the memory listed here is %s, but the policy Static needs exactly the %s that is reserved",
			quantity.FormatBytes(listed), quantity.FormatBytes(want)).
			Hintf("make it equal kubeReserved, systemReserved and the hard threshold together" + follow)
	}
	return listed == want
}

func sumOfMemory(list []kubeletapi.Object) (sum int64) {
	for _, entry := range list {
		bytes, _ := quantity.Count(entry.Scalar("limits.memory")) // a missing limit adds nothing
		sum += min(bytes, maxAmount-sum)
	}
	return sum
}

func numaNodeDir(entry kubeletapi.Object) string {
	return "/sys/devices/system/node/node" + strconv.FormatInt(entry.Int("numaNode"), 10)
}
