package agent_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/nodeagent/nodeagent/internal/agent"
	"github.com/nodeagent/nodeagent/internal/agent/report"
	"github.com/nodeagent/nodeagent/internal/engine/state"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

const localDisks = "disks: {local: {use: [containerd, pods, logs]}}\n"

var localMountPoints = []string{"/var/lib/containerd", "/var/lib/kubelet/pods", "/var/log/pods"}

func onLocalVM(t *testing.T, test func(t *testing.T, v *vm)) {
	onVM(t, func(t *testing.T, v *vm) {
		v.node.Local.Devices = []string{"/dev/nvme1n1", "/dev/nvme2n1"}
		test(t, v)
	})
}

func (v *vm) wantLocal(dirs ...string) {
	v.t.Helper()
	if got := v.node.Local.MountPoints; !slices.Equal(got, dirs) {
		v.t.Fatalf("on the local disks are %v, want %v", got, dirs)
	}
}

func (v *vm) wantSaid(run *report.Run, want string) {
	v.t.Helper()
	if !strings.Contains(text(run), want) {
		v.t.Fatalf("the report lacks %q: %s", want, text(run))
	}
}

func TestBlankLocalDisksMakeNoGeneration(t *testing.T) {
	onLocalVM(t, func(t *testing.T, v *vm) {
		v.join(localDisks)
		v.node.Local.Formatted = false
		run := v.boot()
		v.wantSaid(run, "formatted /dev/md127")
		v.wantLocal(localMountPoints...)
		if n := v.Snapshot(t.Context(), agent.FilesAndLiveState); run.Generation != 1 || n.State.Pending || len(n.NotLocal)+len(n.Plan.Changes) > 0 {
			t.Errorf("generation %d, %+v, %v", run.Generation, n.State, n.NotLocal)
		}
	})
}

func TestWithoutLocalDisksTheOSDiskServes(t *testing.T) {
	onVM(t, func(t *testing.T, v *vm) {
		v.join(localDisks)
		n := v.Snapshot(t.Context(), agent.FilesAndLiveState)
		v.want(n.Plan, report.Unchanged, "")
		if v.wantSaid(n.Plan, "no local NVMe disk"); len(n.NotLocal) > 0 {
			t.Errorf("missing are %v", n.NotLocal)
		}
	})
}

func TestFailedLocalDisksStopOnlyAJoin(t *testing.T) {
	onLocalVM(t, func(t *testing.T, v *vm) {
		dead := fault.New(fault.DiskFailed, "the disk is dead")
		v.node.Local.Failure = dead
		v.configure(localDisks)
		v.want(v.boot(), report.Failed, fault.DiskFailed)

		v.node.Local.Failure = nil
		v.join(localDisks)
		v.node.Local.Failure = dead
		v.configure(localDisks + "kubelet: {maxPods: 77}\n")
		run := v.boot()
		v.want(run, report.Changed, "")
		v.wantKubelet(`"maxPods": 77`)
		v.wantSaid(run, "the disk is dead; the node uses the OS disk")
		if n := v.Snapshot(t.Context(), agent.FilesAndLiveState); !slices.Equal(n.NotLocal, localMountPoints) || strings.Contains(text(run.Changes), "local disks") {
			t.Errorf("missing are %v after %s", n.NotLocal, text(run.Changes))
		}
	})
}

func TestLocalDisksComeAndGoAtABoot(t *testing.T) {
	onLocalVM(t, func(t *testing.T, v *vm) {
		v.join("")
		v.configure(localDisks)
		v.node.Calls = nil
		v.wantSaid(v.apply(), "/var/log/pods moves to the local disks at the next boot")
		if !slices.Equal(v.node.Calls, []string{"daemon-reload"}) {
			t.Errorf("a running node saw %q", v.node.Calls)
		}
		v.boot()
		v.wantLocal(localMountPoints...)

		const stays = "/var/lib/containerd stays on the local disks until the next boot"
		v.wantSaid(v.Rollback(t.Context(), false), stays)
		v.configure("")
		v.apply()
		v.wantSaid(v.Inspect(t.Context(), nil).Plan, stays)
		if run := v.boot(); strings.Contains(text(run), "local disks") {
			t.Errorf("got %s", text(run))
		}
		v.wantLocal()
	})
}

func TestServicesThatStartedEarlyAreStoppedForLocalDisks(t *testing.T) {
	onLocalVM(t, func(t *testing.T, v *vm) {
		v.node.Running[desired.Containerd] = ""
		v.configure(localDisks)
		v.wantSaid(v.Inspect(t.Context(), nil).Plan, "formatted first if they are blank")
		v.want(v.Boot(t.Context()), report.Changed, "")
		calls := v.node.Calls
		if !slices.Equal(calls[:2], []string{"stop containerd.service", "mount local disks"}) || !slices.Contains(calls, "queue start containerd.service") {
			t.Errorf("got %q", calls)
		}
	})
}

func TestLocalDisksAreMountedWhateverElseIsWrong(t *testing.T) {
	for name, spoil := range map[string]func(v *vm){
		"broken config":  func(v *vm) { v.configure("[") },
		"refused config": func(v *vm) { v.asIfAccepted("logs]", "gone]") },
		"damaged state":  func(v *vm) { v.write(state.Node.State, "x"); v.write(state.Node.Copy, "x") },
		"newer state":    func(v *vm) { v.write(state.Node.State, `{"format": 99}`) },
	} {
		t.Run(name, func(t *testing.T) {
			onLocalVM(t, func(_ *testing.T, v *vm) {
				v.join(localDisks)
				spoil(v)
				v.boot()
				v.wantLocal(localMountPoints...)
			})
		})
	}
}

func TestLocalDiskProperties(t *testing.T) {
	t.Parallel()
	for seed := range uint64(8) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := rand.New(rand.NewPCG(seed, 1))
				config := func() string {
					use := slices.DeleteFunc([]string{"containerd", "pods", "logs"}, func(string) bool { return r.IntN(2) == 0 })
					return "disks: {local: {use: [" + strings.Join(use, ", ") + "]}}\n"
				}
				a, b := config(), config()
				v, direct := newVM(t), newVM(t)
				v.node.Local.Devices = []string{"/dev/nvme1n1", "/dev/nvme2n1"}[:r.IntN(3)]
				direct.node.Local = v.node.Local
				v.join(a)
				mounted := slices.Clone(v.node.Local.MountPoints)
				v.planAndApply(b)
				v.wantLocal(mounted...)
				v.boot()
				direct.join(b)
				direct.boot()
				v.same("A, B and a boot differ from B", direct.whole(), v.whole())
				v.wantLocal(direct.node.Local.MountPoints...)
			})
		})
	}
}
