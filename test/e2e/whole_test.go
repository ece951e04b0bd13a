//go:build e2e

package e2e

import (
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/nodeagent/nodeagent/internal/agent/report"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/test/lab"
)

const (
	configFile       = "/etc/nodeagent/config.yaml"
	shipper          = "shipper.service"
	shipperTokenFile = "/etc/nodeagent/secrets/shipper-token"
	shipperToken     = "k3Jq8-shipper-Zt7pW2"
	spinShim         = "/opt/bin/containerd-shim-spin-v2"
	bundleFile       = "/etc/ssl/certs/ca-certificates.crt"

	asUpstream = "profile: upstream\nnode: {pool: inference, labels: {team: payments}}\n"
)

// withEverything is a layer over baseConfig. Its mirror takes the place of the one that has a CA.
const withEverything = `kubelet:
  config:
    memorySwap: {swapBehavior: LimitedSwap}
containerd:
  cdi: true
  rlimits:
    nofile: {soft: 65536, hard: 400000}
    memlock: {soft: 1048576, hard: unlimited}
  runtimes:
    spin:
      type: ` + spinShim + `
      options: {SystemdCgroup: true}
  registries:
    _default:
      mirrors:
        - endpoint: https://` + lab.RegistryHost + `
          dialTimeout: 10s
          headers: {X-Tenant: shop}
          credentials:
            username: ` + lab.RegistryUser + `
            password: {file: ` + passwordFile + `}
  config:
    metrics: {address: "127.0.0.1:1338"}
memory:
  hugePages: {2Mi: 512Mi}
  transparentHugePages: madvise
  swap: {size: 1Gi}
disks:
  local:
    use: [containerd, pods, logs]
trust:
  certificates:
    corp: {file: ` + caFile + `}
time:
  servers: [` + lab.TimeServer + `]
hardening:
  denyModules: [sctp, dccp]
  ssh: false
files:
  /etc/motd.d/50-shop.conf:
    content: "Managed by the platform team\n"
  /etc/shipper/token:
    secret: {file: ` + shipperTokenFile + `}
    restart: [` + shipper + `]
  /etc/shipper/level:
    content: "info\n"
    mode: "0640"
    owner: core:docker
    restart: [` + shipper + `]
units:
  ` + shipper + `:
    enabled: true
    content: |
      [Unit]
      After=containerd.service

      [Service]
      ExecStart=/bin/sh -ec 'grep -x -e info -e debug /etc/shipper/level >/run/shipper-level; exec sleep infinity'

      [Install]
      WantedBy=multi-user.target
  systemd-journald.service:
    dropIns:
      50-shop.conf: |
        [Service]
        Nice=-5
report:
  node: true
`

// recordingShim keeps the options that containerd hands to a shim that it starts, and then fails.
var recordingShim = lab.File{Path: spinShim, Mode: 0o755, Content: `#!/bin/sh
case " $* " in *" start "*) cat >/run/spin-options ;; esac
exit 1
`}

// TestWholeNode boots a node with every key for files, units, trust, time, memory, local disks and containerd,
// and in the end drops them. A first guest, which never has them, shows what must then be left. The steps
// from the first reboot on build on each other.
func TestWholeNode(t *testing.T) {
	l := lab.New(t, newest)
	l.ServeTime()

	// Both are as blank as the local disks, and one is NVMe too.
	dir := t.TempDir()
	bystanders := []lab.Disk{{LUN: 0, Image: filepath.Join(dir, "scsi.img")}, {LUN: 1, NVMe: true, Image: filepath.Join(dir, "nvme.img")}}
	for _, disk := range bystanders {
		blank(t, disk)
	}
	plain := bootPlainNode(t, l, bystanders)
	n := bootOnAzure(t, l, bystanders, withEverything)
	object := n.waitReady()

	n.Step(t, "first boot", func(t *testing.T) {
		n.Step(t, "no unit failed", func(t *testing.T) { n.bootedCleanly(t) })
		n.Step(t, "a unit after containerd holds nothing up", func(t *testing.T) { testUnitAfterContainerd(t, n) })
		n.Step(t, "the CA came before Teleport and kubeadm", func(t *testing.T) {
			equal(t, "whether Teleport trusted its proxy", n.TeleportStarts()[0].TrustsProxy, true)
			equal(t, "the registry's answer to a preKubeadmCommand", n.Run("cat /run/registry-answer"), "401")
		})
		everythingHolds(t, n, object)
		n.Step(t, "a pod", func(t *testing.T) { testWholePod(t, n) })
		n.Step(t, "a shim gets its options", func(t *testing.T) { testShimOptions(t, n) })
		n.Step(t, "a second apply does nothing", func(t *testing.T) {
			equal(t, "outcome", n.nodeagent(t, "apply").Outcome, report.Unchanged)
		})
	})
	n.Step(t, "live changes", func(t *testing.T) { wholeLiveChanges(t, n) })
	n.Step(t, "reports", func(t *testing.T) { testReports(t, n) })
	n.Step(t, "reboots with local disks", func(t *testing.T) { localDiskReboots(t, n) })
	n.Step(t, "the keys are dropped", func(t *testing.T) { testKeysDropped(t, n, plain) })
	n.Step(t, "no other disk was written", func(t *testing.T) {
		for _, disk := range bystanders {
			stillBlank(t, disk)
		}
	})
}

