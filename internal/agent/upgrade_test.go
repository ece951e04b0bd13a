package agent_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/nodeagent/nodeagent/internal/agent/report"
	"github.com/nodeagent/nodeagent/internal/config"
	"github.com/nodeagent/nodeagent/internal/engine/state"
	"github.com/nodeagent/nodeagent/internal/format/kubeletconf"
	"github.com/nodeagent/nodeagent/internal/format/kubeletflags"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

const (
	pauseFlag = "--pod-infra-container-image"
	// withMaximumAge needs a feature gate on kubelet 1.29 alone.
	withMaximumAge = "kubelet: {imageMaximumGCAge: 168h, maxPods: %d}\n"
	maximumAgeGate = `"ImageMaximumGCAge"`
)

func (v *vm) installKubelet(minor int) { v.Stated.Kubelet = &facts.Version{Major: 1, Minor: minor} }

func (v *vm) wantNotIn(name, text string) {
	v.t.Helper()
	if strings.Contains(v.read(name), text) {
		v.t.Fatalf("%s has %q:\n%s", name, text, v.read(name))
	}
}

func TestUpgradedKubeletStartsWithoutAnApply(t *testing.T) {
	onVM(t, func(t *testing.T, v *vm) {
		v.installKubelet(29)
		v.join(mirror + fmt.Sprintf(withMaximumAge, 50))
		v.wantKubelet(maximumAgeGate)
		v.write(facts.KubeadmFlags, `KUBELET_KUBEADM_ARGS="--cloud-config=x `+pauseFlag+`=p --v=2"`)
		v.want(v.BeforeKubelet(t.Context()), report.Unchanged, "")

		v.installKubelet(35)
		good := v.read(config.DefaultFile)
		v.write(config.DefaultFile, "broken: [")
		v.node.Calls = nil
		v.want(v.BeforeKubelet(t.Context()), report.Changed, "")
		v.wantNotIn(kubeletflags.ConfigFile, maximumAgeGate)
		v.wantNotIn(kubeletflags.StartEnvFile, pauseFlag)
		v.wantIn(kubeletflags.StartEnvFile, `KUBELET_KUBEADM_ARGS="--v=2"`)
		v.want(v.BeforeKubelet(t.Context()), report.Unchanged, "")
		if len(v.node.Calls) > 0 || v.Record().Current.Number != 1 {
			t.Errorf("the hook called %v, and left generation %d", v.node.Calls, v.Record().Current.Number)
		}
		v.write(config.DefaultFile, good)
		v.want(v.apply(), report.Unchanged, "")
	})
}

func TestUpgradedKubeletIsSparedAGateThatItHasLost(t *testing.T) {
	onVM(t, func(t *testing.T, v *vm) {
		const gate = "CloudDualStackNodeIPs"
		v.installKubelet(29)
		v.join("kubelet: {featureGates: {" + gate + ": true}}\n")
		v.wantKubelet(gate)
		v.installKubelet(34)
		if run := v.BeforeKubelet(t.Context()); !strings.Contains(text(run.Problems), "it is left out") {
			t.Errorf("the hook says %s", text(run))
		}
		v.wantNotIn(kubeletflags.ConfigFile, gate)
		v.wantWarning(v.boot(), fault.ConfigInvalid)
		v.wantNotIn(kubeletflags.ConfigFile, gate)
	})
}

func TestStartHookLeavesAHandEditWhileTheKubeletIsTheSame(t *testing.T) {
	onVM(t, func(t *testing.T, v *vm) {
		v.installKubelet(34)
		v.join("")
		v.write(kubeletflags.ConfigFile, "edited")
		v.Stated.Kubelet.Patch = 7
		v.want(v.BeforeKubelet(t.Context()), report.Unchanged, "")
		v.wantKubelet("edited")
	})
}

func TestRollbackFitsAnotherContainerd(t *testing.T) {
	onVM(t, func(_ *testing.T, v *vm) {
		v.Stated.Containerd = &facts.Version{Major: 2, Minor: 1}
		v.join(mirror)
		v.write(passwordFile, "second-password")
		v.want(v.apply(), report.Changed, "")
		v.Stated.Containerd = &facts.Version{Major: 1, Minor: 7}
		v.rollback()
		v.wantIn("/etc/containerd/config.toml", "version = 2")
		v.wantIn("/etc/containerd/config.toml", "first-password")
	})
}

