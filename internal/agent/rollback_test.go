package agent_test

import (
	"os"
	"strings"
	"testing"

	"github.com/nodeagent/nodeagent/internal/agent/report"
	"github.com/nodeagent/nodeagent/internal/engine/state"
	"github.com/nodeagent/nodeagent/internal/host/hosttest"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

func (v *vm) rollback() {
	v.t.Helper()
	v.want(v.Rollback(v.t.Context(), false), report.Changed, "")
}

func TestRollbackAfterAResizeFitsTheNewSize(t *testing.T) {
	onVM(t, func(_ *testing.T, v *vm) {
		v.join("kubelet: {maxPods: 50}\n")
		v.configure("kubelet: {maxPods: 60}\n")
		v.apply()
		v.Stated.CPUs = 2
		v.boot()
		v.rollback()
		v.wantKubelet(`"maxPods": 50`)
		v.wantKubelet(`"cpu": "110m"`)
	})
}

func TestRollbackUndoesWhatTeleportInitDid(t *testing.T) {
	onVM(t, func(_ *testing.T, v *vm) {
		v.join(teleport)
		v.configure(teleport + "kubelet: {maxPods: 60}\n")
		v.apply()
		v.configure(strings.Replace(teleport, "teleport.test", "wrong.test", 1) + "kubelet: {maxPods: 60}\n")
		v.boot()
		v.wantIn("/etc/teleport.yaml", "wrong.test")
		v.rollback()
		v.boot()
		v.wantIn("/etc/teleport.yaml", "teleport.test")
		v.wantKubelet(`"maxPods": 60`)
	})
}

func TestUnconfirmedBootsRollBackTogether(t *testing.T) {
	onVM(t, func(t *testing.T, v *vm) {
		v.join("")
		good := v.whole()
		for _, body := range []string{poisoned, poisoned + mirror} {
			v.configure(body)
			v.boot()
		}
		v.want(v.Confirm(t.Context()), report.RolledBack, fault.Unhealthy)
		v.same("the node is not as it was confirmed", good, v.whole())
	})
}

func TestRollbackAfterAKillUndoesOnlyThatApply(t *testing.T) {
	onVM(t, func(t *testing.T, v *vm) {
		v.join("kubelet: {maxPods: 50}\n")
		before := v.read(state.Node.State)
		v.configure("kubelet: {maxPods: 60}\n")
		v.apply()
		v.write(state.Node.WAL, v.read(state.Node.State)) // as just before the commit
		v.write(state.Node.State, before)
		if dry := v.Rollback(t.Context(), true); len(dry.Changes) != 1 {
			t.Errorf("the dry run says %s", text(dry))
		}
		v.rollback()
		v.boot()
		v.wantKubelet(`"maxPods": 50`)
	})
}

func TestHoldKeepsANodeFromJoiningAndARotationFromEndingIt(t *testing.T) {
	onVM(t, func(t *testing.T, v *vm) {
		v.join(mirror)
		v.configure(mirror + poisoned)
		v.want(v.apply(), report.RolledBack, fault.Unhealthy)
		v.want(v.Apply(t.Context(), newPassword("rotated")), report.Failed, fault.Held)
		if err := os.Remove(v.dir + facts.KubeletKubeconfig); err != nil {
			t.Fatal(err)
		}
		v.want(v.boot(), report.Failed, fault.Held)
	})
}

func TestKubeletIsCheckedAfterContainerdRestarts(t *testing.T) {
	onVM(t, func(_ *testing.T, v *vm) {
		v.join(mirror)
		v.write(passwordFile, "second-password")
		v.node.Intercept = func(op, _ string) error {
			if op == "restart" {
				v.node.Running[desired.Kubelet] = hosttest.Poison
			}
			return nil
		}
		v.want(v.apply(), report.RolledBack, fault.Unhealthy)
		v.wantIn("/etc/containerd/config.toml", "first-password")
	})
}
