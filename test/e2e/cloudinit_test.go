//go:build e2e

package e2e

import (
	"testing"

	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/test/lab"
)

// cloudInitLog has the output of runcmd, and so of kubeadm.
const cloudInitLog = "journalctl -b -u 'cloud-*'"

func machinePoolData(t *testing.T, l *lab.Lab, layers ...string) string {
	t.Helper()
	return l.BootstrapData(inject(t, l, "machine-pool.yaml", append([]string{asWorker}, layers...)))
}

// TestCloudInit has the oldest kubelet and containerd. Both are started before nodeagent has arrived.
func TestCloudInit(t *testing.T) {
	l := lab.New(t, lab.Options{Kubernetes: "1.29.4", Containerd: "1.7"})
	n := node{l, l.Boot(lab.Machine{
		Files:       imageBuilderFiles,
		Disks:       []lab.Disk{{LUN: 0}},
		CloudConfig: machinePoolData(t, l, withKubeletDisk, withLargeBundle(l), "kubelet: {imageMaximumGCAge: 168h}\n"),
	})}
	n.WaitJoined()
	object := n.waitReady()

	n.Step(t, "no unit failed", func(t *testing.T) {
		empty(t, "failed units", n.WaitBooted())
		n.noOrderingCycle(t)
		contains(t, "cloud-init's output", n.Run(cloudInitLog), "[preflight]")
		equal(t, "the boot's confirmation", n.record(t, "confirm").ErrorCode, "")
	})
	n.Step(t, "the Node is as planned", func(t *testing.T) {
		equal(t, "the kubelet", object.Status.NodeInfo.KubeletVersion, "v1.29.4")
		contains(t, "the runtime", object.Status.NodeInfo.ContainerRuntimeVersion, "containerd://1.7.")
		n.matchesPlan(t, object)
	})
	n.Step(t, "a large config arrived whole", func(t *testing.T) { testLargeBundle(t, n) })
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

// TestCloudInitStopsAtAnInvalidConfig matters because cloud-init goes on after a command that fails.
func TestCloudInitStopsAtAnInvalidConfig(t *testing.T) {
	for name, userData := range map[string]func(*testing.T, *lab.Lab) string{
		"inject": func(t *testing.T, l *lab.Lab) string { return machinePoolData(t, l) },
		"render": func(t *testing.T, l *lab.Lab) string {
			// runcmd is the last key, and the operator adds kubeadm to it.
			return render(t, l, "cloud-init", download(l)) + "  - kubeadm join " + lab.APIEndpoint +
				" --token " + lab.JoinToken + " --discovery-token-unsafe-skip-ca-verification\n"
		},
	} {
		t.Run(name, func(t *testing.T) {
			l := lab.New(t, newest)
			// A config with a typo is refused on the way, so the image has the typo.
			n := node{l, l.Boot(lab.Machine{
				Files:       append([]lab.File{{Path: layerFile, Content: withTypo}}, imageBuilderFiles...),
				CloudConfig: userData(t, l),
			})}
			n.WaitBooted()
			stoppedAtTypo(t, n)
			contains(t, "runcmd", n.Run("cat /var/lib/cloud/instance/scripts/runcmd"), "kubeadm join")
			lacks(t, "cloud-init's output", n.Run(cloudInitLog), "[preflight]")
		})
	}
}
