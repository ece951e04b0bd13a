//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/fault"
	"github.com/nodeagent/nodeagent/test/lab"
)

// TestFailedFirstBoot boots a node with several faults, and mends one after the other. The node
// runs Flatcar's stock containerd, and gets nodeagent as a system extension.
func TestFailedFirstBoot(t *testing.T) {
	l := lab.New(t, lab.Options{Kubernetes: newest.Kubernetes, Containerd: "1.7"})
	n := node{l, l.Boot(lab.Machine{
		Files:    []lab.File{sysext(t), {Path: layerFile, Content: withTypo}},
		Disks:    []lab.Disk{{LUN: 0}},
		Ignition: renderIgnition(t, l, nil, withKubeletDisk),
	})}
	n.WaitBooted()

	n.Step(t, "the binary comes from the system extension", func(t *testing.T) {
		equal(t, "the binary", n.Run("realpath /opt/bin/nodeagent"), "/usr/bin/nodeagent")
		equal(t, "the version that booted", n.record(t, "boot").Version, thisVersion)
	})
	n.Step(t, "an invalid config", func(t *testing.T) {
		n.mendWith(t, "rm "+layerFile)
		stoppedAtTypo(t, n)
		n.servicesNeverStarted(t)
	})
	n.Step(t, "a partitioned disk", func(t *testing.T) {
		const disk = "/dev/disk/azure/scsi1/lun0"
		n.mendWith(t, "wipefs -a "+disk+"; dd if=/dev/zero of="+disk+" bs=1M count=1 conv=fsync")
		n.Run("echo , | sfdisk -q " + disk)
		const sum = "head -c 4M " + disk + " | cksum"
		before := n.Run(sum)
		n.retryBoot()
		n.stoppedAt(t, fault.DiskNotBlank, "LUN 0", "partition")
		n.servicesNeverStarted(t)
		equal(t, "the start of the disk", n.Run(sum), before)
	})
	n.Step(t, "a LUN that never appears", func(t *testing.T) {
		n.mendWith(t, "rm "+layerFile)
		n.putLayer("disks: {data: [" + strings.Replace(kubeletDisk, "lun: 0", "lun: 7", 1) + "]}\n")
		n.retryBoot()
		n.stoppedAt(t, fault.DiskMissing, "LUN 7")
		n.servicesNeverStarted(t)
	})
	n.Step(t, "a failed join", func(t *testing.T) { testFailedJoin(t, n) })
	n.Step(t, "kubeadm waits for a late containerd", func(t *testing.T) {
		n.Put(lab.File{
			Path:    "/run/systemd/system/containerd.service.d/late.conf",
			Content: "[Service]\nExecStartPre=/usr/bin/sleep 20\n",
		})
		n.Run("systemctl daemon-reload; systemctl stop containerd kubelet")
		n.retryBoot()
		n.Run("test -e " + lab.Sentinel)
		contains(t, "the runtime", n.Cluster.WaitNode(n.Guest).Status.NodeInfo.ContainerRuntimeVersion, "containerd://2.2.")
	})
}

func sysext(t *testing.T) lab.File {
	t.Helper()
	image := filepath.Join(t.TempDir(), "nodeagent.raw")
	onHost(t, "../../packaging/sysext/build", binaryPath(thisVersion), "amd64", image)
	content, err := os.ReadFile(image)
	must(t, err)
	return lab.File{Path: "/etc/extensions/nodeagent.raw", Content: string(content)}
}

// retryBoot runs the jobs of a first boot again, and waits for them whatever their outcome.
func (n node) retryBoot() { n.Try("systemctl start kubeadm containerd kubelet") }

func stoppedAtTypo(t *testing.T, n node) {
	t.Helper()
	n.stoppedAt(t, fault.ConfigInvalid, layerFile+":1:", "maxPodz")
}

// stoppedAt checks the gate: one line on the console says why, kubeadm has not run, and Teleport has.
func (n node) stoppedAt(t *testing.T, code fault.Code, cause ...string) {
	t.Helper()
	n.waitJoinWatched()
	n.saidOncePerRun(t, "NODEAGENT_COMMAND=boot NODEAGENT_ERROR_CODE="+string(code), code, cause...)
	equal(t, "the journal's record", n.record(t, "boot").ErrorCode, string(code))
	n.kubeadmLeftNothing(t)
	equal(t, "kubeadm's log", n.Run("journalctl -b -q _SYSTEMD_UNIT=kubeadm.service"), "")
	n.diagnoses(t, "", code, cause...)
	n.teleportRuns(t)
}

