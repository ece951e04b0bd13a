package pipeline

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/nodeagent/nodeagent/internal/format/kubeletapi"
	"github.com/nodeagent/nodeagent/internal/format/kubeletflags"
	"github.com/nodeagent/nodeagent/internal/format/sysctlconf"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/facts"
)

const mib, gib = 1 << 20, 1 << 30

func memoryMachine() facts.Facts {
	return facts.Facts{
		CPUs: 4, MemoryBytes: 16 * gib, StorageBytes: 100 * gib, HugePageSize: 2 * mib, Address: "10.0.0.4",
		Kubelet: facts.Program{Version: facts.DefaultKubelet}, Containerd: facts.Program{Version: facts.DefaultContainerd},
	}
}

func contentOf(res *Result, name string) []byte {
	return res.Node.Files[slices.IndexFunc(res.Node.Files, func(f desired.File) bool { return f.Path == name })].Content
}

func TestHugePagesCountAsTheyWillBe(t *testing.T) {
	// The machine has 2Gi in pages of the default size, and one page of 1Gi.
	allocated := map[int64]int64{2 * mib: 1024, gib: 1}
	for _, c := range []struct {
		config      string
		pools       map[int64]int64
		originals   map[string]string
		defaultSize int64
		want        string
	}{
		{want: "14147Mi map[]"},
		{config: "memory: {hugePages: {2Mi: 1Gi, 1Gi: 20%}}", want: "10051Mi map[1Gi:3Gi 2Mi:1Gi]"},
		{config: "hardening: {sysctls: {vm.nr_hugepages: 4096}}", want: "5955Mi map[2Mi:8Gi]"},
		{config: "hardening: {sysctls: {vm/nr_hugepages: '0x10'}}", want: "14115Mi map[2Mi:32Mi]"},
		{config: "hardening: {sysctls: {vm.nr_hugepages_mempolicy: 32}}", want: "14083Mi map[2Mi:64Mi]"},
		{config: "hardening: {sysctls: {vm.nr_hugepages: 2}}", defaultSize: gib, want: "12099Mi map[1Gi:2Gi]"},
		{pools: allocated, want: "11075Mi map[1Gi:1Gi 2Mi:2Gi]"},
		{pools: allocated, config: "memory: {hugePages: {2Mi: 4Gi}}", want: "9027Mi map[1Gi:1Gi 2Mi:4Gi]"},
		{pools: allocated, config: "memory: {hugePages: {1Gi: 0}}", want: "12099Mi map[2Mi:2Gi]"},
		{pools: allocated, originals: map[string]string{desired.DefaultPool: "0"}, want: "13123Mi map[1Gi:1Gi]"},
		{pools: allocated, originals: map[string]string{desired.DefaultPool: "512", desired.PoolKey(gib): "0"}, want: "13123Mi map[2Mi:1Gi]"},
	} {
		f := memoryMachine()
		f.Memory = facts.Memory{HugePages: c.pools, Originals: c.originals}
		f.HugePageSize = c.defaultSize
		res := Compile(load(c.config), f, Options{})
		k := res.Kubelet
		if got := fmt.Sprint(k.Allocatable.Memory, " ", k.Capacity.HugePages); got != c.want || len(res.Problems.Errors()) > 0 {
			t.Errorf("%+v: got %s, %v", c, got, res.Problems)
		}
	}
}

func TestOtherHugePagesChangeAFileOfTheKubelet(t *testing.T) {
	for _, format := range []string{"memory: {hugePages: {2Mi: %dGi}}", "hardening: {sysctls: {vm.nr_hugepages: %d}}"} {
		env := func(n int) string {
			return string(contentOf(Compile(load(fmt.Sprintf(format, n)), memoryMachine(), Options{}), kubeletflags.EnvFile))
		}
		if env(1) == env(2) {
			t.Errorf("%s: both give %s", format, env(1))
		}
	}
}

func TestMemoryAgainstOtherSections(t *testing.T) {
	for _, c := range []struct{ config, problem, stored string }{
		{"memory: {hugePages: {2Mi: 15Gi}}", "memory.hugePages.2Mi: kubeReserved 2037Mi + hard eviction 200Mi + huge pages 15Gi leaves pods nothing", "14147Mi"},
		{"memory: {hugePages: {2Mi: 2Gi, 1Gi: 13Gi}}", "memory.hugePages.1Gi: ", "12099Mi"},
		{"hardening: {sysctls: {vm.nr_hugepages: 8192}}", "hardening.sysctls.vm.nr_hugepages: ", ""},
		{"memory: {swap: {size: 95Gi}}", "memory.swap.size: systemReserved and the swap file 95Gi + hard eviction 10% leaves pods nothing", "14147Mi"},
		{"memory: {swap: {size: 1Gi}}\nkubelet: {config: {failSwapOn: true}}", "kubelet.config.failSwapOn: the kubelet would not start", "14147Mi"},
	} {
		errs := Compile(load(c.config), memoryMachine(), Options{}).Problems.Errors()
		if len(errs) != 1 || !strings.Contains(errs[0].String(), c.problem) {
			t.Errorf("%s: got %v", c.config, errs)
		}
		stored := Compile(load(c.config), memoryMachine(), Options{Lenient: true})
		if got := stored.Kubelet.Allocatable.Memory; stored.Partial() || got != c.stored || strings.Contains(string(contentOf(stored, kubeletflags.ConfigFile)), `"failSwapOn": true`) {
			t.Errorf("%s as a stored config leaves %q: %v", c.config, got, stored.Problems)
		}
	}
}

