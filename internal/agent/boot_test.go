package agent_test

import (
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/nodeagent/nodeagent/internal/agent/report"
	"github.com/nodeagent/nodeagent/internal/config"
	"github.com/nodeagent/nodeagent/internal/engine/state"
	"github.com/nodeagent/nodeagent/internal/format/kubeletflags"
	"github.com/nodeagent/nodeagent/internal/host/gather"
	"github.com/nodeagent/nodeagent/internal/host/treetest"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

func TestRebootWritesNoFile(t *testing.T) {
	onVM(t, func(t *testing.T, v *vm) {
		v.join(mirror + teleport)
		before, stored := treetest.Read(t, v.dir+"/etc"), v.read(state.Node.State)
		for _, c := range v.boot().Changes {
			if c.Kind != "sysctl" {
				t.Errorf("the reboot changes %s", c.Name)
			}
		}
		if diff := cmp.Diff(before, treetest.Read(t, v.dir+"/etc")); diff != "" || v.read(state.Node.State) != stored {
			t.Errorf("the state or a file changed: %s", diff)
		}
	})
}

func TestBadConfigStopsAFirstBootButNotTeleport(t *testing.T) {
	for _, broken := range []string{"kubelet: {maxPod: 1}\n", "node: {labels: {'a b': c}}\n", "kublet: {}\n", "cluster: {podCIDRs: [x]}\n"} {
		t.Run(broken, func(t *testing.T) {
			onVM(t, func(_ *testing.T, v *vm) {
				v.configure(teleport + broken)
				v.want(v.boot(), report.Refused, fault.ConfigInvalid)
				v.wantIn("/etc/teleport-join-token", "first-token")
				if v.read(kubeletflags.ConfigFile) != "" {
					v.t.Error("the kubelet was configured")
				}
			})
		})
	}
}

func TestBrokenFilesLeaveTeleportAsItWas(t *testing.T) {
	const proxy = "proxy: {https: 'http://proxy.test:3128'}\n"
	for _, broken := range []string{
		"a: [", "", header + "telport: {}\n", header + "teleport: 3\n", header + "teleport: {proxyServr: x}\n",
		header + proxy + "auditd:\n  " + teleport, header + teleport + "proxi: {}\n",
	} {
		t.Run(broken, func(t *testing.T) {
			onVM(t, func(_ *testing.T, v *vm) {
				v.join(teleport + proxy)
				v.write(config.DefaultFile, broken)
				v.want(v.boot(), report.LastGood, fault.ConfigInvalid)
				v.wantIn("/etc/teleport.yaml", "teleport.test:443")
				v.wantIn("/etc/default/nodeagent-teleport", "proxy.test")
			})
		})
	}
}

func TestJoinedNodeIsResizedDespiteABrokenConfig(t *testing.T) {
	onVM(t, func(t *testing.T, v *vm) {
		v.join(mirror + teleport)
		v.wantKubelet(`"cpu": "120m"`)
		v.configure(teleport + "kubelet: {maxPod: 1}\n")
		v.write(tokenFile, "second-token")
		if err := os.Remove(v.dir + passwordFile); err != nil {
			t.Fatal(err)
		}
		v.Stated.CPUs = 16
		v.want(v.boot(), report.LastGood, fault.ConfigInvalid)
		v.wantKubelet(`"cpu": "150m"`)
		v.wantIn("/etc/containerd/config.toml", "first-password")
		v.wantIn("/etc/teleport-join-token", "second-token")
		v.wantIn(report.LastChange, "maxPod")
	})
}

func TestFixedReservationsAreLeftOutOnASmallerVM(t *testing.T) {
	onVM(t, func(t *testing.T, v *vm) {
		v.join("kubelet: {kubeReserved: {formula: fixed, cpu: '3', memory: 8Gi}}\n")
		v.Stated = gather.Stated{CPUs: 2, MemoryBytes: 4 << 30}
		run := v.boot()
		v.want(run, report.Changed, "")
		v.wantKubelet(`"cpu": "110m"`)
		if len(run.Problems) == 0 {
			t.Error("nothing warns of it")
		}
	})
}

func TestBootFallsBackWhenTheMachineRefusesAConfig(t *testing.T) {
	for body, code := range map[string]fault.Code{
		"hardening: {sysctls: {missing.key: 1}}\n":                     fault.Sysctl,
		"disks: {data: [{lun: 5, label: d, mountPoint: /mnt/data}]}\n": fault.DiskMissing,
	} {
		t.Run(body, func(t *testing.T) {
			onVM(t, func(t *testing.T, v *vm) {
				v.join("")
				v.configure(body)
				v.want(v.boot(), report.LastGood, code)
				if v.node.Sysctls["vm.max_map_count"] != "262144" {
					t.Error("the last good config is not in force")
				}
			})
		})
	}
}

func TestDisksAreMountedUnderStateThatIsTooNew(t *testing.T) {
	onVM(t, func(t *testing.T, v *vm) {
		v.node.Attached[5] = true
		v.join(mirror + "disks: {data: [{lun: 5, label: d, mountPoint: /mnt/data}]}\n")
		v.write(state.Node.State, `{"format":9}`)
		v.want(v.boot(), report.Failed, fault.StateTooNew)
		if !v.node.Mounts["/mnt/data"] {
			t.Error("the services cannot start without their disk")
		}
	})
}

func TestBadChangeAtBootIsRolledBackAndHeld(t *testing.T) {
	onVM(t, func(t *testing.T, v *vm) {
		v.join("")
		good := v.read(kubeletflags.ConfigFile)
		v.configure(poisoned)
		v.want(v.boot(), report.Changed, "")
		v.want(v.Confirm(t.Context()), report.RolledBack, fault.Unhealthy)

		v.configure("# a comment is no change\n" + poisoned)
		if run := v.boot(); run.Error != nil || !strings.Contains(text(run.Warnings), string(fault.Held)) || v.read(kubeletflags.ConfigFile) != good {
			t.Fatalf("the rollback is not held: %s", text(run))
		}

		v.configure("kubelet: {maxPods: 50}\n")
		v.want(v.boot(), report.Changed, "")
		v.want(v.Confirm(t.Context()), report.Unchanged, "")
		if record := v.Record(); record.Pending || record.Hold != nil {
			t.Errorf("pending %v, hold %v", record.Pending, record.Hold)
		}
	})
}

func TestFirstConfigIsNeverRolledBack(t *testing.T) {
	onVM(t, func(t *testing.T, v *vm) {
		v.configure(poisoned)
		v.boot()
		v.write(facts.KubeletKubeconfig, "joined")
		v.want(v.Confirm(t.Context()), report.Failed, fault.Unhealthy)
		v.wantKubelet("protectKernelDefaults")
	})
}

func TestRollbackByHandHoldsTeleportToo(t *testing.T) {
	onVM(t, func(t *testing.T, v *vm) {
		v.join(mirror + teleport)
		v.write(tokenFile, "second-token")
		v.want(v.apply(), report.Changed, "")
		v.want(v.Rollback(t.Context(), false), report.Changed, "")
		v.boot()
		v.wantIn("/etc/teleport-join-token", "first-token")

		v.write(passwordFile, "second-password") // a changed secret ends the hold
		v.boot()
		v.wantIn("/etc/teleport-join-token", "second-token")
		v.wantIn("/etc/containerd/config.toml", "second-password")
	})
}

func TestJoiningPrivateControlPlaneGetsItsHostsLineLast(t *testing.T) {
	onVM(t, func(t *testing.T, v *vm) {
		const line = "127.0.0.1 apiserver.shop.example.test"
		v.write("/etc/kubeadm.yml", "kind: JoinConfiguration\n")
		v.join("cluster: {name: shop, baseDomain: example.test, private: true}\nnode: {role: control-plane}\n")
		if strings.Contains(v.read("/etc/hosts"), line) {
			t.Fatal("the join would go to a server that is not there yet")
		}
		v.write(facts.BootstrapSentinel, "success")
		run := v.AfterKubeadm(t.Context())
		v.want(run, report.Changed, "")
		v.boot()
		v.wantIn("/etc/hosts", line)
		if run.Generation != 1 {
			t.Errorf("it made generation %d", run.Generation)
		}
	})
}

func TestKubeletStartMergesTaintsAndTightens(t *testing.T) {
	onVM(t, func(t *testing.T, v *vm) {
		v.join("node: {taints: ['ours:NoSchedule']}\n")
		treetest.Write(t, v.dir, kubeletflags.MainConfig, 0o644, "")
		v.write(facts.KubeadmFlags, `KUBELET_KUBEADM_ARGS="--register-with-taints=theirs:NoSchedule"`)
		v.write(config.DefaultFile, "broken: [")
		v.want(v.BeforeKubelet(t.Context()), report.Unchanged, "")
		v.wantIn(kubeletflags.StartEnvFile, "theirs:NoSchedule,ours:NoSchedule")
		if info, err := os.Stat(v.dir + kubeletflags.MainConfig); err != nil || info.Mode() != 0o600 {
			t.Errorf("config.yaml: %v, %v", info, err)
		}
	})
}
