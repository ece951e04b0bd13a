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

// TestReboot rotates a password and reboots twice. Its steps build on each other.
func TestReboot(t *testing.T) {
	l := lab.New(t, newest)
	scratch := lab.Disk{LUN: 1, Image: filepath.Join(t.TempDir(), "scratch.img")}
	blank(t, scratch)
	n := bootIgnition(t, l, lab.Machine{Disks: []lab.Disk{{LUN: 0}, scratch}},
		withTwoDisks, "auditd: {enabled: true, execve: false}\n")
	n.WaitJoined()
	first := n.waitReady()

	n.Step(t, "a wrong password is refused", func(t *testing.T) { testWrongPassword(t, n) })
	n.Step(t, "a password is rotated under a pod", func(t *testing.T) { testRotation(t, n) })

	// coreos-cloudinit writes the original files again on every boot.
	n.Put(lab.File{Path: passwordFile, Content: lab.RegistryPassword + "\n", Mode: 0o600})
	n.Run("echo rotated-token >/etc/teleport-join-token; echo kept >/var/lib/scratch/data; chmod 700 /var/lib/kubelet")
	const managed = "/etc /var/lib/nodeagent/state.json"
	writes := n.writes(managed)
	n.Reboot()
	second := n.waitReady()

	n.Step(t, "a reboot changes nothing", func(t *testing.T) {
		boot := n.lastRun(t)
		empty(t, "failed units", n.WaitBooted())
		empty(t, "changed files", changed(boot, "file", "link"))
		sameLines(t, "files", n.writes(managed), writes)
		equal(t, "allocatable", second.Status.Allocatable, first.Status.Allocatable)
		equal(t, "the disk's data", n.Run("cat /var/lib/scratch/data"), "kept")
		n.noOrderingCycle(t)
		s := n.starts(t)
		s.inOrder(t, "nodeagent.service", desired.Containerd, desired.Kubelet)
		equal(t, "starts of containerd and the kubelet", []int{s.count(desired.Containerd), s.count(desired.Kubelet)}, []int{1, 1})
		began, done := s.first(t, "nodeagent.service")
		t.Logf("nodeagent.service took %v; in the process %.0f ms: %v", done-began, boot.Millis, boot.Timings)
	})
	n.Step(t, "what a boot loses is restored", func(t *testing.T) {
		equal(t, "the mode of /var/lib/kubelet", n.Run("stat -c %a /var/lib/kubelet"), "750")
		equal(t, "a floor", n.Run("sysctl -n vm.max_map_count"), "262144")
	})
	n.Step(t, "audit watches files on a data disk", func(t *testing.T) {
		n.Run("touch /var/lib/kubelet/config.yaml /etc/containerd/touched")
		n.waitAudited("/etc/containerd/touched")
		contains(t, "the audited calls of touch", n.Run(`grep 'comm="touch"' /var/log/audit/audit.log`), `key="kubelet"`)
	})
	n.Step(t, "rotated secrets survive", func(t *testing.T) {
		n.pullsWith(t, "rebooted", newPassword)
		starts := n.TeleportStarts()
		equal(t, "Teleport's token", starts[len(starts)-1].Token, "rotated-token")
	})

	n.putLayer(withTypo)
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
		n.pullsWith(t, "resized", newPassword)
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
