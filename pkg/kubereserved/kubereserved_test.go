package kubereserved_test

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/nodeagent/nodeagent/internal/format/quantity"
	"github.com/nodeagent/nodeagent/pkg/kubereserved"
)

const (
	mib = 1 << 20
	gib = 1 << 30
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestReferenceValues(t *testing.T) {
	rows := 0
	for line := range strings.Lines(string(must(os.ReadFile("testdata/reservations.tsv")))) {
		f := strings.Fields(line)
		if f[0] == "#" || f[0] == "formula" {
			continue
		}
		rows++
		p := kubereserved.Policy{Formula: kubereserved.Formula(f[0])}
		cpu := fmt.Sprintf("%dm", must(p.CPU(must(strconv.Atoi(f[1])))).Value)
		memory := fmt.Sprintf("%dMi", must(p.Memory(must(quantity.Bytes(f[2])), must(strconv.Atoi(f[3])))).Value/mib)
		if cpu != f[4] || memory != f[5] && f[5] != "-" {
			t.Errorf("%v: got %s and %s", f, cpu, memory)
		}
	}
	if rows != 22 {
		t.Errorf("read %d rows, want 22", rows)
	}
}

func TestEdges(t *testing.T) {
	for _, c := range []struct {
		formula     kubereserved.Formula
		bytes, want int64
	}{
		{kubereserved.GKE, gib - 1, 255 * mib},
		{kubereserved.GKE, gib, 256 * mib},
		{kubereserved.AKS, 8 * gib, 2048 * mib},
		{kubereserved.AKS, 32 * gib, 2250 * mib},
		{kubereserved.GKE, 32 << 40, 678010 * mib},
	} {
		if got := must(kubereserved.Policy{Formula: c.formula}.Memory(c.bytes, 110)).Value; got != c.want {
			t.Errorf("%s of %d bytes = %dMi, want %dMi", c.formula, c.bytes, got/mib, c.want/mib)
		}
	}
}

func randomBrackets(rng *rand.Rand, width int64) kubereserved.Brackets {
	var brackets kubereserved.Brackets
	var end int64
	for range 1 + rng.IntN(5) {
		end += 1 + rng.Int64N(width)
		brackets = append(brackets, kubereserved.Bracket{UpTo: end, BasisPoints: rng.IntN(10_001)})
	}
	if rng.IntN(2) == 0 {
		brackets[len(brackets)-1].UpTo = 0
	}
	return brackets
}

func TestLargerMachinesNeverReserveLess(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	breaks := []int64{gib, 4 * gib, 8 * gib, 16 * gib, 128 * gib, 4e6 << 10, 8e6 << 10, 16e6 << 10, 128e6 << 10}
	for i := range 20_000 {
		p := kubereserved.Policy{
			Formula:     kubereserved.Formulas()[i%6],
			CPUBrackets: randomBrackets(rng, 64_000), MemoryBrackets: randomBrackets(rng, 64*gib),
		}
		if p.Formula == kubereserved.Fixed {
			continue
		}
		small := 1 + rng.Int64N(1<<(20+rng.IntN(26)))
		if rng.IntN(2) == 0 {
			small = breaks[rng.IntN(len(breaks))] - rng.Int64N(4096)
		}
		large := min(small+rng.Int64N(1<<rng.IntN(46)), 32<<40)
		pods, cpus := 1+rng.IntN(500), 1+rng.IntN(1024)

		a, b := must(p.Memory(small, pods)), must(p.Memory(large, pods+rng.IntN(2)))
		if a.Value < 0 || a.Value > b.Value || b.Value > large+6*gib {
			t.Fatalf("%+v: %d bytes reserve %d, and %d bytes %d", p, small, a.Value, large, b.Value)
		}
		var sum int64
		for _, s := range b.Steps {
			sum += s.Value
		}
		if sum/mib*mib != b.Value {
			t.Fatalf("%+v: the steps add up to %d, not %d", p, sum, b.Value)
		}
		if a, b := must(p.CPU(cpus)), must(p.CPU(cpus+1)); a.Value < 0 || a.Value > b.Value {
			t.Fatalf("%+v: %d CPUs reserve %d, and one more %d", p, cpus, a.Value, b.Value)
		}
	}
}

func TestBracketsAgreeWithUnboundedArithmetic(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for range 2000 {
		brackets, bytes := randomBrackets(rng, 64<<40), 1+rng.Int64N(512<<40)
		want, from := new(big.Int), int64(0)
		for _, b := range brackets {
			to := bytes
			if b.UpTo != 0 {
				to = min(to, b.UpTo)
			}
			want.Add(want, new(big.Int).Mul(big.NewInt(to-from), big.NewInt(int64(b.BasisPoints))))
			from = to
		}
		want.Quo(want, big.NewInt(10_000*mib))
		got := must(kubereserved.Policy{Formula: kubereserved.Custom, MemoryBrackets: brackets}.Memory(bytes, 0))
		if got.Value != want.Int64()*mib {
			t.Fatalf("%v of %d bytes = %d, want %dMi", brackets, bytes, got.Value, want)
		}
	}
}

func TestOverrides(t *testing.T) {
	p := kubereserved.Policy{Formula: kubereserved.Fixed, MilliCPU: new(int64(0)), MemoryBytes: new(int64(1e9))}
	if cpu, memory := must(p.CPU(8)).Value, must(p.Memory(gib, 1)).Value; cpu != 0 || memory != 1e9 {
		t.Errorf("got %d and %d", cpu, memory)
	}
}

func TestRefusals(t *testing.T) {
	custom := func(b ...kubereserved.Bracket) kubereserved.Policy {
		return kubereserved.Policy{Formula: kubereserved.Custom, MemoryBrackets: b}
	}
	for _, c := range []struct {
		policy kubereserved.Policy
		bytes  int64
		want   string
	}{
		{kubereserved.Policy{}, 0, "from 1 byte"},
		{kubereserved.Policy{}, 1 << 60, "512 TiB"},
		{kubereserved.Policy{Formula: "gce"}, gib, "not a formula"},
		{kubereserved.Policy{Formula: kubereserved.EKS}, gib, "pods"},
		{kubereserved.Policy{Formula: kubereserved.Fixed}, gib, "needs an amount"},
		{kubereserved.Policy{MemoryBytes: new(int64(-1))}, gib, "negative"},
		{custom(), gib, "needs brackets"},
		{custom(kubereserved.Bracket{BasisPoints: 10_001}), gib, "outside 0 to 100%"},
		{custom(kubereserved.Bracket{}, kubereserved.Bracket{UpTo: 1}), gib, "not the last"},
		{custom(kubereserved.Bracket{UpTo: 2}, kubereserved.Bracket{UpTo: 2}), gib, "bracket 2"},
	} {
		if _, err := c.policy.Memory(c.bytes, 0); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v, want %q", c.policy, err, c.want)
		}
	}
}
