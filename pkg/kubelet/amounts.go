package kubelet

import (
	"cmp"
	"maps"
	"strconv"
	"strings"

	"github.com/nodeagent/nodeagent/internal/format/kubeletplan"
	"github.com/nodeagent/nodeagent/internal/format/quantity"
	"github.com/nodeagent/nodeagent/internal/model/diag"
)

// amount is a number of millicores, bytes or things. Without text it is not set.
type amount struct {
	text  string
	value int64
}

// maxAmount lies far beyond any machine, and keeps sums of amounts from overflowing.
const maxAmount = 1 << 60

func readCPU(text string, at diag.Report) amount {
	return readAmount(text, at, quantity.Millis, quantity.FormatMillis)
}

func readCount(text string, at diag.Report) amount {
	return readAmount(text, at, quantity.Count, func(n int64) string { return strconv.FormatInt(n, 10) })
}

// readBytes keeps the user's spelling, unless it may hold a fraction of a byte, which would show in allocatable.
func readBytes(text string, at diag.Report) amount {
	a := readAmount(text, at, quantity.Bytes, quantity.FormatBytes)
	if a.text != "" && !strings.ContainsAny(text, ".-") {
		a.text = text
	}
	return a
}

func readAmount(text string, at diag.Report, parse func(string) (int64, error), format func(int64) string) amount {
	value, err := parse(text)
	switch {
	case err != nil:
		reportQuantity(err, at)
	case value > maxAmount:
		at.Errorf("%q is more than any machine has", text).Hintf("check the unit")
	default:
		return amount{format(value), value}
	}
	return amount{}
}

// reserved is one of kubeReserved and systemReserved.
type reserved struct{ cpu, memory, storage, pid amount }

func readReserved(c Reserved, at diag.Report) reserved {
	var out reserved
	if c.CPU != "" {
		out.cpu = readCPU(c.CPU, at.At("cpu"))
	}
	if c.Memory != "" {
		out.memory = readBytes(c.Memory, at.At("memory"))
	}
	if c.EphemeralStorage != "" {
		out.storage = readBytes(c.EphemeralStorage, at.At("ephemeralStorage"))
	}
	if c.PID != "" {
		out.pid = readCount(c.PID, at.At("pid"))
	}
	return out
}

// over fills what is not set from base, as the kubelet does when it merges the drop-in.
func (r reserved) over(base reserved) reserved {
	return reserved{cmp.Or(r.cpu, base.cpu), cmp.Or(r.memory, base.memory), cmp.Or(r.storage, base.storage), cmp.Or(r.pid, base.pid)}
}

func (r reserved) forKubelet() map[string]string {
	m := map[string]string{"cpu": r.cpu.text, "memory": r.memory.text, "ephemeral-storage": r.storage.text, "pid": r.pid.text}
	maps.DeleteFunc(m, func(_, text string) bool { return text == "" })
	return m
}

func (r reserved) forSummary() kubeletplan.Resources {
	return kubeletplan.Resources{CPU: r.cpu.text, Memory: r.memory.text, EphemeralStorage: r.storage.text, PID: r.pid.text}
}
