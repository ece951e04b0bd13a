package kubelet

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/nodeagent/nodeagent/internal/format/kubeletapi"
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
)

// budget is how one resource is divided.
type budget struct {
	key      string // in kubeReserved and systemReserved
	capacity int64  // 0 when it is not known
	format   func(int64) string
	// compute applies a formula. It is nil for a resource that has none.
	compute func(kubereserved.Policy) (amount, []kubereserved.Step, error)

	// kube and system go into the drop-in. Where they are not set, kubeadm's values show through.
	kube, system               *amount
	kubeadmKube, kubeadmSystem amount
	steps                      []kubereserved.Step
	signal                     string // whose hard threshold is kept free
	eviction                   eviction
	hugePages                  int64
}

func (b *budget) hard() int64 { return b.eviction.hard[b.signal].of(b.capacity) }

func (b *budget) left() int64 {
	return b.capacity - cmp.Or(*b.kube, b.kubeadmKube).value - cmp.Or(*b.system, b.kubeadmSystem).value - b.hard() - b.hugePages
}

// describe lists what is taken from the capacity.
func (b *budget) describe() string {
	var parts []string
	add := func(name string, a amount) {
		if a.value > 0 {
			parts = append(parts, name+" "+a.text)
		}
	}
	add("kubeReserved", cmp.Or(*b.kube, b.kubeadmKube))
	add("systemReserved", cmp.Or(*b.system, b.kubeadmSystem))
	add("hard eviction", amount{b.eviction.hard[b.signal].text, b.hard()})
	add("huge pages", amount{b.format(b.hugePages), b.hugePages})
	return cmp.Or(strings.Join(parts, " + "), "nothing")
}

// apply replaces kubeReserved with the policy's result, if it has one.
func (b *budget) apply(p kubereserved.Policy) error {
	result, steps, err := b.compute(p)
	if err == nil {
		*b.kube = result
		b.steps = steps
	}
	return err
}

// show spells a value that depends on the capacity.
func (b *budget) show(value int64) string {
	if b.capacity == 0 || value <= 0 {
		return ""
	}
	return b.format(value)
}

// reserve works out the reservations and what they leave, and refuses those that leave nothing.
func (r *renderer) reserve(e eviction) {
	c := r.cfg.KubeReserved
	f := r.in.Facts
	at := r.report.At("kubeReserved")
	pods := r.maxPods()
	policy := readPolicy(c, at)
	kube := readReserved(Reserved{c.CPU, c.Memory, c.EphemeralStorage, c.PID}, at)
	system := readReserved(r.cfg.SystemReserved, r.report.At("systemReserved"))
	kubeadmKube, kubeadmSystem := r.kubeadmReserved()
	r.summary.Formula = string(policy.Formula)
	if !f.Offline && (f.CPUs <= 0 || f.MemoryBytes <= 0) {
		at.Errorf("the machine's size is not known").Hintf("state it with --cpus and --memory")
	}

	cpu := &budget{
		key: "cpu", capacity: int64(f.CPUs) * 1000, format: quantity.FormatMillis,
		kube: &kube.cpu, system: &system.cpu, kubeadmKube: kubeadmKube.cpu, kubeadmSystem: kubeadmSystem.cpu,
		compute: func(p kubereserved.Policy) (amount, []kubereserved.Step, error) {
			result, err := p.CPU(f.CPUs)
			return amount{fmt.Sprintf("%dm", result.Value), result.Value}, result.Steps, err
		},
	}
	memory := &budget{
		key: "memory", capacity: f.MemoryBytes, format: quantity.FormatBytes,
		kube: &kube.memory, system: &system.memory, kubeadmKube: kubeadmKube.memory, kubeadmSystem: kubeadmSystem.memory,
		signal: memoryAvailable, eviction: e, hugePages: f.HugePagesBytes,
		compute: func(p kubereserved.Policy) (amount, []kubereserved.Step, error) {
			result, err := p.Memory(f.MemoryBytes, pods)
			return amount{fmt.Sprintf("%dMi", result.Value/mib), result.Value}, result.Steps, err
		},
	}
	storage := &budget{
		key: "ephemeralStorage", capacity: f.StorageBytes, format: quantity.FormatBytes,
		kube: &kube.storage, system: &system.storage, kubeadmKube: kubeadmKube.storage, kubeadmSystem: kubeadmSystem.storage,
		signal: nodeFSAvailable, eviction: e,
	}
	if r.passed.Is("localStorageCapacityIsolation", false) {
		storage.capacity = 0 // the Node then reports none
	}

	r.fill(memory, policy, policy.MemoryBrackets != nil)
	if pinned := r.pinnedCPUs(); pinned > 0 {
		// The kubelet puts the number of these CPUs in the place of both reservations.
		kube.cpu, system.cpu = amount{"0", 0}, amount{strconv.Itoa(pinned), int64(pinned) * 1000}
	} else {
		r.fill(cpu, policy, policy.CPUBrackets != nil)
	}
	for _, b := range []*budget{cpu, memory, storage} {
		r.checkFit(b, policy)
	}
	r.checkManagers(cpu, memory)

	r.dropIn.KubeReserved, r.dropIn.SystemReserved = kube.forKubelet(), system.forKubelet()
	s := &r.summary
	s.KubeReserved, s.SystemReserved = kube.over(kubeadmKube).forSummary(), system.over(kubeadmSystem).forSummary()
	if kube.over(kubeadmKube) != kube || system.over(kubeadmSystem) != system {
		r.warnOfKubeadmReserved()
	}
	s.CPUSteps, s.MemorySteps = cpu.steps, memory.steps
	s.HugePages = memory.show(memory.hugePages)
	each := func(value func(*budget) int64, pods string) kubeletplan.Resources {
		return kubeletplan.Resources{
			CPU: cpu.show(value(cpu)), Memory: memory.show(value(memory)), EphemeralStorage: storage.show(value(storage)), Pods: pods,
		}
	}
	s.Capacity = each(func(b *budget) int64 { return b.capacity }, r.podCapacity(pods))
	s.EvictionHard = each((*budget).hard, "")
	s.Allocatable = each((*budget).left, s.Capacity.Pods)
}