// bootOnAzure joins a worker with two local disks, by way of inject and Cluster API's renderer.
func bootOnAzure(t *testing.T, l *lab.Lab, disks []lab.Disk, layers ...string) node {
	t.Helper()
	manifests := inject(t, l, "whole-worker.yaml", append([]string{asUpstream}, layers...))
	manifests += fmt.Sprintf("  %s: %s\n", filepath.Base(shipperTokenFile), shipperToken) // the Secret comes last
	n := node{l, l.Boot(lab.Machine{
		Azure:      true,
		LocalDisks: 2,
		Disks:      disks,
		Files:      append([]lab.File{recordingShim}, imageBuilderFiles...),
		Ignition:   []string{l.BootstrapData(manifests)},
	})}
	n.WaitJoined()
	t.Logf("joined %v after power-on", n.Uptime().Round(time.Second))
	return n
}

// everythingHolds checks what withEverything must bring about on every boot.
func everythingHolds(t *testing.T, n node, object lab.Node) {
	n.Step(t, "the Node is as planned", func(t *testing.T) {
		plan := n.nodeagent(t, "plan --exit-code").Kubelet
		sameResources(t, "capacity", object.Status.Capacity, plan.Capacity)
		sameResources(t, "allocatable", object.Status.Allocatable, plan.Allocatable)
		equal(t, "huge pages in the plan, capacity and allocatable",
			[]string{plan.HugePages, object.Status.Capacity.HugePages2Mi, object.Status.Allocatable.HugePages2Mi},
			[]string{"512Mi", "512Mi", "512Mi"})
	})
	n.Step(t, "memory", func(t *testing.T) {
		contains(t, "transparent huge pages", n.Run("cat /sys/kernel/mm/transparent_hugepage/enabled"), "[madvise]")
		// The first page is the header.
		equal(t, "swap, in KiB", n.Run("awk 'NR > 1 { print $3 + 4 }' /proc/swaps"), "1048576")
		kubelet := n.configz()
		equal(t, "failSwapOn", *kubelet.FailSwapOn, false)
		equal(t, "swapBehavior", kubelet.MemorySwap.SwapBehavior, "LimitedSwap")
	})
	n.Step(t, "the local disks are striped", func(t *testing.T) { testStriped(t, n) })
	n.Step(t, "the bundle has the CA", func(t *testing.T) {
		equal(t, "copies of the CA", strings.Count(n.Run("cat "+bundleFile), strings.TrimSpace(n.CA)), 1)
		contains(t, "the bundle", n.Run("cat "+bundleFile), n.Run("cat /usr/share/ca-certificates/ISRG_Root_X1.pem"))
		n.Run("openssl verify -no-CAfile -no-CAstore -CApath /etc/ssl/certs " + caFile)
	})
	n.Step(t, "chrony follows the server", func(*testing.T) { n.WaitFor(`chronyc -N sources | grep '^\^\* ` + lab.TimeServer + "'") })
	n.Step(t, "a denied module does not load", func(t *testing.T) {
		n.Run("modinfo sctp; ! modprobe sctp")
		n.Try(`python3 -c 'import socket; socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_SCTP)'`)
		lacks(t, "the loaded modules", n.Run("cat /proc/modules"), "sctp")
	})
	n.Step(t, "sshd is off", func(t *testing.T) { equal(t, "whether port 22 is open", sshAnswers(), false) })
	n.Step(t, "files and units", func(t *testing.T) {
		equal(t, "files", n.Run("cd /etc; stat -c '%n %a %U:%G' motd.d/* shipper/*"),
			"motd.d/50-shop.conf 644 root:root\nshipper/level 640 core:docker\nshipper/token 600 root:root")
		equal(t, "the secret file", n.Run("cat /etc/shipper/token"), shipperToken)
		equal(t, "the unit", n.unitState(shipper), "loaded active")
		equal(t, "journald's niceness", n.Run("ps -o ni= -C systemd-journal"), "-5")
	})
	n.Step(t, "containerd serves metrics", func(t *testing.T) {
		contains(t, "metrics", n.Run("curl -fsS http://127.0.0.1:1338/v1/metrics"), "containerd_")
	})
	n.Step(t, "the node has reported", func(t *testing.T) { n.reported(t, "applied", "AsConfigured") })
	n.Step(t, "verify finds nothing", func(t *testing.T) { empty(t, "findings", n.findings(t, 0)) })
}

