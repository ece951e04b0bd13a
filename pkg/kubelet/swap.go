package kubelet

import "github.com/nodeagent/nodeagent/internal/format/quantity"

const swapGate = "NodeSwap"

type memorySwap struct {
	SwapBehavior string `json:"swapBehavior"`
}

// allowSwap has the kubelet start beside the swap file, and lets pods use it. Left alone, pods would get no swap,
// or on 1.29 with the gate all of it. kubeadm needs no setting: its preflight check only warns of swap.
func (r *renderer) allowSwap() {
	if r.in.SwapBytes == 0 {
		return
	}
	r.dropIn.FailSwapOn = new(false)
	if on, named := r.dropIn.FeatureGates[swapGate]; named && !on {
		r.report.At("featureGates", swapGate).Warnf("pods get none of memory.swap without this gate").Hintf("remove the gate")
		return
	}
	if !r.release.GateOn(swapGate, r.gates()) {
		r.dropIn.FeatureGates[swapGate] = true
	}
	r.dropIn.MemorySwap = &memorySwap{"LimitedSwap"}
}

func (r *renderer) checkFailSwapOn() {
	const field = "failSwapOn"
	if r.in.SwapBytes > 0 && r.passed.Is(field, true) {
		r.refuseOrOmit(r.report.At("config", field), "the kubelet would not start beside memory.swap").Hintf("remove the field")
		delete(r.passed, field)
	}
}

// reserveSwapFile adds the file to what is reserved for the system. The kubelet would offer its space to pods.
func (r *renderer) reserveSwapFile(storage *budget) {
	if r.in.SwapBytes == 0 || r.in.Facts.Memory.KubeletApart {
		return
	}
	storage.swapFile = r.in.SwapBytes
	sum := storage.system.inForce().value + storage.swapFile
	storage.system.ours = amount{quantity.FormatBytes(sum), sum}
}
