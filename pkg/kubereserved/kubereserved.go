// Package kubereserved computes the CPU and memory that a Kubernetes node sets aside for its own daemons.
//
// All arithmetic is in integers, so every platform gets the same result, and each result comes with the
// steps that led to it. A larger machine never reserves less.
package kubereserved

import (
	"errors"
	"fmt"
)

// Formula names a way to derive reservations from a machine's size.
type Formula string

// The first four formulas are their providers'. Fixed and Custom take their numbers from the Policy.
const (
	GiantSwarm Formula = "giantswarm"
	GKE        Formula = "gke"
	EKS        Formula = "eks"
	AKS        Formula = "aks"
	Fixed      Formula = "fixed"
	Custom     Formula = "custom"
)

// Formulas lists every formula, the default first.
func Formulas() []Formula { return []Formula{GiantSwarm, GKE, EKS, AKS, Fixed, Custom} }

const (
	kib = 1 << 10
	mib = 1 << 20
	gib = 1 << 30

	core = 1000 // millicores

	// Within these limits no product overflows.
	maxCPUs   = 1 << 20
	maxMemory = 512 << 40
	maxPods   = 1<<31 - 1
)

// Policy is a formula and its parameters. The zero value is GiantSwarm.
type Policy struct {
	Formula Formula
	// MilliCPU and MemoryBytes override any formula. Fixed requires them.
	MilliCPU, MemoryBytes *int64
	// CPUBrackets and MemoryBrackets are Custom's, in millicores and bytes.
	CPUBrackets, MemoryBrackets Brackets
}

// Reservation is an amount in millicores or bytes. It may exceed what the machine has.
type Reservation struct {
	Value int64
	// Steps add up to Value, but for its truncation to whole millicores or MiB.
	Steps []Step
}

// StepKind says which fields of a Step are set.
type StepKind string

// The kinds of steps.
const (
	// Share is BasisPoints of the range From..To.
	Share StepKind = "share"
	// Flat does not depend on the machine.
	Flat StepKind = "flat"
	// PerPod is the same amount for each of Pods.
	PerPod StepKind = "perPod"
	// Cap is negative: it cuts the sum down to BasisPoints of To.
	Cap StepKind = "cap"
)

// Step is one term of a reservation, in the reservation's unit.
type Step struct {
	Kind        StepKind
	From, To    int64
	BasisPoints int
	Pods        int
	Value       int64
}

// CPU returns the millicores to reserve on a machine with that many logical CPUs.
func (p Policy) CPU(cpus int) (Reservation, error) {
	if p.MilliCPU != nil {
		return override(*p.MilliCPU)
	}
	if cpus < 1 || cpus > maxCPUs {
		return Reservation{}, fmt.Errorf("a machine has from 1 to %d CPUs, not %d", maxCPUs, cpus)
	}
	capacity := int64(cpus) * core
	gke := Brackets{{1 * core, 600}, {2 * core, 100}, {4 * core, 50}, {0, 25}}
	switch p.Formula {
	case GiantSwarm, "":
		return total(append(gke.shares(capacity), Step{Kind: Flat, Value: 40}), 1), nil
	case GKE, EKS:
		return total(gke.shares(capacity), 1), nil
	case AKS:
		return total(Brackets{{1 * core, 600}, {2 * core, 400}, {4 * core, 200}, {0, 100}}.shares(capacity), 1), nil
	case Custom:
		return custom(p.CPUBrackets, capacity, 1)
	}
	return Reservation{}, p.incomplete()
}

// Memory returns the bytes to reserve on a machine whose MemTotal is that many bytes. Only EKS and AKS
// depend on pods, the kubelet's maxPods. A formula's result is a whole number of MiB.
func (p Policy) Memory(bytes int64, pods int) (Reservation, error) {
	if p.MemoryBytes != nil {
		return override(*p.MemoryBytes)
	}
	if bytes < 1 || bytes > maxMemory {
		return Reservation{}, fmt.Errorf("a machine has from 1 byte to 512 TiB of memory, not %d bytes", bytes)
	}
	if (p.Formula == EKS || p.Formula == AKS) && (pods < 1 || pods > maxPods) {
		return Reservation{}, fmt.Errorf("a node runs from 1 to %d pods, not %d", maxPods, pods)
	}
	switch p.Formula {
	case GiantSwarm, "":
		return giantSwarmMemory(bytes), nil
	case GKE:
		return gkeMemory(bytes), nil
	case EKS:
		return total(perPod(pods, 11*mib, 255*mib), mib), nil
	case AKS:
		return aksMemory(bytes, pods), nil
	case Custom:
		return custom(p.MemoryBrackets, bytes, mib)
	}
	return Reservation{}, p.incomplete()
}

func (p Policy) incomplete() error {
	if p.Formula == Fixed {
		return errors.New("the formula fixed needs an amount")
	}
	return fmt.Errorf("%q is not a formula", p.Formula)
}

// giantSwarmMemory counts in /proc/meminfo's kB and truncates each bracket, as the formula's script does.
func giantSwarmMemory(bytes int64) Reservation {
	const million = 1_000_000 * kib
	steps := Brackets{{4 * million, 2000}, {8 * million, 1500}, {16 * million, 800}, {128 * million, 600}, {0, 200}}.
		shares(bytes / kib * kib)
	for i, s := range steps {
		steps[i].Value = (s.To - s.From) / kib * int64(s.BasisPoints) / whole * kib
	}
	return total(steps, mib)
}

func gkeMemory(bytes int64) Reservation {
	if bytes < gib {
		return total([]Step{{Kind: Flat, Value: 255 * mib}}, mib)
	}
	return total(Brackets{{4 * gib, 2500}, {8 * gib, 2000}, {16 * gib, 1000}, {128 * gib, 600}, {0, 200}}.shares(bytes), mib)
}

func aksMemory(bytes int64, pods int) Reservation {
	steps := perPod(pods, 20*mib, 50*mib)
	if excess := total(steps, 1).Value - bytes/4; excess > 0 {
		steps = append(steps, Step{Kind: Cap, To: bytes, BasisPoints: whole / 4, Value: -excess})
	}
	return total(steps, mib)
}

func perPod(pods int, each, base int64) []Step {
	return []Step{{Kind: PerPod, Pods: pods, Value: int64(pods) * each}, {Kind: Flat, Value: base}}
}

func custom(brackets Brackets, capacity, unit int64) (Reservation, error) {
	if err := brackets.Validate(); err != nil {
		return Reservation{}, err
	}
	return total(brackets.shares(capacity), unit), nil
}

func override(value int64) (Reservation, error) {
	if value < 0 {
		return Reservation{}, fmt.Errorf("a reservation of %d is negative", value)
	}
	return total([]Step{{Kind: Flat, Value: value}}, 1), nil
}

// total adds the steps and truncates the sum to a multiple of unit.
func total(steps []Step, unit int64) Reservation {
	var sum int64
	for _, s := range steps {
		sum += s.Value
	}
	return Reservation{Value: sum / unit * unit, Steps: steps}
}
