package kubelet

import (
	"cmp"
	"fmt"
	"math"
	"strconv"

	"github.com/nodeagent/nodeagent/internal/format/kubeletplan"
	"github.com/nodeagent/nodeagent/internal/format/quantity"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/pkg/kubereserved"
)

const (
	defaultMaxPods = 110
	mib            = 1 << 20
	// littleMemory is about what a node's DaemonSets and one ordinary pod request.
	littleMemory = 1536 * mib
	// fewPods is as many as a control plane has by itself.
	fewPods = 4
	// mostPIDs is the highest kernel.pid_max, and systemd's default.
	mostPIDs = 1 << 22
)

// reserve works out the reservations and what they leave, and refuses those that leave nothing.
func (r *renderer) reserve(e eviction) {
	kube, system := r.cfg.KubeReserved, r.cfg.SystemReserved
	f := r.in.Facts
	pods := r.maxPods()
	policy := readPolicy(kube, r.report.At("kubeReserved"))
	r.summary.Formula = string(policy.Formula)

	cpu := &budget{
		key: "cpu", resource: "cpu", capacity: int64(f.CPUs) * 1000, format: quantity.FormatMillis,
		compute: func(p kubereserved.Policy) (amount, []kubereserved.Step, error) {
			result, err := p.CPU(f.CPUs)
			return amount{fmt.Sprintf("%dm", result.Value), result.Value}, result.Steps, err
		},
	}
	memory := &budget{
		key: "memory", resource: "memory", capacity: f.MemoryBytes, format: quantity.FormatBytes,
		signal: memoryAvailable, eviction: e, hugePages: r.hugePages(),
		compute: func(p kubereserved.Policy) (amount, []kubereserved.Step, error) {
			result, err := p.Memory(f.MemoryBytes, pods)
			return amount{fmt.Sprintf("%dMi", result.Value/mib), result.Value}, result.Steps, err
		},
	}
	storage := &budget{
		key: "ephemeralStorage", resource: "ephemeral-storage", capacity: f.StorageBytes, format: quantity.FormatBytes,
		signal: nodeFSAvailable, eviction: e,
	}
	pid := &budget{key: "pid", resource: "pid"}
	r.readReserved(cpu, readCPU, kube.CPU, system.CPU)
	r.readReserved(memory, readBytes, kube.Memory, system.Memory)
	r.readReserved(storage, readBytes, kube.EphemeralStorage, system.EphemeralStorage)
	r.reserveSwapFile(storage)
	r.readReserved(pid, readCount, kube.PID, system.PID)
	if !f.Offline && (f.CPUs <= 0 || f.MemoryBytes <= 0) {
		r.report.At("kubeReserved").Errorf("the machine's size is not known").Hintf("state it with --cpus and --memory")
	}
	if r.passed.Is("localStorageCapacityIsolation", false) {
		storage.capacity = 0 // the Node then reports none
	}

	r.fill(memory, policy, policy.MemoryBrackets != nil)
	if pinned := r.pinnedCPUs(); pinned > 0 {
		// The kubelet puts the number of these CPUs in the place of both reservations.
		cpu.kube.ours = amount{"0", 0}
		cpu.system.ours = amount{strconv.Itoa(pinned), int64(pinned) * 1000}
	} else {
		r.fill(cpu, policy, policy.CPUBrackets != nil)
	}
	for _, b := range []*budget{cpu, memory, storage} {
		r.checkFit(b, policy)
	}
	r.checkStaticCPUs(cpu)
	r.reserveStaticMemory(memory)
	r.checkPIDs(pid)
	r.writeReserved(cpu, memory, storage, pid)

	each := func(text func(*budget) string) kubeletplan.Resources {
		return kubeletplan.Resources{CPU: text(cpu), Memory: text(memory), EphemeralStorage: text(storage), PID: text(pid)}
	}
	s := &r.summary
	s.KubeReserved = each(func(b *budget) string { return b.kube.inForce().text })
	s.SystemReserved = each(func(b *budget) string { return b.system.inForce().text })
	s.Capacity = each(func(b *budget) string { return b.show(b.capacity) })
	s.EvictionHard = each(func(b *budget) string { return b.show(b.hard()) })
	s.Allocatable = each(func(b *budget) string { return b.show(b.left()) })
	s.Capacity.Pods = r.podCapacity(pods)
	s.Allocatable.Pods = s.Capacity.Pods
	s.CPUSteps, s.MemorySteps = cpu.steps, memory.steps
	s.HugePages = memory.show(memory.hugePages)
	s.Capacity.HugePages = r.hugePagesBySize()
	s.Allocatable.HugePages = s.Capacity.HugePages
}

