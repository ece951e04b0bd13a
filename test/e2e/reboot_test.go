//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nodeagent/nodeagent/internal/desired"
	"github.com/nodeagent/nodeagent/internal/fault"
	"github.com/nodeagent/nodeagent/internal/report"
	"github.com/nodeagent/nodeagent/test/lab"
)

// TestReboots takes one joined node through four more boots. The rotated password stays for all of them.
func TestReboots(t *testing.T) {
	l := lab.New(t, newest)
	scratch := lab.Disk{LUN: 1, Image: filepath.Join(t.TempDir(), "scratch.img")}
	blank(t, scratch)
	n := bootIgnition(t, l, lab.Machine{Disks: []lab.Disk{{LUN: 0}, scratch, {LUN: 2}}},
		withTwoDisks, "auditd: {enabled: true, execve: false}\n")
	n.WaitJoined()
	n.waitReady()

	n.Step(t, "a wrong password is refused", func(t *testing.T) { testWrongPassword(t, n) })
	n.Step(t, "a password is rotated under a pod", func(t *testing.T) { testRotation(t, n) })
	n.Step(t, "plain reboot", func(t *testing.T) { testReboot(t, n) })
	n.Step(t, "bad apply and power cut", func(t *testing.T) { testBadApplies(t, n) })
	n.Step(t, "changes made at boot", func(t *testing.T) { testBootChanges(t, n) })
	n.Step(t, "stop and start on another size", func(t *testing.T) { testResize(t, n, scratch) })
}

func testReboot(t *testing.T, n node) {
	// coreos-cloudinit writes the original files again on every boot.
	n.Put(lab.File{Path: passwordFile, Content: lab.RegistryPassword + "\n", Mode: 0o600})
	n.Run("echo rotated-token >/etc/teleport-join-token; echo kept >/var/lib/scratch/data")
	const managed = "/etc /var/lib/nodeagent/state.json"
	writes := n.writes(managed)
	n.Reboot()
	n.waitReady()

	n.Step(t, "a reboot changes nothing", func(t *testing.T) {
		boot := n.lastRun(t)
		empty(t, "failed units", n.WaitBooted())
		empty(t, "changed files", changed(boot, "file", "link"))
		sameLines(t, "files", n.writes(managed), writes)
		equal(t, "the disk's data", n.Run("cat /var/lib/scratch/data"), "kept")
		equal(t, "a floor, which no file sets", n.Run("sysctl -n vm.max_map_count"), "262144")
		n.noOrderingCycle(t)
		s := n.starts(t)
		s.inOrder(t, "nodeagent.service", desired.Containerd, desired.Kubelet)
		equal(t, "starts of containerd and the kubelet", []int{s.count(desired.Containerd), s.count(desired.Kubelet)}, []int{1, 1})
		began, done := s.first(t, "nodeagent.service")
		t.Logf("nodeagent.service took %v; in the process %.0f ms: %v", done-began, boot.Millis, boot.Timings)
	})
	n.Step(t, "audit watches files on a data disk", func(t *testing.T) {
		n.Run("touch /var/lib/kubelet/config.yaml /etc/containerd/touched")
		n.waitAudited("/etc/containerd/touched")
		contains(t, "the audited calls of touch", n.Run(`grep 'comm="touch"' /var/log/audit/audit.log`), `key="kubelet"`)
	})
	n.Step(t, "rotated secrets survive", func(t *testing.T) {
		n.pulls(t, "rebooted")
		starts := n.TeleportStarts()
		equal(t, "Teleport's token", starts[len(starts)-1].Token, "rotated-token")
	})
}

func testResize(t *testing.T, n node, scratch lab.Disk) {
	n.putLayer(withTypo)
	n.Run("touch /var/lib/scratch/lost; chmod 700 /var/lib/kubelet")
	n.Shutdown()
	n.SetSize(lab.Size{CPUs: 3, MemoryMiB: 3072})
	blank(t, scratch)
	n.Start()
	resized := n.waitReady()

	n.Step(t, "a resized node outlives a broken config", func(t *testing.T) {
		boot := n.lastRun(t)
		equal(t, "outcome", boot.Outcome, report.LastGood)
		contains(t, "the console", strings.Join(n.failures(fault.ConfigInvalid), "\n"), "maxPodz", "last good config")
		equal(t, "CPUs", resized.Status.Capacity.CPU, "3")
		equal(t, "reserved CPU", boot.Kubelet.KubeReserved.CPU, "115m")
		sameResources(t, "allocatable", resized.Status.Allocatable, boot.Kubelet.Allocatable)
		n.kubeletRunsWith(t, boot.Kubelet)
		equal(t, "the mode of /var/lib/kubelet", n.Run("stat -c %a /var/lib/kubelet"), "750")
		n.pulls(t, "resized")
	})
	n.Step(t, "a disk that comes back blank is formatted again", func(t *testing.T) {
		contains(t, "the disk", n.mounted("/var/lib/scratch"), "scratch")
		equal(t, "its content", n.Run("ls -A /var/lib/scratch"), "lost+found")
	})
}

func blank(t *testing.T, disk lab.Disk) {
	t.Helper()
	must(t, os.WriteFile(disk.Image, nil, 0o600))
	must(t, os.Truncate(disk.Image, 1<<30))
}
