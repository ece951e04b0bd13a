package memory

import (
	"github.com/nodeagent/nodeagent/internal/feature"
	"github.com/nodeagent/nodeagent/internal/format/quantity"
	"github.com/nodeagent/nodeagent/internal/model/diag"
)

const (
	mib = 1 << 20
	// keptFreePercent is the default threshold below which the kubelet kills pods for disk space.
	keptFreePercent = 10
)

// bytes returns the size that the file will have, in whole MiB.
func (s Swap) bytes(in feature.Input, at diag.Report) int64 {
	if s.Size == "" {
		return 0
	}
	bytes, _ := readBytes(s.Size, at)
	if 0 < bytes && bytes < mib {
		at.Errorf("%s is too small for a swap file", s.Size).Hintf("write a size such as 4Gi, or 0 for none")
	}
	bytes -= bytes % mib

	// A file that is there already stays, however full the disk has become.
	m := in.Facts.Memory
	room := max(0, m.FreeBytes-m.DiskBytes/100*keptFreePercent) + m.Swap.Bytes
	if m.DiskBytes > 0 && bytes > room {
		bytes = m.Swap.Bytes - m.Swap.Bytes%mib
		refuse(in, at, "the node runs with a size of "+quantity.FormatBytes(bytes),
			"the disk has room for a swap file of %dMi, not %s, if %d%% of it is to stay free", room/mib, s.Size, keptFreePercent).
			Hintf("ask for less, free some space, or use a larger OS disk")
	}
	if bytes > 0 && in.Node.IsControlPlane() {
		at.Warnf("swapping slows a control plane's kubelet and containerd down, and etcd's disk with them").Hintf("keep swap to workers")
	}
	return bytes
}
