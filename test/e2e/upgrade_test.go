//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/nodeagent/nodeagent/internal/diagnose/verify"
	"github.com/nodeagent/nodeagent/internal/engine/state"
	"github.com/nodeagent/nodeagent/internal/format/kubeletconf"
	"github.com/nodeagent/nodeagent/internal/format/kubeletflags"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/fault"
	"github.com/nodeagent/nodeagent/test/lab"
)

const (
	// lostFlag is one that kubelet 1.29 takes, and that stops 1.30. The lab has no 1.35, which loses ours.
	lostFlag = "--azure-container-registry-config"
	// oldGate is rendered for 1.29 alone.
	oldGate = `"ImageMaximumGCAge"`
)

// TestMachineChanges changes what lies under a joined node: its kubelet, its size and nodeagent's state. Each step
// builds on the one before.
func TestMachineChanges(t *testing.T) {
	l := lab.New(t, lab.Options{Kubernetes: "1.29.4", Containerd: "1.7"})
	imageFlags := lab.File{Path: "/etc/default/kubelet", Content: "KUBELET_EXTRA_ARGS=" + lostFlag + "=/etc/no-such-file.json\n"}
	n := node{l, l.Boot(lab.Machine{
		Files:    append([]lab.File{imageFlags}, imageBuilderFiles...),
		Ignition: renderIgnition(t, l, download(l), "kubelet: {imageMaximumGCAge: 168h, config: {cpuManagerPolicy: static}}\n"),
	})}
	n.WaitJoined()
	n.waitReady()

	n.Step(t, "an upgraded kubelet starts, and is rolled back", func(t *testing.T) { testKubeletUpgrade(t, n) })
	n.Step(t, "the static CPU manager outlives a resize", func(t *testing.T) { testStaticResize(t, n) })
	n.Step(t, "the state directory is lost", func(t *testing.T) { testLostState(t, n) })
}

// checkpointRemovals counts the start hook's notes in this boot.
func (n node) checkpointRemovals() int {
	return len(linesWith(n.Run("journalctl --sync; journalctl -b -q -t nodeagent"), kubeletconf.CPUCheckpoint+" may not fit"))
}

func testKubeletUpgrade(t *testing.T, n node) {
	const files = "cat " + kubeletflags.EnvFile + " " + kubeletDropIn
	commandLine := func() string {
		return n.Run(`tr '\0' ' ' </proc/` + n.property(desired.Kubelet, "MainPID") + "/cmdline")
	}
	n.putLayer("kubelet: {maxPods: 60}\n")
	n.mendWith(t, "rm -f "+layerFile)
	n.nodeagent(t, "apply")
	contains(t, "the old kubelet's flags", commandLine(), lostFlag)
	contains(t, "its files", n.Run(files), oldGate)

	n.Run("ln -f /opt/lab/kubernetes-1.30.3/kubelet /opt/bin/kubelet; systemctl restart kubelet")
	n.WaitFor("curl -sf http://127.0.0.1:10248/healthz")
	lacks(t, "the new kubelet's flags", commandLine(), lostFlag)
	lacks(t, "its files", n.Run(files), lostFlag, oldGate)
	equal(t, "its maxPods", n.configz().MaxPods, 60)

	pod := n.runPod(t, "stays", appImage)
	removals := n.checkpointRemovals()
	n.nodeagent(t, "rollback")
	lacks(t, "the files after the rollback", n.Run(files), lostFlag, oldGate)
	equal(t, "maxPods after the rollback", n.configz().MaxPods, 50)
	n.keptRunning(t, "stays", pod)
	equal(t, "removals of the checkpoint under a pod", n.checkpointRemovals(), removals)
}

func testStaticResize(t *testing.T, n node) {
	contains(t, "the checkpoint", n.Run("cat "+kubeletconf.CPUCheckpoint), `"static"`, `"0-1"`)
	n.Shutdown()
	n.SetSize(lab.Size{CPUs: 3})
	n.Start()
	resized := n.waitReady()
	equal(t, "the kubelet", resized.Status.NodeInfo.KubeletVersion, "v1.30.3")
	equal(t, "CPUs", resized.Status.Capacity.CPU, "3")
	contains(t, "the new checkpoint", n.Run("cat "+kubeletconf.CPUCheckpoint), `"static"`, `"0-2"`)
	equal(t, "removals of the checkpoint", n.checkpointRemovals(), 1)
	lacks(t, "the kubelet's log", n.Run("journalctl -b -q -u kubelet"), "invalid state")
}

func testLostState(t *testing.T, n node) {
	const dir = "/etc/containerd/certs.d/old.lab.test"
	n.putLayer("containerd: {registries: {old.lab.test: {fallback: true}}}\n")
	n.nodeagent(t, "apply")
	running := n.invocations()
	stale := strings.Fields(n.Run("ls " + dir + "/*")) // hosts.toml, and the CA of _default's mirror
	n.Run("test -s " + dir + "/hosts.toml; rm -r " + state.Home + " " + layerFile)

	findings := func(exitCode int) string {
		return fmt.Sprint(decode[verify.Report](t, n, exitCode, "nodeagent verify -o json").Findings)
	}
	contains(t, "the findings", findings(3), string(fault.StateDamaged), string(fault.FileUnwanted), dir)
	equal(t, "what apply changes", changed(n.nodeagent(t, "apply"), "file", "link"), stale)
	n.Run("test ! -e " + dir)
	lacks(t, "the findings after apply", findings(0), string(fault.StateDamaged), string(fault.FileUnwanted))
	equal(t, "the services", n.invocations(), running)
}
