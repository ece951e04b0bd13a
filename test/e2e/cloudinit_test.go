//go:build e2e

package e2e

import (
	"strings"
	"testing"

	"github.com/nodeagent/nodeagent/internal/desired"
	"github.com/nodeagent/nodeagent/test/lab"
)

func bootCloudInit(t *testing.T, l *lab.Lab, userData string, disks ...lab.Disk) node {
	t.Helper()
	return node{l, l.Boot(lab.Machine{Files: imageBuilderFiles, Disks: disks, CloudConfig: l.CloudConfig(lab.Bootstrap{}, userData)})}
}

// TestCloudInit has the oldest kubelet and containerd. Both are started before nodeagent has arrived.
func TestCloudInit(t *testing.T) {
	l := lab.New(t, lab.Options{Kubernetes: "1.29.4", Containerd: "1.7"})
	n := bootCloudInit(t, l, render(t, l, "cloud-init", download(l), withKubeletDisk, "kubelet: {imageMaximumGCAge: 168h}\n"), lab.Disk{LUN: 0})
	n.WaitJoined()
	object := n.waitReady()

	n.Step(t, "no unit failed", func(t *testing.T) {
		empty(t, "failed units", n.WaitBooted())
		n.noOrderingCycle(t)
		equal(t, "the boot's confirmation", n.record(t, "confirm").ErrorCode, "")
	})
	n.Step(t, "the Node is as planned", func(t *testing.T) {
		equal(t, "the kubelet", object.Status.NodeInfo.KubeletVersion, "v1.29.4")
		contains(t, "the runtime", object.Status.NodeInfo.ContainerRuntimeVersion, "containerd://1.7.")
		n.matchesPlan(t, object)
	})
	n.Step(t, "a pod runs from the mirror", func(t *testing.T) { n.pulls(t, "first") })
	n.Step(t, "containerd restarted at most once", func(t *testing.T) {
		if starts := n.starts(t).count(desired.Containerd); starts != 1 && starts != 2 {
			t.Errorf("it started %d times", starts)
		}
	})
	n.Step(t, "verify finds nothing", func(t *testing.T) { testVerifyHealthy(t, n) })
	n.Step(t, "status finds nothing", func(t *testing.T) { testStatusHealthy(t, n) })
	n.Step(t, "the rest is in place", func(t *testing.T) {
		contains(t, "the disk", n.mounted("/var/lib/kubelet"), "kubelet_disk")
		equal(t, "the mode of /var/lib/kubelet", n.Run("stat -c %a /var/lib/kubelet"), "750")
		equal(t, "locksmithd", n.unitState("locksmithd"), "masked inactive")
		n.teleportRuns(t)
	})
}

func TestCloudInitStopsAtAnInvalidConfig(t *testing.T) {
	l := lab.New(t, newest)
	// render refuses a config with a typo, so the typo comes in a layer of its own.
	userData := strings.Replace(render(t, l, "cloud-init", download(l)), "\nwrite_files:\n",
		"\nwrite_files:\n  - {path: "+layerFile+", content: '"+strings.TrimSpace(withTypo)+"'}\n", 1)
	n := bootCloudInit(t, l, userData)
	n.WaitBooted()
	stoppedAtTypo(t, n)
	lacks(t, "cloud-init's output", n.Run("journalctl -b -u cloud-final"), "[preflight]")
}
