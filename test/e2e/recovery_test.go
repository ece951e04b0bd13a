//go:build e2e

package e2e

import (
	"strings"
	"testing"

	"github.com/nodeagent/nodeagent/internal/desired"
	"github.com/nodeagent/nodeagent/internal/fault"
	"github.com/nodeagent/nodeagent/internal/report"
	"github.com/nodeagent/nodeagent/internal/state"
	"github.com/nodeagent/nodeagent/test/lab"
)

// settingsSums changes with the files that the steps' layers change.
const settingsSums = "sha256sum " + kubeletDropIn + " /etc/containerd/config.toml /etc/sysctl.d/* /etc/default/nodeagent-*"

// TestRecovery does its worst to a joined node.
func TestRecovery(t *testing.T) {
	l := lab.New(t, newest)
	n := bootIgnition(t, l, lab.Machine{Disks: []lab.Disk{{LUN: 1}}})
	n.WaitJoined()
	n.waitReady()

	n.Step(t, "a change that stops the kubelet is undone and held", func(t *testing.T) { testBadApply(t, n) })
	n.Step(t, "a bad change made at boot is rolled back", func(t *testing.T) { testBadBoot(t, n) })
	// The disk stays in the config, so that the boot after the power cut can mount it.
	added := n.Step(t, "a disk added under running services waits", func(t *testing.T) {
		invocations := n.invocations()
		n.putLayer("disks: {data: [" + scratchDisk + "]}\n")
		contains(t, "plan", n.Run("nodeagent plan 2>&1"), "LUN 1 waits for the next boot")
		empty(t, "changes", n.nodeagent(t, "apply").Changes)
		equal(t, "services", n.invocations(), invocations)
		equal(t, "the mount", n.mounted("/var/lib/scratch"), "")
		n.Run("cmp -n 1048576 /dev/disk/azure/scsi1/lun1 /dev/zero; sync")
	})
	n.Step(t, "a power cut during apply leaves the old node", func(t *testing.T) { testPowerCut(t, n) })
	if added {
		n.Step(t, "the next boot has mounted the added disk", func(t *testing.T) {
			contains(t, "the disk", n.mounted("/var/lib/scratch"), "scratch")
			contains(t, "what containerd requires", n.property(desired.Containerd, "Requires"), "var-lib-scratch.mount")
		})
	}
}

func testBadApply(t *testing.T, n node) {
	pod, sums := n.Cluster.RunPod("bystander", appImage), n.Run(settingsSums)
	n.layer(t, withUnknownGate)
	n.Run("nodeagent validate /etc/nodeagent/config.yaml; nodeagent plan")
	result := n.Try("nodeagent apply")
	equal(t, "exit status", result.ExitCode, 1)
	contains(t, "apply's output", result.Stderr,
		string(fault.Unhealthy), "unrecognized feature gate: NoSuchGate", "healthy again: "+desired.Kubelet)
	sameLines(t, "settings", n.Run(settingsSums), sums)
	equal(t, "the record's outcome", n.record(t, "apply").Outcome, string(report.RolledBack))
	n.keptRunning(t, "bystander", pod)

	n.Reboot()
	n.waitReady()
	contains(t, "the boot's report", said(n.lastRun(t)), string(fault.Held))
	sameLines(t, "settings after the boot", n.Run(settingsSums), sums)
	equal(t, "starts of the kubelet", n.starts(t).count(desired.Kubelet), 1)
}

func testBadBoot(t *testing.T, n node) {
	sums := n.Run(settingsSums)
	n.layer(t, withUnknownGate)
	n.Reboot()
	n.waitReady()
	contains(t, "what the boot changed", n.record(t, "boot").Changed, kubeletDropIn)
	confirm := n.lastRun(t)
	equal(t, "the last run", []string{confirm.Command, string(confirm.Outcome)}, []string{"confirm", string(report.RolledBack)})
	contains(t, "the console", strings.Join(n.failures(fault.Unhealthy), "\n"), desired.Kubelet, "rolled back")
	contains(t, "nodeagent-confirm's log", n.Run("journalctl -b -u nodeagent-confirm"), "NoSuchGate")
	sameLines(t, "settings", n.Run(settingsSums), sums)
	contains(t, "plan", said(n.nodeagent(t, "plan")), string(fault.Held))
}

func testPowerCut(t *testing.T, n node) {
	sums := n.Run(settingsSums)
	// The change is not in /etc/nodeagent, so the boot cannot reach the old state by applying the config.
	n.Put(lab.File{Path: "/run/change.yaml", Content: `kubelet: {maxPods: 77}
containerd: {maxConcurrentDownloads: 7}
hardening: {sysctls: {net.core.somaxconn: 7777}, kernelModules: [overlay]}
`})
	// Once containerd is being restarted, every file is in place and the health checks are still to come.
	n.Run(`invocation() { systemctl show --value -p InvocationID containerd; }
		old=$(invocation)
		nodeagent apply -c /etc/nodeagent/config.yaml -c /run/change.yaml >/run/apply.log 2>&1 &
		while [ "$(invocation)" = "$old" ]; do kill -0 $!; sleep 0.2; done
		kill -STOP $!`)
	n.Run("test -e " + state.Node.Journal + "; grep 77 " + kubeletDropIn + "; grep 7777 /etc/sysctl.d/90-nodeagent.conf")
	n.PowerCut()
	n.Start()
	object := n.waitReady()

	contains(t, "nodeagent's log", n.Run("journalctl -b -u nodeagent"), "cut short")
	empty(t, "failed units", n.WaitBooted())
	sameLines(t, "settings", n.Run(settingsSums), sums)
	equal(t, "leftovers", n.Run("find /etc /var/lib/nodeagent -name '*nodeagent-tmp' -o -name journal.json -o -path '*/modules-load.d/nodeagent.conf'"), "")
	equal(t, "pods", object.Status.Capacity.Pods, "50")
	// systemd has set the new value from the new file before nodeagent could take that back.
	lacks(t, "the sysctl", n.Run("sysctl -n net.core.somaxconn"), "7777")
	n.nodeagent(t, "plan --exit-code")
}
