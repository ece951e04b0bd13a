//go:build e2e

package e2e

import (
	"strings"
	"testing"

	"github.com/nodeagent/nodeagent/internal/agent/report"
	"github.com/nodeagent/nodeagent/internal/engine/state"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/fault"
	"github.com/nodeagent/nodeagent/test/lab"
)

// settingsSums changes with the files that the steps' layers change.
const settingsSums = "sha256sum " + kubeletDropIn + " /etc/containerd/config.toml /etc/sysctl.d/* /etc/default/nodeagent-*"

// testBadApplies has two applies fail, and boots once to see that neither has left anything behind.
func testBadApplies(t *testing.T, n node) {
	sums := n.Run(settingsSums)
	n.layer(t, withBadCA)

	n.Step(t, "a change that stops the kubelet is undone", func(t *testing.T) {
		pod := n.runPod(t, "undisturbed", appImage)
		result := n.Try("nodeagent apply")
		equal(t, "exit status", result.ExitCode, 1)
		contains(t, "apply's output", result.Stderr,
			string(fault.Unhealthy), "unable to load client CA file", "healthy again: "+desired.Kubelet)
		sameLines(t, "settings", n.Run(settingsSums), sums)
		equal(t, "the record's outcome", n.record(t, "apply").Outcome, string(report.RolledBack))
		n.keptRunning(t, "undisturbed", pod)
	})
	n.Step(t, "a power cut leaves the old node", func(t *testing.T) { testPowerCut(t, n) })
	n.Step(t, "the boot held the rollback", func(t *testing.T) {
		contains(t, "the boot's report", said(n.lastRun(t)), string(fault.Held))
		sameLines(t, "settings", n.Run(settingsSums), sums)
		equal(t, "starts of the kubelet", n.starts(t).count(desired.Kubelet), 1)
	})
}

// testBootChanges leaves a new disk and a bad setting to the same boot.
func testBootChanges(t *testing.T, n node) {
	const withThirdDisk = "disks: {data: [" + kubeletDisk + ", " + scratchDisk + ", {lun: 2, label: added, mountPoint: /var/lib/added}]}\n"
	sums := n.Run(settingsSums)
	n.layer(t, withThirdDisk)

	n.Step(t, "a disk added under running services waits", func(t *testing.T) {
		invocations := n.invocations()
		contains(t, "plan", n.Run("nodeagent plan 2>&1"), "LUN 2 waits for the next boot")
		empty(t, "changes", n.nodeagent(t, "apply").Changes)
		equal(t, "services", n.invocations(), invocations)
		equal(t, "the mount", n.mounted("/var/lib/added"), "")
		n.Run("cmp -n 1048576 /dev/disk/azure/scsi1/lun2 /dev/zero")
	})

	n.putLayer(withThirdDisk + withBadCA)
	n.Reboot()
	n.waitReady()

	n.Step(t, "the boot mounted the disk", func(t *testing.T) { contains(t, "the disk", n.mounted("/var/lib/added"), "added") })
	n.Step(t, "nodeagent-confirm rolled the bad setting back", func(t *testing.T) {
		contains(t, "what the boot changed", n.record(t, "boot").Changed, kubeletDropIn)
		confirm := n.lastRun(t)
		equal(t, "the last run", []string{confirm.Command, string(confirm.Outcome)}, []string{"confirm", string(report.RolledBack)})
		contains(t, "the console", strings.Join(n.failures(fault.Unhealthy), "\n"), desired.Kubelet, "rolled back")
		contains(t, "nodeagent-confirm's log", n.Run("journalctl -b -u nodeagent-confirm"), "unable to load client CA file")
		sameLines(t, "settings", n.Run(settingsSums), sums)
		contains(t, "plan", said(n.nodeagent(t, "plan")), string(fault.Held))
	})
}

func testPowerCut(t *testing.T, n node) {
	sums := n.Run(settingsSums)
	n.Put(lab.File{Path: "/run/change.yaml", Content: `kubelet: {maxPods: 77}
containerd: {maxConcurrentDownloads: 7}
hardening: {sysctls: {net.core.somaxconn: 7777}, kernelModules: [overlay]}
`})
	n.Run("sync") // what the test itself has written is not at stake
	// Once containerd is being restarted, every file is in place and the health checks are still to come.
	n.Run(`invocation() { systemctl show --value -p InvocationID containerd; }
		old=$(invocation)
		nodeagent apply -c /etc/nodeagent/config.yaml -c /run/change.yaml >/run/apply.log 2>&1 &
		while [ "$(invocation)" = "$old" ]; do kill -0 $!; sleep 0.2; done
		kill -STOP $!`)
	n.Run("test -e " + state.Node.WAL + "; grep 77 " + kubeletDropIn + "; grep 7777 /etc/sysctl.d/90-nodeagent.conf")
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
}