func TestRemovedFlagsAreLeftOutWithoutAnyState(t *testing.T) {
	onVM(t, func(t *testing.T, v *vm) {
		v.installKubelet(35)
		v.write(kubeletflags.EnvFile, `KUBELET_EXTRA_ARGS="--v=2 `+pauseFlag+`=p"`)
		v.write(facts.KubeadmFlags, `KUBELET_KUBEADM_ARGS="`+pauseFlag+`=p --node-ip=::"`)
		v.write(state.Node.State, `{"format":9}`)
		v.want(v.BeforeKubelet(t.Context()), report.Unchanged, "")
		v.wantIn(kubeletflags.StartEnvFile, "KUBELET_EXTRA_ARGS=\"--v=2\"\nKUBELET_KUBEADM_ARGS=\"--node-ip=::\"\n")
	})
}

func TestRollbackAfterAnUpgradeFitsTheNewKubelet(t *testing.T) {
	for name, between := range map[string]func(*vm){
		"at once":         func(*vm) {},
		"after a restart": func(v *vm) { v.BeforeKubelet(v.t.Context()) },
	} {
		t.Run(name, func(t *testing.T) {
			onVM(t, func(_ *testing.T, v *vm) {
				v.installKubelet(29)
				v.join(mirror + fmt.Sprintf(withMaximumAge, 50))
				v.write(passwordFile, "second-password")
				v.configure(mirror + fmt.Sprintf(withMaximumAge, 60))
				v.want(v.apply(), report.Changed, "")
				v.installKubelet(35)
				between(v)
				v.rollback()
				v.wantKubelet(`"maxPods": 50`)
				v.wantNotIn(kubeletflags.ConfigFile, maximumAgeGate)
				v.wantIn("/etc/containerd/config.toml", "first-password")
			})
		})
	}
}

func TestStaleCheckpointsGoWhileNoContainerExists(t *testing.T) {
	cpu, memory := kubeletconf.CPUCheckpoint, kubeletconf.MemoryCheckpoint
	const fourCPUs = `{"policyName":"static","defaultCpuSet":"0,3","entries":{"pod":{"init":"1","app":"1-2"}},"checksum":1}`
	ofMemory := func(bytes int64) string {
		node := fmt.Sprintf(`{"memoryMap":{"hugepages-2Mi":{"total":0},"memory":{"total":%d}}}`, bytes/2)
		return `{"policyName":"Static","machineState":{"0":` + node + `,"1":` + node + `},"checksum":1}`
	}
	for name, c := range map[string]struct {
		file, content          string
		older, container, kept bool
	}{
		"as many CPUs":        {file: cpu, content: fourCPUs, kept: true},
		"fewer CPUs":          {file: cpu, content: `{"policyName":"static","defaultCpuSet":"0-1"}`},
		"more CPUs":           {file: cpu, content: `{"policyName":"static","defaultCpuSet":"0-7"}`},
		"in use":              {file: cpu, content: `{"policyName":"static","defaultCpuSet":"0-7"}`, container: true, kept: true},
		"other settings":      {file: cpu, content: fourCPUs, older: true},
		"no policy":           {file: cpu, content: `{"policyName":"none","defaultCpuSet":""}`, older: true, kept: true},
		"damaged":             {file: cpu, content: `{"policyName":"sta`},
		"as much memory":      {file: memory, content: ofMemory(16 << 30), kept: true},
		"a few pages more":    {file: memory, content: ofMemory(16<<30 + 8192)},
		"no policy of memory": {file: memory, content: `{"policyName":"None","machineState":{}}`, kept: true},
	} {
		t.Run(name, func(t *testing.T) {
			onVM(t, func(t *testing.T, v *vm) {
				v.join("")
				v.write(c.file, c.content)
				if c.container {
					v.write("/run/containerd/io.containerd.runtime.v2.task/k8s.io/1f/config.json", "")
				}
				if c.older {
					if err := os.Chtimes(v.dir+c.file, time.Time{}, time.Unix(1, 0)); err != nil {
						t.Fatal(err)
					}
				}
				run := v.BeforeKubelet(t.Context())
				v.want(run, report.Unchanged, "")
				if v.Root.Exists(c.file) != c.kept || strings.Contains(text(run.Notes), c.file) == c.kept {
					t.Errorf("want it kept: %v; got %s", c.kept, text(run))
				}
			})
		})
	}
}

func TestBootChangesAManagersPolicy(t *testing.T) {
	onVM(t, func(t *testing.T, v *vm) {
		v.join("")
		v.write(kubeletconf.CPUCheckpoint, `{"policyName":"none","defaultCpuSet":""}`)
		v.configure("kubelet: {config: {cpuManagerPolicy: static}}")
		v.want(v.boot(), report.Changed, "")
		v.BeforeKubelet(t.Context())
		if v.Root.Exists(kubeletconf.CPUCheckpoint) {
			t.Error("the checkpoint of the old policy is still there")
		}
	})
}
