package kubelet

import (
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/pkg/kubereserved"
)

// checkFit makes sure that something is left for pods.
func (r *renderer) checkFit(b *budget, p kubereserved.Policy) {
	if b.capacity <= 0 {
		return
	}
	at, hint := r.largestSetting(b), "reserve less, or use a larger machine"
	pool := r.largestPool()
	blamePages := pool.Pages > 0 && b.hugePages > b.capacity-b.left()-b.hugePages
	if blamePages {
		at, hint = r.report.Top().At(pool.AskedAt...), "ask for fewer huge pages, or use a larger machine"
	}
	asked := b.describe()
	capacity := b.format(b.capacity)
	if b.left() <= 0 && r.in.Lenient && !blamePages && r.reduceToFit(b, p) {
		at.Warnf("%s does not fit this machine's %s of %s, so the node runs with %s", asked, capacity, b.key, b.describe()).
			Hintf("use a formula instead of fixed amounts, or a larger machine")
		return
	}
	const leavesNothing = "%s leaves pods nothing of this machine's %s of %s"
	switch left := b.left(); {
	case left <= 0 && blamePages && r.in.Lenient && pool.Key != "":
		r.refuseOrOmit(at, leavesNothing, asked, capacity, b.key).Hint = hint
		r.emptyPool(pool.Key)
		b.hugePages = r.hugePages()
		r.checkFit(b, p)
	case left <= 0 && blamePages: // the kernel allocates only as many as it can
		r.refuseOrWarn(at, leavesNothing, asked, capacity, b.key).Hint = hint
	case left <= 0:
		at.Errorf(leavesNothing, asked, capacity, b.key).Hint = hint
	case left < b.capacity/2 || b.signal == memoryAvailable && left < littleMemory:
		at.Warnf("only %s of %s of %s is left for pods, after %s", b.format(left), capacity, b.key, asked).Hint = hint
	}
}

func (r *renderer) checkPIDs(b *budget) {
	reserved := b.kube.ours.value + b.system.ours.value
	if reserved >= mostPIDs {
		r.refuseOrWarn(r.largestSetting(b), "%d process IDs are reserved, but Linux has at most %d, so pods get none", reserved, mostPIDs).
			Hintf("reserve a number such as 1000")
		return
	}
	// Each of these caps the threads of the whole machine.
	for _, key := range []string{"kernel.pid_max", "kernel.threads-max"} {
		if sysctl, most := r.in.Sysctl(key); sysctl != "" && reserved > 0 && reserved >= most {
			r.refuseOrWarn(r.largestSetting(b), "%d process IDs are reserved, but hardening.sysctls sets %s to %d, so pods get none", reserved, sysctl, most).
				Hintf("reserve fewer, or raise that sysctl")
		}
	}
}

// largestSetting points at the setting that takes the most.
func (r *renderer) largestSetting(b *budget) diag.Report {
	switch max(b.kube.ours.value, b.system.ours.value, b.hard()) {
	case b.kube.ours.value:
		return r.report.At("kubeReserved", b.key)
	case b.system.ours.value:
		if b.swapFile > b.system.ours.value/2 {
			return r.report.Top().At("memory", "swap", "size")
		}
		return r.report.At("systemReserved", b.key)
	}
	return r.report.At("eviction", "hard", b.signal)
}

// reduceToFit gives up one setting after another until the rest fits, and reports whether it does.
func (r *renderer) reduceToFit(b *budget, p kubereserved.Policy) bool {
	zero := amount{"0", 0}
	useFormula := func(p kubereserved.Policy) {
		if b.compute == nil {
			b.kube.ours = zero
		} else if b.apply(p) == nil {
			r.summary.Formula = string(p.Formula)
		}
	}
	for _, step := range []func(){
		func() { useFormula(p) },
		func() { useFormula(kubereserved.Policy{Formula: kubereserved.GiantSwarm}) },
		func() { b.system.ours = zero },
		func() { b.eviction.reset(b.signal) },
	} {
		if step(); b.left() > 0 {
			return true
		}
	}
	return false
}
