package memory

import (
	"fmt"
	"math/big"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/nodeagent/nodeagent/internal/feature"
	"github.com/nodeagent/nodeagent/internal/feature/featuretest"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/facts"
)

const gib = 1 << 30

// machine has 16Gi of memory, and 20Gi free on a disk of 100Gi.
func machine(c Config) feature.Input {
	f := featuretest.Machine(c.Needs(), map[string]string{transparentDir + "/enabled": ""})
	f.MemoryBytes = 16 * gib
	f.HugePageSize = 2 * mib
	f.Memory = facts.Memory{HugePages: map[int64]int64{2 * mib: 0, gib: 0}, DiskBytes: 100 * gib, FreeBytes: 20 * gib}
	return feature.Input{Facts: f}
}

func pages(size, amount string) Config { return Config{HugePages: map[string]string{size: amount}} }
func swap(size string) Config          { return Config{Swap: Swap{Size: size}} }

func settings(r featuretest.Result) string {
	var list []string
	for _, s := range r.Sysctls {
		list = append(list, s.Key+"="+s.Value)
	}
	return strings.Join(list, " ")
}

func TestRender(t *testing.T) {
	const noSwap = desired.SwapSize + "=0"
	offline := func(in *feature.Input) { in.Facts = facts.Facts{Offline: true} }
	stored := func(in *feature.Input) { in.Lenient = true }
	plainKernel := func(in *feature.Input) { in.Facts.Existing, in.Facts.Memory.HugePages = nil, map[int64]int64{} }
	fullDisk := func(in *feature.Input) {
		in.Facts.Memory.FreeBytes = gib
		in.Facts.Memory.Swap = facts.SwapFile{Exists: true, Bytes: 4 * gib}
	}
	type options = []func(*feature.Input)
	for _, c := range []struct {
		config  Config
		options options
		// want is not compared after an error.
		want, problem string
	}{
		{want: noSwap},
		{
			config: Config{HugePages: map[string]string{"2Mi": "1Gi", "1Gi": "20%"}, TransparentHugePages: "madvise", Swap: Swap{Size: "4G"}},
			want:   "huge-pages.hugepages-1048576kB=3 vm.nr_hugepages=512 huge-pages.transparent=madvise swap-file.size=3814Mi",
		},
		{config: pages("2Mi", "0"), want: "vm.nr_hugepages=0 " + noSwap},
		{config: pages("2Mi", "1Gi"), options: options{func(in *feature.Input) { in.Facts.HugePageSize = gib }}, want: "huge-pages.hugepages-2048kB=512 " + noSwap},
		{config: pages("1Gi", "5%"), want: "huge-pages.hugepages-1048576kB=0 " + noSwap, problem: "warning: hugePages.1Gi: …less than one page"},
		{config: pages("2048Ki", "1Gi"), problem: "error…write it as 2Mi"},
		{config: pages("2M", "1Gi"), problem: "error…use 2Mi or 1Gi"},
		{config: pages("", "1Gi"), problem: "error…not a size of huge page"},
		{config: pages("2Mi", "512"), problem: "error: hugePages.2Mi: …512 of them are 1Gi"},
		{config: pages("2Mi", "1G"), problem: "error…the next such amount is 954Mi"},
		{config: pages("2Mi", "-2Mi"), problem: "error…negative"},
		{config: pages("2Mi", ""), problem: "error…not a quantity"},
		{config: pages("2Mi", "7Ei"), problem: "error…more than any machine"},
		{config: pages("2Mi", "1e1%"), problem: "error…not a percentage"},
		{config: Config{HugePages: map[string]string{"2Mi": "50%", "1Gi": "50%"}}, options: options{offline}, problem: "error…all of the memory"},
		{config: pages("32Mi", "1Gi"), problem: "error…no huge pages of 32Mi; use 2Mi or 1Gi"},
		{config: pages("32Mi", "0"), want: noSwap},
		{config: pages("32Mi", "1Gi"), options: options{stored}, want: noSwap, problem: "warning…they are left out"},
		{config: pages("32Mi", "1Gi"), options: options{offline}, want: "huge-pages.hugepages-32768kB=32 " + noSwap, problem: "note…arm64"},
		{config: pages("2Mi", "1Gi"), options: options{plainKernel}, problem: "error…none of any size"},
		{
			config: pages("1Gi", "1Gi"), options: options{func(in *feature.Input) { in.Sysctls = map[string]string{"vm/nr_hugepages": "0"} }},
			problem: "error: hardening.sysctls: vm/nr_hugepages and memory.hugePages both",
		},

		{config: Config{TransparentHugePages: "madvice"}, problem: `error…did you mean "madvise"`},
		{config: Config{TransparentHugePages: "always"}, options: options{plainKernel}, problem: "error…no transparent huge pages"},
		{config: Config{TransparentHugePages: "always"}, options: options{plainKernel, stored}, want: noSwap, problem: "warning…left out"},
		{config: Config{TransparentHugePages: "never"}, options: options{plainKernel}, want: noSwap},

		{config: swap("4"), problem: "error: swap.size: …has no unit"},
		{config: swap("512Ki"), problem: "error…too small"},
		{config: swap("10Gi"), want: "swap-file.size=10Gi"},
		{config: swap("11Gi"), problem: "error…room for a swap file of 10240Mi, not 11Gi"},
		{config: swap("11Gi"), options: options{offline}, want: "swap-file.size=11Gi"},
		{config: swap("11Gi"), options: options{stored}, want: noSwap, problem: "warning…runs with a size of 0"},
		{config: swap("4Gi"), options: options{fullDisk}, want: "swap-file.size=4Gi"},
		{config: swap("5Gi"), options: options{fullDisk, stored}, want: "swap-file.size=4Gi", problem: "warning…runs with a size of 4Gi"},
		{config: swap("1Gi"), options: options{func(in *feature.Input) { in.Node.Role = "control-plane" }}, want: "swap-file.size=1Gi", problem: "warning…etcd"},
	} {
		t.Run(fmt.Sprint(c.config), func(t *testing.T) {
			in := machine(c.config)
			for _, option := range c.options {
				option(&in)
			}
			r := featuretest.Render(c.config.Render, in)
			if c.problem == "" {
				r.Expect(t)
			} else {
				r.Expect(t, c.problem)
			}
			if got := settings(r); len(r.Problems.Errors()) == 0 && got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}

func TestAShareIsTheMostWholePagesWithinIt(t *testing.T) {
	featuretest.Property(t, func(t *rapid.T) {
		share := rapid.Int64Range(0, whole-1).Draw(t, "basis points")
		in := feature.Input{Facts: facts.Facts{MemoryBytes: rapid.Int64Range(1, maxBytes).Draw(t, "memory")}}
		pages(rapid.SampledFrom(commonSizes).Draw(t, "size"), fmt.Sprintf("%d.%02d%%", share/100, share%100)).Share(&in)
		pool := in.HugePages[0]
		want := new(big.Int).Mul(big.NewInt(in.Facts.MemoryBytes), big.NewInt(share))
		if want.Quo(want, big.NewInt(whole*pool.PageBytes)); pool.Pages != want.Int64() {
			t.Fatalf("got %d pages, want %s", pool.Pages, want)
		}
	})
}
