package kubelet

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/nodeagent/nodeagent/internal/format/quantity"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/pkg/kubereserved"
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
		quantity.Report(err, at)
	case value > maxAmount:
		at.Errorf("%q is more than any machine has", text).Hintf("check the unit")
	default:
		return amount{format(value), value}
	}
	return amount{}
}

// reservation is one resource in kubeReserved or systemReserved. Where ours is not set, kubeadm's counts.
type reservation struct{ ours, kubeadm amount }

func (r reservation) inForce() amount { return cmp.Or(r.ours, r.kubeadm) }

// budget is how one resource is divided.
type budget struct {
	key, resource string // its name in our config, and in the kubelet's
	capacity      int64  // 0 when it is not known
	format        func(int64) string
	// compute applies a formula. It is nil for a resource that has none.
	compute func(kubereserved.Policy) (amount, []kubereserved.Step, error)

	kube, system reservation
	steps        []kubereserved.Step
	signal       string // whose hard threshold is kept free
	eviction     eviction
	hugePages    int64
	swapFile     int64 // the part of system that it takes
}

func (b *budget) hard() int64 { return b.eviction.hard[b.signal].of(b.capacity) }

func (b *budget) left() int64 {
	return b.capacity - b.kube.inForce().value - b.system.inForce().value - b.hard() - b.hugePages
}

// describe lists what is taken from the capacity.
func (b *budget) describe() string {
	var parts []string
	add := func(name string, a amount) {
		if a.value > 0 {
			parts = append(parts, name+" "+a.text)
		}
	}
	add("kubeReserved", b.kube.inForce())
	if system := b.system.inForce(); b.swapFile == 0 || system.value == 0 {
		add("systemReserved", system)
	} else {
		add("systemReserved and the swap file", system)
	}
	add("hard eviction", amount{b.eviction.hard[b.signal].text, b.hard()})
	add("huge pages", amount{b.format(b.hugePages), b.hugePages})
	return cmp.Or(strings.Join(parts, " + "), "nothing")
}

// apply replaces kubeReserved with the policy's result, if it has one.
func (b *budget) apply(p kubereserved.Policy) error {
	result, steps, err := b.compute(p)
	if err == nil {
		b.kube.ours = result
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
