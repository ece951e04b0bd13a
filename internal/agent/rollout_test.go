package agent_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/nodeagent/nodeagent/internal/agent"
	"github.com/nodeagent/nodeagent/internal/agent/report"
	"github.com/nodeagent/nodeagent/internal/config"
	"github.com/nodeagent/nodeagent/internal/model/fault"
	"github.com/nodeagent/nodeagent/internal/model/paths"
)

// rollOut starts a pod, and wants its probe to pass or to say why not.
func (v *vm) rollOut(generation int, body, why string, secrets ...config.Source) agent.RolloutPod {
	v.t.Helper()
	pod := agent.RolloutPod{UID: strconv.Itoa(generation), Paced: generation > 1, Revision: config.Rollout{Config: []byte(header + body), SecretFiles: secrets}}
	if len(secrets) > 0 {
		pod.Revision.SecretsRevision = "secrets-" + pod.UID
	}
	if _, err := v.RollOut(v.t.Context(), pod); err != nil {
		v.t.Fatal(err)
	}
	v.wantProbe(pod, why)
	return pod
}

func (v *vm) wantProbe(pod agent.RolloutPod, why string) {
	v.t.Helper()
	if err := v.RolledOut(v.t.Context(), pod); (err == nil) != (why == "") || err != nil && !strings.Contains(err.Error(), why) {
		v.t.Fatalf("the probe says %v, want %q", err, why)
	}
}

const fewPods = "kubelet: {maxPods: 31}\n"

func TestANewDaemonSetChangesNoNode(t *testing.T) {
	onVM(t, func(t *testing.T, v *vm) {
		v.write(paths.Identity, "node: {role: worker, pool: a}")
		v.join("")
		const pool = "node: {pool: a}\n"
		v.node.Calls = nil
		v.rollOut(1, pool+fewPods, "all nodes at once")
		// Pods that are not ready are replaced all at once as well.
		v.rollOut(2, pool+fewPods, "all nodes at once")
		v.rollOut(3, pool, "")
		if len(v.node.Calls) > 0 {
			t.Fatalf("got %v", v.node.Calls)
		}
		v.rollOut(4, pool+fewPods, "")
		v.wantKubelet("31")
		v.rollOut(5, "node: {pool: b}", "needs new nodes")
		v.wantKubelet("31")
	})
}

func TestANewNodeCatchesUpForGood(t *testing.T) {
	onVM(t, func(t *testing.T, v *vm) {
		v.join(teleport)
		pod := v.rollOut(7, teleport+fewPods, "", config.Source{Name: tokenFile, Data: []byte("second-token")})
		v.configure(teleport) // as cloud-init does on each boot
		v.write(tokenFile, "first-token\n")
		v.boot()
		v.wantProbe(pod, "")
		v.wantKubelet("31")

		v.rollOut(8, teleport, "")
		state := v.Snapshot(t.Context(), agent.FilesOnly).State
		if v.wantIn(paths.TeleportToken, "second-token"); state.SecretsRevision != "secrets-7" {
			t.Errorf("got %+v", state)
		}
	})
}

func TestABadRevisionIsTriedOnce(t *testing.T) {
	for body, why := range map[string]string{
		poisoned: "rolled-back: SERVICE_UNHEALTHY",
		"kubelet: {kubeReserved: {formula: fixed, cpu: 100m, memory: 64Gi}}": "refused: CONFIG_INVALID",
	} {
		t.Run(why, func(t *testing.T) {
			onVM(t, func(t *testing.T, v *vm) {
				v.join("")
				v.rollOut(2, fewPods, "")
				v.rollOut(3, body, why)
				v.node.Calls = nil
				if v.rollOut(3, body, why); len(v.node.Calls) > 0 {
					t.Errorf("the same pod did %v", v.node.Calls)
				}
				if run := v.boot(); run.Error != nil {
					t.Errorf("the next boot: %s", text(run))
				}
				v.wantKubelet("31")
				v.rollOut(4, fewPods, "")
				if hold := v.Snapshot(t.Context(), agent.FilesOnly).State.Hold; hold != nil {
					t.Errorf("after the undo: %+v", hold)
				}
			})
		})
	}
}

func TestARevisionWaitsForItsReboot(t *testing.T) {
	onVM(t, func(t *testing.T, v *vm) {
		v.join("")
		v.node.Calls = nil
		pod := v.rollOut(2, "kubelet: {config: {cpuManagerPolicy: static}}", "needs a reboot")
		if len(v.node.Calls) > 0 {
			t.Errorf("got %v", v.node.Calls)
		}
		v.want(v.boot(), report.Changed, "")
		v.wantProbe(pod, "yet to be confirmed")
		v.Confirm(t.Context())
		v.wantProbe(pod, "")
	})
}

func TestADamagedRolloutStrandsNoNode(t *testing.T) {
	onVM(t, func(_ *testing.T, v *vm) {
		v.join("")
		v.rollOut(2, fewPods, "")
		v.write(paths.Rollout, `{"config": "`)
		v.want(v.boot(), report.LastGood, fault.ConfigInvalid)
		v.wantKubelet("31")
		v.rollOut(3, fewPods, "")
		v.want(v.boot(), report.Changed, "")
	})
}
