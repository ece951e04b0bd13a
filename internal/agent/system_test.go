package agent_test

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/nodeagent/nodeagent/internal/agent/report"
	"github.com/nodeagent/nodeagent/internal/format/castore"
	"github.com/nodeagent/nodeagent/internal/format/castore/castoretest"
	"github.com/nodeagent/nodeagent/internal/host/treetest"
	"github.com/nodeagent/nodeagent/internal/model/fault"
	"github.com/nodeagent/nodeagent/internal/model/paths"
)

const (
	caFile     = "/etc/nodeagent/corp-ca.pem"
	trustCorp  = "trust: {certificates: {corp: {file: " + caFile + "}}}\n"
	teleportCA = paths.TeleportCADir + "/corp.pem"
)

// withStore gives the machine Flatcar's store and a CA's file, and returns a check that the store is as it was.
func (v *vm) withStore() (ca castoretest.CA, untouched func()) {
	castoretest.Flatcar(v.t, v.dir)
	ca = castoretest.New(v.t, "Corp", 1)
	v.write(caFile, ca.PEM())
	before := treetest.Read(v.t, v.dir+castore.Dir)
	return ca, func() {
		v.t.Helper()
		if diff := cmp.Diff(before, treetest.Read(v.t, v.dir+castore.Dir)); diff != "" || v.Root.Exists(paths.TeleportCADir) {
			v.t.Fatalf("Teleport has a copy: %v; the store: %s", v.Root.Exists(paths.TeleportCADir), diff)
		}
	}
}

// wantCalls fails unless these calls have been made in this order, and forgets all calls.
func (v *vm) wantCalls(want ...string) {
	v.t.Helper()
	got := slices.DeleteFunc(slices.Clone(v.node.Calls), func(call string) bool { return !slices.Contains(want, call) })
	if !slices.Equal(got, want) {
		v.t.Fatalf("want %q among %q", want, v.node.Calls)
	}
	v.node.Calls = nil
}

func TestACAComesAndGoes(t *testing.T) {
	onVM(t, func(t *testing.T, v *vm) {
		ca, untouched := v.withStore()
		v.join(teleport)
		v.configure(teleport + trustCorp)
		v.node.Calls = nil
		v.want(v.apply(), report.Changed, "")
		if slices.Contains(v.node.Calls, "queue restart teleport.service") {
			t.Error("Teleport's sessions were ended")
		}
		v.wantCalls("update-trust", "restart containerd.service", "restart kubelet.service", "queue reload teleport.service")
		v.wantIn(castore.Bundle, ca.PEM())
		v.wantIn(ca.Link(), ca.PEM())
		v.want(v.apply(), report.Unchanged, "")

		next := castoretest.New(t, "Next", 1)
		v.write(caFile, next.PEM())
		v.want(v.apply(), report.Changed, "")
		if v.wantIn(castore.Bundle, next.PEM()); strings.Contains(v.read(castore.Bundle), ca.PEM()) {
			t.Error("the old CA is still in the bundle")
		}
		if run := v.Rollback(t.Context(), false); run.Error != nil || strings.Contains(v.read(castore.Bundle), next.PEM()) {
			t.Fatalf("after the rollback: %s\n%s", text(run), v.read(castore.Bundle))
		}
		v.wantIn(castore.Bundle, ca.PEM())

		v.configure(teleport)
		v.want(v.apply(), report.Changed, "")
		untouched()
	})
}

func TestAFailedChangeTakesItsCABack(t *testing.T) {
	onVM(t, func(_ *testing.T, v *vm) {
		_, untouched := v.withStore()
		v.join(teleport)
		v.configure(teleport + trustCorp + poisoned)
		v.want(v.apply(), report.RolledBack, fault.Unhealthy)
		untouched()
	})
}

func TestAKilledRunTakesItsCABack(t *testing.T) {
	onVM(t, func(t *testing.T, v *vm) {
		ca, untouched := v.withStore()
		v.join("")
		v.configure(trustCorp)
		killed := errors.New("killed")
		v.node.Intercept = func(op, _ string) error {
			if op == "restart" {
				panic(killed)
			}
			return nil
		}
		func() {
			defer func() { _ = recover() }()
			v.apply()
		}()
		v.wantIn(castore.Bundle, ca.PEM())
		v.node.Intercept = nil
		v.configure("")
		if run := v.boot(); run.Error != nil {
			t.Fatal(text(run))
		}
		untouched()
	})
}

