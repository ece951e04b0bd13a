//go:build e2e

package e2e

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nodeagent/nodeagent/internal/agent/report"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/test/lab"
)

// TestIgnition boots a node with every feature once, changes it while it runs, and then breaks it.
func TestIgnition(t *testing.T) {
	l := lab.New(t, newest)
	imageFile := lab.File{Path: "/var/lib/kubelet/credential-provider/from-image", Content: "kept", Mode: 0o750}
	n := node{l, l.Boot(lab.Machine{
		Files:    append([]lab.File{imageFile}, imageBuilderFiles...),
		Disks:    []lab.Disk{{LUN: 0}, {LUN: 1, NVMe: true}},
		Ignition: renderIgnition(t, l, download(l), withAudit, withTwoDisks, mockMetadata(t)),
	})}
	registered := n.waitRegistered(t)
	n.WaitJoined()
	object := n.waitReady()
	boot := n.lastRun(t)
	n.logBootCost(t, boot, registered)

	n.Step(t, "no unit failed", func(t *testing.T) { n.bootedCleanly(t) })
	n.Step(t, "the Node is as planned", func(t *testing.T) { n.matchesPlan(t, object) })
	n.Step(t, "Azure's metadata became labels", func(t *testing.T) {
		labels := object.Metadata.Labels
		equal(t, "size", labels["node.kubernetes.io/instance-type"], "Standard_F2s_v2")
		equal(t, "zone", labels["topology.kubernetes.io/zone"], "westeurope-2")
		equal(t, "priority", labels["kubernetes.azure.com/scalesetpriority"], "spot")
		equal(t, "tag", labels["azure/owner"], "checkout")
		n.waitTeleport(t, "the VM's size", func(s lab.TeleportStart) bool { return s.Labels["vmSize"] == "Standard_F2s_v2" })
	})
	n.Step(t, "a pod runs from the mirror", func(t *testing.T) { n.pulls(t, "first") })
	n.Step(t, "units start in order and once", func(t *testing.T) { testUnitOrder(t, n, boot) })
	n.Step(t, "audit began before containerd", func(t *testing.T) {
		n.waitAudited(`a0="/opt/bin/containerd" a1="--config"`)
		lacks(t, "the loaded rules", n.Run("auditctl -l"), "exclude")
	})
	n.Step(t, "disks are mounted", func(t *testing.T) {
		contains(t, "the SCSI disk", n.mounted("/var/lib/kubelet"), "/dev/sd", "kubelet_disk")
		contains(t, "the NVMe disk", n.mounted("/var/lib/scratch"), "/dev/nvme", "scratch")
		equal(t, "modes", n.Run("stat -c %a /var/lib/kubelet "+imageFile.Path), "750\n750")
		equal(t, "the image's file", n.Run("cat "+imageFile.Path), imageFile.Content)
	})
	n.Step(t, "the system is hardened", func(t *testing.T) {
		equal(t, "sysctls", n.Run("sysctl -n kernel.kptr_restrict vm.max_map_count"), "2\n262144")
		equal(t, "locksmithd", n.unitState("locksmithd"), "masked inactive")
		for _, unit := range []string{desired.Containerd, desired.Kubelet} {
			equal(t, "the cgroup", n.property(unit, "ControlGroup"), "/kubereserved.slice/"+unit)
		}
	})
	n.Step(t, "core's read-only groups are named", func(t *testing.T) { testGroups(t, n) })
	n.Step(t, "Teleport started with its token", func(t *testing.T) {
		equal(t, "state", n.property("teleport", "ActiveState"), "active")
		first := n.TeleportStarts()[0]
		equal(t, "token", first.Token, teleportToken)
		equal(t, "cluster label", first.Labels["cluster"], "shop")
		equal(t, "role label", n.Run("nodeagent hook teleport-role worker"), "worker")
	})
	n.Step(t, "the boot left a journal record", func(t *testing.T) {
		record := n.record(t, "boot")
		equal(t, "record", []string{record.Outcome, record.User, record.Version, record.ConfigHash},
			[]string{"changed", "systemd", thisVersion, boot.ConfigHash})
		contains(t, "changed paths", record.Changed, kubeletDropIn, "/etc/containerd/config.toml")
		lacks(t, "the journal", n.Run("journalctl -b -o export"), lab.RegistryPassword, teleportToken)
	})
	n.Step(t, "a second apply does nothing", func(t *testing.T) { testSecondApply(t, n) })
	n.Step(t, "verify finds nothing", func(t *testing.T) { testVerifyHealthy(t, n) })
	n.Step(t, "status finds nothing", func(t *testing.T) { testStatusHealthy(t, n) })

	n.Step(t, "live changes", func(t *testing.T) { liveChanges(t, n) })
	n.Step(t, "drift", func(t *testing.T) { breakages(t, n) })
}

