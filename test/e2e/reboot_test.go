//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nodeagent/nodeagent/internal/agent/report"
	"github.com/nodeagent/nodeagent/internal/diagnose/verify"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/fault"
	"github.com/nodeagent/nodeagent/test/lab"
)

// TestSysextWorker joins the stock image with Kubernetes as a system extension, and takes it through
// four more boots. The rotated password stays for all of them.
func TestSysextWorker(t *testing.T) {
	l := lab.New(t, newest)
	scratch := lab.Disk{LUN: 1, Image: filepath.Join(t.TempDir(), "scratch.img")}
	blank(t, scratch)
	l.Files.Add("instance.json", []byte(`{"compute": {"name": "`+lab.NodeName+`"}}`))
	manifests := inject(t, l, "sysext-worker.yaml",
		[]string{asWorker, withTwoDisks, withLargeBundle(l), "auditd: {enabled: true, execve: false}\n"})
	n := node{l, l.Boot(lab.Machine{
		Stock: true,
		Disks: []lab.Disk{{LUN: 0}, scratch, {LUN: 2}},
		Ignition: []string{l.BootstrapData(manifests,
			"CLUSTER_NAME=shop", "KUBERNETES_VERSION=v"+newest.Kubernetes, "SYSEXT_URL="+l.KubernetesSysext().URL)},
	})}
	n.WaitJoined()
	object := n.waitReady()

	n.Step(t, "first boot", func(t *testing.T) { testSysextFirstBoot(t, n, object) })
	n.Step(t, "a wrong password is refused", func(t *testing.T) { testWrongPassword(t, n) })
	n.Step(t, "a password is rotated under a pod", func(t *testing.T) { testRotation(t, n) })
	n.Step(t, "plain reboot", func(t *testing.T) { testReboot(t, n) })
	n.Step(t, "bad apply and power cut", func(t *testing.T) { testBadApplies(t, n) })
	n.Step(t, "changes made at boot", func(t *testing.T) { testBootChanges(t, n) })
	n.Step(t, "stop and start on another size", func(t *testing.T) { testResize(t, n, scratch) })
}

func testSysextFirstBoot(t *testing.T, n node, object lab.Node) {
	n.Step(t, "no unit failed", func(t *testing.T) { n.bootedCleanly(t) })
	n.Step(t, "the services come from extensions", func(t *testing.T) {
		equal(t, "the kubelet", n.program(desired.Kubelet), "/usr/bin/kubelet")
		equal(t, "containerd", n.program(desired.Containerd), "/usr/bin/containerd")
		equal(t, "what keeps the kubelet up", n.property(desired.Kubelet, "UpheldBy"), "multi-user.target")
		n.starts(t).inOrder(t, "nodeagent.service", desired.Containerd, desired.Kubelet)
	})
	n.Step(t, "the Node is as planned", func(t *testing.T) { n.matchesPlan(t, object, cloudTaint) })
	n.Step(t, "a large config arrived whole", func(t *testing.T) { testLargeBundle(t, n) })
	n.Step(t, "a unit that only nodeagent masks never ran", func(t *testing.T) {
		equal(t, "sshkeys", n.unitState("sshkeys"), "masked inactive")
		lacks(t, "its log", n.Run("journalctl -b -q -u sshkeys"), "Started")
	})
	n.Step(t, "a pod runs from the mirror", func(t *testing.T) { n.pulls(t, "first") })
	n.Step(t, "verify finds only the unit's mode, and its fix works", func(t *testing.T) {
		checks := decode[verify.Report](t, n, 3, "nodeagent verify --cis -o json").CIS
		equal(t, "the first check", checks[0].ID+" "+string(checks[0].Result), "4.1.1 fail")
		_, command, _ := strings.Cut(strings.TrimSuffix(checks[0].Fix, "`."), "`")
		n.mendWith(t, "rm -f /etc/systemd/system/kubelet.service.d/10-kubeadm.conf")
		n.Run(command)
		testVerifyHealthy(t, n)
	})
	n.Step(t, "status finds nothing", func(t *testing.T) { testStatusHealthy(t, n) })
}

func testReboot(t *testing.T, n node) {
	// coreos-cloudinit writes the original files again on every boot.
	n.Put(lab.File{Path: passwordFile, Content: lab.RegistryPassword + "\n", Mode: 0o600})
	n.Run("echo rotated-token >/etc/teleport-join-token; echo kept >/var/lib/scratch/data")
	// The extension's unit writes kubernetes-version at each start of the kubelet.
	const managed = "/etc /var/lib/nodeagent/state.json ! -name kubernetes-version"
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
		equal(t, "its content", n.Run("ls -A /var/lib/scratch"), "")
	})
}

func blank(t *testing.T, disk lab.Disk) {
	t.Helper()
	must(t, os.WriteFile(disk.Image, nil, 0o600))
	must(t, os.Truncate(disk.Image, 1<<30))
}