func sshAnswers() bool {
	conn, err := net.DialTimeout("tcp", lab.GuestIP+":22", 10*time.Second)
	return err == nil && conn.Close() == nil
}

func testUnitAfterContainerd(t *testing.T, n node) {
	// The journal lacks some of systemd's entries, since this config has journald restarted.
	var times []int
	for _, unit := range []string{desired.Nodeagent, desired.Containerd, shipper} {
		for _, event := range []string{"InactiveExit", "ActiveEnter"} {
			micros, err := strconv.Atoi(n.property(unit, event+"TimestampMonotonic"))
			must(t, err)
			times = append(times, micros)
		}
	}
	if times[0] == 0 || !slices.IsSorted(times) {
		t.Errorf("nodeagent, containerd and the unit began and were up at %v", times)
	}
	n.Run("test ! -e /run/systemd/system/nodeagent.service.d") // only a slow boot asks for more time
	t.Logf("nodeagent.service took %v", n.lastRun(t).Timings)
}

// container returns the directory under /proc of a pod's running container.
func (n node) container(pod lab.Pod) string {
	id := strings.TrimPrefix(pod.Status.ContainerStatuses[0].ContainerID, "containerd://")
	return "/proc/" + n.Run("cat $(find /sys/fs/cgroup/kubepods.slice -name cri-containerd-"+id+".scope)/cgroup.procs")
}

func (n node) runPodWith(t *testing.T, name string, options lab.PodOptions) lab.Pod {
	t.Helper()
	n.Cluster.CreatePodWith(name, "images.lab.test/"+name+":1", options)
	t.Cleanup(func() { n.Cluster.DeletePod(name) })
	return n.Cluster.WaitPod(name)
}

func testWholePod(t *testing.T, n node) {
	n.StartDevicePlugin()
	container := n.container(n.runPodWith(t, "whole", lab.PodOptions{EmptyDir: "/scratch", Limits: map[string]string{lab.GPU: "1"}}))

	n.Step(t, "is pulled with the system's trust and the header", func(t *testing.T) {
		lacks(t, "containerd's own trust", n.Run("cat /etc/containerd/certs.d/*/*"), "CERTIFICATE", "ca =", "skip_verify")
		if !slices.ContainsFunc(n.Registry.Requests(), func(r lab.RegistryRequest) bool {
			return r.Authorized && r.Path == "/v2/whole/manifests/1" && r.Tenant == "shop"
		}) {
			t.Errorf("no such pull: %+v", n.Registry.Requests())
		}
	})
	n.Step(t, "has its rlimit", func(t *testing.T) {
		// The workload is a Go program, which raises its soft limit on open files.
		equal(t, "open files and locked memory", n.Run("awk '/open files/ { print $5 } /locked memory/ { print $4, $5 }' "+container+"/limits"),
			"400000\n1048576 unlimited")
	})
	n.Step(t, "has its CDI device", func(t *testing.T) { hasGPU(t, n, container) })
	n.Step(t, "has its emptyDir, root and log on the local disks", func(t *testing.T) {
		n.Run("touch " + container + "/root/written-to-root")
		for _, path := range []string{container + "/root/scratch", "/var/log/pods/default_whole_*/main/0.log",
			"/var/lib/containerd/*overlayfs/snapshots/*/fs/written-to-root"} {
			equal(t, "the disks under "+path, n.disksUnder(path), bothLocalDisks)
		}
	})
}

func hasGPU(t *testing.T, n node, container string) {
	t.Helper()
	equal(t, "the device", n.Run("stat -c '%F %Hr:%Lr' "+container+"/root"+lab.GPUNode), "character special file 1:5")
}

func testShimOptions(t *testing.T, n node) {
	n.Cluster.CreatePodWith("spin", appImage, lab.PodOptions{Handler: "spin"})
	t.Cleanup(func() { n.Cluster.DeletePod("spin") })
	n.WaitFor("test -s /run/spin-options")
	contains(t, "the options", n.Run("tr -cd '[:print:]' </run/spin-options"), "SystemdCgroup = true")
}