// saidOncePerRun wants a line on the console for each failed run that matches in the journal. A boot can have
// two: ensure-sysext restarts multi-user.target, and with it any unit that has failed by then.
func (n node) saidOncePerRun(t *testing.T, matches string, code fault.Code, cause ...string) {
	t.Helper()
	runs, lines := len(n.journal(t, matches)), n.failures(code)
	if runs == 0 || len(lines) != runs {
		t.Errorf("%d runs failed, and the console has %d lines with %s: %q", runs, len(lines), code, lines)
	}
	for _, line := range lines {
		contains(t, "the console's line", line, cause...)
	}
}

func (n node) kubeadmLeftNothing(t *testing.T) {
	t.Helper()
	equal(t, "what kubeadm left", n.Run("ls -d "+lab.Sentinel+" /etc/kubernetes/pki /etc/kubernetes/*kubelet.conf 2>/dev/null || true"), "")
}

func (n node) teleportRuns(t *testing.T) {
	t.Helper()
	n.waitTeleport(t, "its token", func(s lab.TeleportStart) bool { return s.Token == teleportToken })
	equal(t, "Teleport", n.property("teleport", "ActiveState"), "active")
}

func (n node) servicesNeverStarted(t *testing.T) {
	t.Helper()
	s := n.starts(t)
	equal(t, "starts of containerd and the kubelet", []int{s.count(desired.Containerd), s.count(desired.Kubelet)}, []int{0, 0})
}

func TestWrongSHA512(t *testing.T) {
	l := lab.New(t, newest)
	promised := download(l)
	other, err := os.ReadFile(binaryPath(nextVersion))
	must(t, err)
	l.Files.Add(filepath.Base(promised.URL), other)
	n := node{l, l.Boot(lab.Machine{Ignition: renderIgnition(t, l, promised)})}
	n.WaitBooted()

	contains(t, "the console", strings.Join(n.failures(fault.Download), "\n"), promised.URL, "SHA-512")
	equal(t, "what the download left", n.Run("find /opt/bin -name '*nodeagent*'"), "")
	equal(t, "kubeadm's log", n.Run("journalctl -b -q _SYSTEMD_UNIT=kubeadm.service"), "")
	n.Run("test ! -e " + lab.Sentinel)
}

// TestFilesPatchedAway has kustomize replace the list of files after inject, as an overlay might.
func TestFilesPatchedAway(t *testing.T) {
	l := lab.New(t, newest)
	injected := tempFile(t, "injected.yaml", inject(t, l, "worker.yaml", []string{asWorker}))
	overlay := filepath.Dir(injected)
	must(t, os.WriteFile(filepath.Join(overlay, "kustomization.yaml"), []byte(`resources: [injected.yaml]
patches:
  - target: {kind: KubeadmConfigTemplate}
    patch: |
      - op: replace
        path: /spec/template/spec/files
        value: [{path: /etc/from-overlay, permissions: "0644", content: overlay}]
`), 0o600))
	patched := onHost(t, filepath.Join(lab.CacheDir(), "kustomize/bin/kustomize"), "build", overlay)
	n := node{l, l.Boot(lab.Machine{Files: imageBuilderFiles, Ignition: []string{l.BootstrapData(patched)}})}

	const failedKubeadm = "UNIT=kubeadm.service JOB_RESULT=failed"
	equal(t, "failed units", n.WaitBooted(), []string{"kubeadm.service"})
	equal(t, "the overlay's file", n.Run("cat /etc/from-overlay"), "overlay")
	n.Run("systemctl restart multi-user.target") // as a late ensure-sysext does: the gate must hold again
	n.WaitFor("test $(journalctl -b -q -o cat " + failedKubeadm + " | wc -l) -ge 2")
	n.saidOncePerRun(t, failedKubeadm, fault.NotDelivered, "/etc/nodeagent/")
	n.kubeadmLeftNothing(t)
	log := n.Run("journalctl -b -t bash")
	contains(t, "the script's log", log, "NOT_DELIVERED")
	lacks(t, "the script's log", log, "[preflight]")
	_, err := n.Cluster.Node()
	contains(t, "the API server's answer for the Node", fmt.Sprint(err), "404")
}