func TestACAGoesAfterTheStateIsLost(t *testing.T) {
	onVM(t, func(t *testing.T, v *vm) {
		ca, _ := v.withStore()
		v.join(teleport + trustCorp)
		if err := os.RemoveAll(v.dir + paths.StateDir); err != nil {
			t.Fatal(err)
		}
		v.configure(teleport)
		v.want(v.apply(), report.Changed, "")
		if strings.Contains(v.read(castore.Bundle)+v.read(ca.Link())+v.read(teleportCA), ca.PEM()) {
			t.Errorf("the CA is still there:\n%s", treetest.Read(t, v.dir+castore.Dir))
		}
	})
}

func TestApplyRepairsTheBundle(t *testing.T) {
	onVM(t, func(_ *testing.T, v *vm) {
		ca, _ := v.withStore()
		v.join(trustCorp)
		v.write(castore.Bundle, "# theirs\n")
		v.want(v.apply(), report.Changed, "")
		v.wantIn(castore.Bundle, "# theirs\n"+castore.Header+ca.PEM())
	})
}

func TestTeleportHasTheCABeforeTheNodeDoes(t *testing.T) {
	onVM(t, func(t *testing.T, v *vm) {
		ca, _ := v.withStore()
		v.configure(teleport + "kubelet: {maxPods: -1}\ntrust: {certificates: {corp: {file: " + caFile + "}, bad: text}}\n")
		v.want(v.TeleportInit(t.Context()), report.Changed, "")
		v.wantIn(teleportCA, ca.PEM())
		v.wantIn("/etc/systemd/system/teleport.service.d/50-nodeagent-trust.conf", ":"+paths.TeleportCADir+"\n")

		// A CA that goes bad stays as it was, and holds nothing else up.
		v.configure(teleport + trustCorp)
		for i, content := range []string{"", "no certificate"} {
			token := strings.Repeat("new-token", i+1)
			v.write(caFile, content)
			v.write(tokenFile, token)
			v.want(v.TeleportInit(t.Context()), report.Changed, "")
			v.wantIn(teleportCA, ca.PEM())
			v.wantIn(paths.TeleportToken, token)
		}
	})
}

func TestATimeDaemonThatIsYetToStartGetsTheServers(t *testing.T) {
	onVM(t, func(t *testing.T, v *vm) {
		v.write(paths.VendorUnitDir+"/chronyd.service", "")
		v.configure("time: {servers: [a.test]}\n")
		v.node.Queued[paths.ChronydUnit] = true
		v.want(v.Boot(t.Context()), report.Changed, "")
		v.wantCalls("queue restart chronyd.service")

		v.node.FinishBoot()
		v.configure("time: {servers: [b.test]}\n")
		v.want(v.apply(), report.Changed, "")
		v.wantCalls("restart chronyd.service")
	})
}

func TestSSHReturnsWhenTheKeyIsDropped(t *testing.T) {
	const mask = "/etc/systemd/system/sshd.socket"
	for name, imageMasks := range map[string]bool{"enabled": false, "masked by the image": true} {
		t.Run(name, func(t *testing.T) {
			onVM(t, func(t *testing.T, v *vm) {
				v.write(paths.VendorUnitDir+"/sockets.target.wants/sshd.socket", "")
				v.join("")
				if imageMasks {
					treetest.Link(t, v.dir, mask, os.DevNull)
				} else {
					v.node.Running["sshd.socket"] = ""
				}
				listens := func() bool { _, ok := v.node.Running["sshd.socket"]; return ok }
				v.configure("hardening: {ssh: false}\n")
				v.want(v.apply(), report.Changed, "")
				if target, _ := os.Readlink(v.dir + mask); target != os.DevNull || listens() {
					t.Fatalf("sshd.socket leads to %q, and listens: %v", target, listens())
				}
				v.configure("")
				v.want(v.apply(), report.Changed, "")
				if _, started := v.node.Running["sshd.service"]; started || listens() == imageMasks {
					t.Errorf("running: %q", v.node.Running)
				}
			})
		})
	}
}