// waitRegistered returns the time from power-on until the API server has the Node.
func (n node) waitRegistered(t *testing.T) time.Duration {
	t.Helper()
	lab.Eventually(t, 5*time.Minute, "the Node to register", func() error {
		if failed := linesWith(n.Console(), "Dependency failed for"); len(failed) > 0 {
			t.Fatal(failed)
		}
		_, err := n.Cluster.Node()
		return err
	})
	return n.Uptime()
}

func (n node) logBootCost(t *testing.T, boot report.Run, registered time.Duration) {
	t.Helper()
	began, done := n.starts(t).first(t, "nodeagent.service")
	t.Logf("nodeagent.service took %v, %.1f%% of the %v from power-on to a registered Node; in the process %.0f ms: %v",
		(done - began).Round(time.Millisecond), 100*float64(done-began)/float64(registered), registered.Round(time.Millisecond),
		boot.Millis, boot.Timings)
}

// mounted describes what is mounted on dir, or is empty.
func (n node) mounted(dir string) string {
	return n.Run(`if device=$(findmnt -n -o SOURCE --mountpoint ` + dir + `); then echo $device $(e2label $device); fi`)
}

func (n node) unitState(unit string) string {
	return n.property(unit, "LoadState") + " " + n.property(unit, "ActiveState")
}

// record returns the structured journal record of the command's last run.
func (n node) record(t *testing.T, command string) entry {
	t.Helper()
	records := n.journal(t, "NODEAGENT_COMMAND="+command)
	if len(records) == 0 {
		t.Fatalf("the journal has no record of %s", command)
	}
	return records[len(records)-1]
}

func (n node) waitAudited(text string) { n.WaitFor("grep -qF '" + text + "' /var/log/audit/audit.log") }

func testUnitOrder(t *testing.T, n node, boot report.Run) {
	s := n.starts(t)
	s.inOrder(t, "nodeagent-fetch.service", "teleport-init.service", "teleport.service")
	s.inOrder(t, "nodeagent-fetch.service", "nodeagent.service", desired.Containerd, desired.Kubelet, "nodeagent-confirm.service")
	s.inOrder(t, "nodeagent.service", "kubeadm.service", "nodeagent-confirm.service")
	s.inOrder(t, "auditd.service", desired.Containerd)
	equal(t, "starts of containerd", s.count(desired.Containerd), 1)
	// Without inject the kubelet's starts say nothing: it fails until kubeadm has run, and kubeadm restarts it.
	empty(t, "what the boot did to containerd and the kubelet", slices.DeleteFunc(slices.Clone(boot.Effects), func(e desired.Effect) bool {
		return e.Unit != desired.Containerd && e.Unit != desired.Kubelet
	}))
	n.Run("test ! -e /run/systemd/system/nodeagent.service.d") // only a slow boot asks for more time
	equal(t, "the boot's confirmation", n.record(t, "confirm").ErrorCode, "")
}

func testSecondApply(t *testing.T, n node) {
	const managed = "/etc /var/lib/nodeagent"
	writes, invocations := n.writes(managed), n.invocations()
	run := decode[report.Run](t, n, 0, "/bin/true before-apply; nodeagent apply -o json; /bin/true after-apply")
	equal(t, "outcome", run.Outcome, report.Unchanged)
	empty(t, "effects", run.Effects)
	sameLines(t, "files", n.writes(managed), writes)
	equal(t, "services", n.invocations(), invocations)

	n.waitAudited(`a1="after-apply"`)
	programs := n.Run(`sed -n '/a1="before-apply"/,/a1="after-apply"/{/^type=EXECVE/p}' /var/log/audit/audit.log`)
	contains(t, "the programs started", programs, `a0="nodeagent" a1="apply"`)
	empty(t, "version probes", slices.DeleteFunc(linesWith(programs, "version"), func(line string) bool {
		return !strings.Contains(line, "kubelet") && !strings.Contains(line, "containerd")
	}))
	t.Logf("it took %.0f ms: %v", run.Millis, run.Timings)
}
