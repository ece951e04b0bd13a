package agent_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/nodeagent/nodeagent/internal/agent"
	"github.com/nodeagent/nodeagent/internal/agent/report"
	"github.com/nodeagent/nodeagent/internal/diagnose/verify"
	"github.com/nodeagent/nodeagent/internal/engine/state"
	"github.com/nodeagent/nodeagent/internal/format/kubeletflags"
	"github.com/nodeagent/nodeagent/internal/format/quantity"
	"github.com/nodeagent/nodeagent/internal/host/hosttest"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

var poolKeys = map[int64]string{2 << 20: desired.DefaultPool, 1 << 30: desired.PoolKey(1 << 30)}

// memoryKernel shows its pools in /proc and /sys, from where the facts come.
type memoryKernel struct {
	*hosttest.Node
	v   *vm
	gib int
	// mostPages, if set, is all that the default pool gets.
	mostPages int
}

func withKernel(v *vm) *memoryKernel {
	k := &memoryKernel{Node: v.node, v: v, gib: 16}
	v.Live = k
	v.Stated.MemoryBytes = 0
	k.show()
	return k
}

func (k *memoryKernel) show() {
	k.v.write("/proc/meminfo", fmt.Sprintf("MemTotal: %d kB\nHugepagesize: 2048 kB\n", k.gib<<20))
	for size, key := range poolKeys {
		pages, _ := k.Sysctl(key)
		k.v.write(fmt.Sprintf("/sys/kernel/mm/hugepages/hugepages-%dkB/nr_hugepages", size>>10), pages)
	}
}

func (k *memoryKernel) SetSysctl(key, value string) error {
	if pages, _ := strconv.Atoi(value); key == desired.DefaultPool && k.mostPages > 0 {
		value = strconv.Itoa(min(pages, k.mostPages))
	}
	defer k.show()
	return k.Node.SetSysctl(key, value)
}

func (k *memoryKernel) boot() *report.Run {
	k.Reboot()
	k.show()
	return k.v.boot()
}

// pools is what a kubelet would report.
func (k *memoryKernel) pools() string {
	bySize := map[string]string{}
	for size, key := range poolKeys {
		if pages, _ := strconv.ParseInt(k.Sysctls[key], 10, 64); pages > 0 {
			bySize[quantity.FormatBytes(size)] = quantity.FormatBytes(pages * size)
		}
	}
	return fmt.Sprint(bySize)
}

func randomMemory(r *rand.Rand) string {
	pick := func(forms ...string) string { return forms[r.IntN(len(forms))] }
	n := 1 + r.IntN(2)
	var sysctls string
	pages := pick("", fmt.Sprintf("2Mi: %dGi", n), "2Mi: 7.5%, 1Gi: 10%", "1Gi: 0", "sysctl")
	if pages == "sysctl" {
		pages = ""
		sysctls = fmt.Sprintf("vm.nr_hugepages: %d", 512*n)
	}
	return fmt.Sprintf("hardening: {sysctls: {%s}}\nmemory: {hugePages: {%s}, %s swap: {size: %s}}\n",
		sysctls, pages, pick("", "transparentHugePages: never,", "transparentHugePages: madvise,"), pick("0", "1Gi", "4Gi"))
}

func TestMemoryProperties(t *testing.T) {
	t.Parallel()
	for seed := range uint64(10) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := rand.New(rand.NewPCG(seed, 1))
				a, b := randomMemory(r), randomMemory(r)
				t.Logf("A:\n%sB:\n%s", a, b)
				running := func() (*vm, *memoryKernel) {
					v := newVM(t)
					v.write(facts.KubeletKubeconfig, "joined")
					v.node.Reboot()
					v.node.FinishBoot()
					if seed%2 == 0 { // as from the kernel's command line
						v.node.Sysctls[poolKeys[1<<30]] = "2"
						v.node.Sysctls[poolKeys[2<<20]] = "16"
					}
					return v, withKernel(v)
				}
				change := func(v *vm, k *memoryKernel, body string) bool {
					v.configure(body)
					before := k.pools() + k.Sysctls[desired.SwapSize]
					plan := v.Inspect(t.Context(), nil).Plan
					k.Calls = nil
					run := v.apply()
					v.want(run, plan.Outcome, "")
					if got := fmt.Sprint(plan.Kubelet.Capacity.HugePages); got != k.pools() || text(plan.Kubelet) != text(run.Kubelet) {
						t.Fatalf("the plan has %s, and the kernel gets %s", got, k.pools())
					}
					if before != k.pools()+k.Sysctls[desired.SwapSize] && k.Calls[len(k.Calls)-1] != "restart "+desired.Kubelet {
						t.Fatalf("the kubelet does not count the change: %v", k.Calls)
					}
					if v.planAndApply(body) {
						t.Fatal("a second apply changes the node")
					}
					return run.Outcome == report.Changed
				}
				v, k := running()
				direct, directKernel := running()
				change(v, k, a)
				afterA := v.whole()
				changed := change(v, k, b)
				change(direct, directKernel, b)
				v.same("A then B differs from B", direct.whole(), v.whole())
				if changed {
					v.want(v.Rollback(t.Context(), false), report.Changed, "")
					v.same("A, B, rollback differs from A", afterA, v.whole())
				}
				change(v, k, "")
				plain, plainKernel := running()
				change(plain, plainKernel, "")
				v.same("dropping the keys leaves a trace", plain.whole(), v.whole())
			})
		})
	}
}

