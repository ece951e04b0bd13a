//go:build e2e

package e2e

import (
	"errors"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/nodeagent/nodeagent/test/lab"
)

// bothLocalDisks is what disksUnder says of a stripe over the two.
const bothLocalDisks = "local0 local1 raid0"

// disksUnder names the RAID level and the serial numbers of the devices that hold a file, as the kernel has them.
func (n node) disksUnder(path string) string {
	return n.Run(`cd /sys/dev/block/$(stat -L -c %Hd:%Ld ` + path + `)
		{ cat md/level slaves/*/device/serial 2>/dev/null || basename $(pwd -P); } | sort | xargs`)
}

func testStriped(t *testing.T, n node) {
	equal(t, "Azure's links", n.Run("ls /dev/disk/azure/local/by-serial | xargs"), "local0 local1")
	for _, dir := range []string{"/var/lib/containerd", "/var/lib/kubelet/pods", "/var/log/pods"} {
		equal(t, "the disks under "+dir, n.disksUnder(dir), bothLocalDisks)
	}
	for _, file := range []string{"/var/lib/kubelet/pki/kubelet-client-current.pem", "/var/lib/kubelet/config.yaml"} {
		equal(t, "the disk under "+file, n.disksUnder(file), "vda")
	}
	// Without this, a CSI driver's mounts would not reach its pods.
	equal(t, "the propagation of the pods' mounts", n.Run("findmnt -n -o PROPAGATION /var/lib/kubelet/pods"), "shared")
}

// rebootedWhole waits for a boot of the node withEverything, and checks it.
func rebootedWhole(t *testing.T, n node) {
	object := n.waitReady()
	n.Step(t, "no unit failed", func(t *testing.T) {
		n.bootedCleanly(t)
		lacks(t, "the last shutdown", n.Run("journalctl -b -1 -o cat _PID=1"), "ordering cycle", "Failed unmounting")
		empty(t, "changed files", changed(n.lastRun(t), "file", "link"))
	})
	everythingHolds(t, n, object)
}

// restarted waits until a pod runs in another container than before, and returns it.
func (n node) restarted(t *testing.T, name string, before lab.Pod) (pod lab.Pod) {
	t.Helper()
	lab.Eventually(t, 2*time.Minute, "pod "+name+" to run again", func() error {
		pod = n.Cluster.WaitPod(name)
		if pod.Status.ContainerStatuses[0].ContainerID == before.Status.ContainerStatuses[0].ContainerID {
			return errors.New("it has its old container")
		}
		return nil
	})
	return pod
}

// localDiskReboots boot the node twice under one pod.
func localDiskReboots(t *testing.T, n node) {
	pod := n.runPodWith(t, "resident", lab.PodOptions{EmptyDir: "/scratch"})
	n.Run("touch " + n.container(pod) + "/root/scratch/data")

	n.Step(t, "they are kept", func(t *testing.T) {
		n.Reboot()
		rebootedWhole(t, n)
		pod = n.restarted(t, "resident", pod)
		equal(t, "the emptyDir", n.Run("ls "+n.container(pod)+"/root/scratch"), "data")
	})
	n.Step(t, "they come back blank", func(t *testing.T) {
		n.Shutdown()
		n.BlankLocalDisks()
		n.Start()
		rebootedWhole(t, n)
		scratch := n.container(n.restarted(t, "resident", pod)) + "/root/scratch"
		equal(t, "the emptyDir", n.Run("ls "+scratch), "")
		equal(t, "the disks under it", n.disksUnder(scratch), bothLocalDisks)
	})
}

// stillBlank fails if the guest has written anything, even zeros, to a sparse image.
func stillBlank(t *testing.T, disk lab.Disk) {
	t.Helper()
	info, err := os.Stat(disk.Image)
	must(t, err)
	equal(t, "written blocks of "+info.Name(), info.Sys().(*syscall.Stat_t).Blocks, 0)
}