func TestHugePagesAndSwapOutlastARefusedStoredConfig(t *testing.T) {
	res := Compile(load("proxy: {https: 'not a URL'}\nmemory: {hugePages: {2Mi: 1Gi}, swap: {size: 1Gi}}"), memoryMachine(), Options{Lenient: true})
	kept := slices.DeleteFunc(res.Node.Sysctls, func(s desired.Sysctl) bool { return !s.IsCapacity() })
	if !res.Partial() || len(kept) != 2 || kept[0].Value != "512" || kept[1].Value != "1Gi" {
		t.Errorf("got %+v", kept)
	}
}

func TestTheKubeletsSettingsForSwap(t *testing.T) {
	settings := func(minor int, config string) string {
		f := memoryMachine()
		f.Kubelet.Version = facts.Version{Major: 1, Minor: minor}
		res := Compile(load(config), f, Options{})
		var o kubeletapi.Object
		if err := json.Unmarshal(contentOf(res, kubeletflags.ConfigFile), &o); err != nil || len(res.Problems.Errors()) > 0 {
			t.Fatal(minor, config, err, res.Problems)
		}
		return fmt.Sprintf("fail=%s gate=%s pods=%s", o.Scalar("failSwapOn"), o.Scalar("featureGates.NodeSwap"), o.Text("memorySwap.swapBehavior"))
	}
	const swap = "memory: {swap: {size: 4Gi}}\n"
	for _, c := range []struct {
		from, to     int
		config, want string
	}{
		{kubeletapi.Oldest, kubeletapi.Newest, "memory: {swap: {size: 0}}", "fail= gate= pods="},
		{29, 29, swap, "fail=false gate=true pods=LimitedSwap"},
		{30, kubeletapi.Newest + 1, swap, "fail=false gate= pods=LimitedSwap"},
		{29, 29, swap + "kubelet: {config: {memorySwap: {swapBehavior: UnlimitedSwap}}}", "fail=false gate=true pods=UnlimitedSwap"},
		{30, kubeletapi.Newest, swap + "kubelet: {config: {memorySwap: {swapBehavior: NoSwap}}}", "fail=false gate= pods=NoSwap"},
		{29, 33, swap + "kubelet: {featureGates: {AllBeta: false}}", "fail=false gate=true pods=LimitedSwap"},
		{29, 33, swap + "kubelet: {featureGates: {NodeSwap: false}}", "fail=false gate=false pods="},
	} {
		for minor := c.from; minor <= c.to; minor++ {
			if got := settings(minor, c.config); got != c.want {
				t.Errorf("1.%d, %s: got %s, want %s", minor, c.config, got, c.want)
			}
		}
	}
}

func TestTheSwapFileIsNoEphemeralStorage(t *testing.T) {
	const config = "memory: {swap: {size: 4Gi}}\nkubelet: {systemReserved: {ephemeralStorage: 1Gi}, eviction: {hard: {nodefs.available: 5Gi}}}"
	for apart, want := range map[bool]string{false: "5Gi 90Gi", true: "1Gi 94Gi"} {
		f := memoryMachine()
		f.Memory.KubeletApart = apart
		res := Compile(load(config), f, Options{})
		var o kubeletapi.Object
		err := json.Unmarshal(contentOf(res, kubeletflags.ConfigFile), &o)
		if got := o.Text("systemReserved.ephemeral-storage") + " " + res.Kubelet.Allocatable.EphemeralStorage; err != nil || got != want {
			t.Errorf("on a disk apart %t: got %s, %v; want %s", apart, got, err, want)
		}
	}
}

// The first release looks for each key of a ledger below /proc/sys, and passes over one that is not there.
func TestTheFirstReleaseFindsNoSysctlForTheNewKeys(t *testing.T) {
	for _, key := range []string{desired.TransparentHugePages, desired.SwapSize, desired.PoolKey(gib)} {
		if _, err := sysctlconf.ProcFile(key); err != nil {
			t.Error(err)
		}
		// No group of real sysctls has a dash, so hardening refuses one.
		if errs := Compile(load("hardening: {sysctls: {"+key+": 1}}"), memoryMachine(), Options{}).Problems.Errors(); len(errs) != 1 {
			t.Errorf("%s as a sysctl: %v", key, errs)
		}
	}
}