const someMemory = "memory: {hugePages: {2Mi: 6Gi}, transparentHugePages: never, swap: {size: 1Gi}}\n"

func TestEachBootSetsTheMemoryBeforeTheKubeletStarts(t *testing.T) {
	onVM(t, func(t *testing.T, v *vm) {
		k := withKernel(v)
		v.join(someMemory)
		v.want(k.boot(), report.Changed, "")
		got := k.pools() + " " + k.Sysctls[desired.TransparentHugePages] + " " + k.Sysctls[desired.SwapSize]
		if got != "map[2Mi:6Gi] never 1Gi" || strings.Contains(fmt.Sprint(k.Calls), desired.Kubelet) {
			t.Errorf("got %s after %v", got, k.Calls)
		}
	})
}

func TestAJoinedNodeBootsWithoutTheMemoryThatItCannotHave(t *testing.T) {
	onVM(t, func(t *testing.T, v *vm) {
		k := withKernel(v)
		v.join(someMemory)

		k.gib = 7
		run := k.boot()
		if run.Error != nil || k.pools() != "map[]" || run.Kubelet == nil || run.Kubelet.Allocatable.Memory == "" || k.Sysctls[desired.SwapSize] != "1Gi" {
			t.Errorf("on a smaller VM: %s and %s", k.pools(), text(run))
		}

		k.gib = 16
		k.Intercept = func(_, name string) error {
			if name == desired.SwapSize {
				return fault.New(fault.Swap, "swapon failed")
			}
			return nil
		}
		v.want(k.boot(), report.LastGood, fault.Swap)
		if k.pools() != "map[2Mi:6Gi]" {
			t.Errorf("without swap the node has %s", k.pools())
		}
	})
}

func TestAShortfallIsReportedAndTheNodeJoins(t *testing.T) {
	onVM(t, func(t *testing.T, v *vm) {
		k := withKernel(v)
		k.mostPages = 1000
		v.join(someMemory)
		run := v.apply()
		if v.want(run, report.Changed, ""); !strings.Contains(text(run.Warnings), "huge pages of 2Mi: the kernel granted only 1000 of 3072") || len(run.Effects) > 0 {
			t.Errorf("apply says %s", text(run))
		}
		k.Sysctls[desired.SwapSize] = "1Gi" + desired.SwapOff
		var findings string
		for _, f := range verify.Run(t.Context(), v.Snapshot(t.Context(), agent.FilesAndLiveState), false).Findings {
			findings += fmt.Sprintf("%s %s: %s, not %s\n", f.Code, f.Subject, f.Actual, f.Expected)
		}
		for _, want := range []string{"HUGE_PAGES_DIFFER huge pages of 2Mi: 1000, not 3072", "MEMORY_DIFFERS swap in " + desired.SwapFile + ": 1Gi, off, not 1Gi"} {
			if !strings.Contains(findings, want) {
				t.Errorf("verify lacks %q:\n%s", want, findings)
			}
		}
	})
}

func TestSwapGoesEvenIfTheStateIsLost(t *testing.T) {
	onVM(t, func(t *testing.T, v *vm) {
		v.join(someMemory)
		if err := os.RemoveAll(v.dir + state.Home); err != nil {
			t.Fatal(err)
		}
		v.configure("")
		if v.want(v.apply(), report.Changed, ""); v.node.Sysctls[desired.SwapSize] != "0" {
			t.Error("the swap stays")
		}
	})
}

func TestTheKubeletStartsBesideSwapThatIsYetToGo(t *testing.T) {
	onVM(t, func(t *testing.T, v *vm) {
		const on = "Filename Type Size Used Priority\n" + desired.SwapFile + " file 1020 0 -2\n"
		v.write(desired.SwapFile, "swap")
		for _, c := range []struct {
			config, swaps string
			flag          bool
		}{{someMemory, on, false}, {"", on, true}, {"", "/dev/sdb1 partition 1020 0 -2\n", false}} {
			v.configure(c.config)
			v.apply()
			v.write("/proc/swaps", c.swaps)
			v.want(v.BeforeKubelet(t.Context()), report.Unchanged, "")
			if env := v.read(kubeletflags.StartEnvFile); strings.Contains(env, "--fail-swap-on=false") != c.flag || !strings.Contains(env, "--config-dir") {
				t.Errorf("%+v gives %s", c, env)
			}
		}
	})
}