// readReserved fills in what the config and kubeadm reserve of one resource.
func (r *renderer) readReserved(b *budget, read func(string, diag.Report) amount, kube, system string) {
	get := func(field, text string) reservation {
		res := reservation{kubeadm: read(r.base.Scalar(field+"."+b.resource), diag.NewReport())}
		if text != "" {
			res.ours = read(text, r.report.At(field, b.key))
		}
		return res
	}
	b.kube, b.system = get("kubeReserved", kube), get("systemReserved", system)
}

// writeReserved puts our reservations in the drop-in, and warns if any of kubeadm's stay in force.
func (r *renderer) writeReserved(budgets ...*budget) {
	inherits := false
	put := func(into map[string]string, resource string, res reservation) {
		inherits = inherits || res.inForce() != res.ours
		if res.ours.text != "" {
			into[resource] = res.ours.text
		}
	}
	for _, b := range budgets {
		put(r.dropIn.KubeReserved, b.resource, b.kube)
		put(r.dropIn.SystemReserved, b.resource, b.system)
	}
	if inherits {
		r.report.Warnf("%s reserves resources that this config does not name, and they count against allocatable", r.baseFiles).
			Hintf("give each an amount here, 0 included, or take it out of kubeadm's KubeletConfiguration and patches")
	}
}

func (r *renderer) maxPods() int {
	r.dropIn.MaxPods = cmp.Or(r.cfg.MaxPods, defaultMaxPods)
	if r.cfg.MaxPods < 0 || r.cfg.MaxPods > math.MaxInt32 {
		r.report.At("maxPods").Errorf("%d is not a number of pods", r.cfg.MaxPods).Hintf("give one from 1, such as %d", defaultMaxPods)
		return defaultMaxPods
	}
	if most := r.release.MostPods(r.passed); int64(r.dropIn.MaxPods) > most {
		r.refuseOrWarn(r.report.At("maxPods"), "the kubelet has user IDs for only %d pods, and exits on a higher limit", most).
			Hintf("lower maxPods, or kubelet.config.userNamespaces.idsPerPod if that is set")
	}
	return r.dropIn.MaxPods
}

func (r *renderer) podCapacity(maxPods int) string {
	pods, at := int64(maxPods), r.report.At("maxPods")
	if perCore := r.passed.Int("podsPerCore"); perCore > 0 {
		if r.in.Facts.CPUs == 0 {
			return ""
		}
		if byCores := perCore * int64(r.in.Facts.CPUs); byCores < pods {
			pods, at = byCores, r.report.At("config", "podsPerCore")
		}
	}
	if pods <= fewPods {
		at.Warnf("the node would run at most %s, which a cluster's DaemonSets or a control plane use up", diag.Count(int(pods), "pod")).Hintf("raise it")
	}
	return quantity.FormatCount(pods)
}

// fill applies the formula, unless an amount overrides it or an error about it has been reported.
func (r *renderer) fill(b *budget, p kubereserved.Policy, hasBrackets bool) {
	switch {
	case b.kube.ours.text != "":
		b.steps = []kubereserved.Step{{Kind: kubereserved.Flat, Value: b.kube.ours.value}}
	case b.capacity <= 0, p.Formula == kubereserved.Fixed, p.Formula == kubereserved.Custom && !hasBrackets:
	default:
		if err := b.apply(p); err != nil {
			r.report.At("kubeReserved").Errorf("%v", err).Hintf("check --cpus and --memory")
		}
	}
}