func (r *renderer) maxPods() int {
	r.dropIn.MaxPods = cmp.Or(r.cfg.MaxPods, defaultMaxPods)
	if r.cfg.MaxPods < 0 || r.cfg.MaxPods > math.MaxInt32 {
		r.report.At("maxPods").Errorf("%d is not a number of pods", r.cfg.MaxPods).Hintf("give one from 1, such as %d", defaultMaxPods)
		return defaultMaxPods
	}
	return r.dropIn.MaxPods
}

func (r *renderer) podCapacity(maxPods int) string {
	pods := int64(maxPods)
	if perCore := r.passed.Int("podsPerCore"); perCore > 0 {
		if r.in.Facts.CPUs == 0 {
			return ""
		}
		pods = min(pods, perCore*int64(r.in.Facts.CPUs))
	}
	return quantity.FormatCount(pods)
}

// fill applies the formula, unless an amount overrides it or an error about it has been reported.
func (r *renderer) fill(b *budget, p kubereserved.Policy, hasBrackets bool) {
	switch {
	case b.kube.text != "":
		b.steps = []kubereserved.Step{{Kind: kubereserved.Flat, Value: b.kube.value}}
	case b.capacity <= 0, p.Formula == kubereserved.Fixed, p.Formula == kubereserved.Custom && !hasBrackets:
	default:
		if err := b.apply(p); err != nil {
			r.report.At("kubeReserved").Errorf("%v", err).Hintf("check --cpus and --memory")
		}
	}
}

// checkFit makes sure that something is left for pods.
func (r *renderer) checkFit(b *budget, p kubereserved.Policy) {
	if b.capacity <= 0 {
		return
	}
	at := r.largestSetting(b)
	asked := b.describe()
	capacity := b.format(b.capacity)
	if b.left() <= 0 && r.in.Lenient && r.reduceToFit(b, p) {
		at.Warnf("%s does not fit this machine's %s of %s, so the node runs with %s", asked, capacity, b.key, b.describe()).
			Hintf("use a formula instead of fixed amounts, or a larger machine")
		return
	}
	switch left := b.left(); {
	case left <= 0:
		at.Errorf("%s leaves pods nothing of this machine's %s of %s", asked, capacity, b.key).Hintf("reserve less, or use a larger machine")
	case left < b.capacity/2 || b.signal == memoryAvailable && left < littleMemory:
		at.Warnf("only %s of %s of %s is left for pods, after %s", b.format(left), capacity, b.key, asked).
			Hintf("reserve less, or use a larger machine")
	}
}

// largestSetting points at the setting that takes the most.
func (r *renderer) largestSetting(b *budget) diag.Report {
	switch max(b.kube.value, b.system.value, b.hard()) {
	case b.kube.value:
		return r.report.At("kubeReserved", b.key)
	case b.system.value:
		return r.report.At("systemReserved", b.key)
	}
	return r.report.At("eviction", "hard", b.signal)
}

// reduceToFit gives up one setting after another until the rest fits, and reports whether it does.
func (r *renderer) reduceToFit(b *budget, p kubereserved.Policy) bool {
	zero := amount{"0", 0}
	useFormula := func(p kubereserved.Policy) {
		if b.compute == nil {
			*b.kube = zero
		} else if b.apply(p) == nil {
			r.summary.Formula = string(p.Formula)
		}
	}
	for _, step := range []func(){
		func() { useFormula(p) },
		func() { useFormula(kubereserved.Policy{Formula: kubereserved.GiantSwarm}) },
		func() { *b.system = zero },
		func() { b.eviction.reset(b.signal) },
	} {
		if step(); b.left() > 0 {
			return true
		}
	}
	return false
}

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

// checkManagers checks what the static CPU and memory managers demand of the reservations.
func (r *renderer) checkManagers(cpu, memory *budget) {
	at := r.report.At("config")
	if r.passed.Text("cpuManagerPolicy") == "static" && cpu.capacity > 0 && cpu.left() == cpu.capacity {
		at.At("cpuManagerPolicy").Errorf("the policy static needs some CPU to be reserved").Hintf("raise kubelet.kubeReserved.cpu above 0")
	}
	if r.passed.Text("memoryManagerPolicy") != "Static" || memory.capacity == 0 {
		return
	}
	var listed int64
	for _, node := range r.passed.Objects("reservedMemory") {
		bytes, _ := quantity.Count(node.Scalar("limits.memory")) // a missing limit adds nothing
		listed += min(bytes, maxAmount-listed)
	}
	if want := memory.capacity - memory.left() - memory.hugePages; listed != want {
		r.refuseOrOmit(at.At("reservedMemory"), "the memory listed here is %s, but the policy Static needs exactly the %s that is reserved",
			memory.format(listed), memory.format(want)).Hintf("make it equal kubeReserved, systemReserved and the hard threshold together")
		delete(r.passed, "memoryManagerPolicy")
		delete(r.passed, "reservedMemory")
	}
}
