//go:build e2e

package e2e

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nodeagent/nodeagent/test/lab"
)

// asPrivateControlPlane does not name the endpoint, so nodeagent must find it in kubeadm's config.
const asPrivateControlPlane = `cluster: {private: true, apiEndpoint: ""}
disks: {controlPlane: true}
`

// slowCopy makes filling containerd's disk outlast the unit's timeout, which it lowers to spare the test a minute.
var slowCopy = []lab.File{{
	// nodeagent's own drop-in, which raises the timeout, sorts after this one.
	Path:    "/etc/systemd/system/nodeagent.service.d/00-lab.conf",
	Content: "[Service]\nTimeoutStartSec=75\n",
}, {
	Path: "/etc/systemd/system/nodeagent-fetch.service.d/slow-copy.conf",
	Content: `[Service]
ExecStartPre=/usr/bin/cp /usr/bin/cp /run/cp
ExecStartPre=/usr/bin/mount --bind /opt/slow-cp /usr/bin/cp
`,
}, {
	Path: "/opt/slow-cp",
	Mode: 0o755,
	Content: `#!/bin/sh -e
case "$*" in */var/lib/containerd*) sleep 78 & ;; esac
/run/cp "$@"
wait
`,
}}

// TestControlPlane founds a private cluster with kubeadm init, on an image with 1 GB of pre-pulled containers.
func TestControlPlane(t *testing.T) {
	l := lab.New(t, lab.Options{Kubernetes: newest.Kubernetes, Containerd: newest.Containerd, ControlPlane: true})
	n := node{l, l.Boot(lab.Machine{
		Files:     slices.Concat(imageBuilderFiles, slowCopy),
		Parallel:  true, // in one thread the API server does not start in time
		Prepulled: true,
		Disks:     []lab.Disk{{LUN: 0}, {LUN: 1}, {LUN: 2}},
		Ignition:  []string{l.BootstrapData(inject(t, l, "control-plane.yaml", []string{asPrivateControlPlane}))},
	})}
	n.waitRegistered(t)
	n.WaitJoined()
	t.Logf("kubeadm init was done %v after power-on", n.Uptime().Round(time.Second))
	object := n.waitReady()

	n.Step(t, "no unit failed", func(t *testing.T) { n.nothingFailed(t) })
	n.Step(t, "a slow boot was given more time", func(t *testing.T) {
		equal(t, "the timeout", n.property("nodeagent", "TimeoutStartUSec"), "4min 50s")
		if began, done := n.starts(t).first(t, "nodeagent.service"); done-began < 75*time.Second {
			t.Errorf("nodeagent.service took only %v, so its first timeout was never at stake", done-began)
		}
	})
	n.Step(t, "the API server is healthy under its private name", func(t *testing.T) { testPrivateAPI(t, n) })
	n.Step(t, "the Node is a control plane, as planned", func(t *testing.T) {
		if _, ok := object.Metadata.Labels["node-role.kubernetes.io/control-plane"]; !ok {
			t.Errorf("its labels are %v", object.Metadata.Labels)
		}
		plan := n.nodeagent(t, "plan --exit-code").Kubelet
		sameResources(t, "allocatable", object.Status.Allocatable, plan.Allocatable)
		n.kubeletRunsWith(t, plan)
	})
	n.Step(t, "each disk holds its data", func(t *testing.T) { testControlPlaneDisks(t, n) })
	n.Step(t, "the pre-pulled data is on containerd's disk", func(t *testing.T) {
		const list = ` -type f -printf '%P %s %m\n' | sort | cksum`
		// A plain bind mount of the root shows what the data disk covers.
		n.mendWith(t, "umount /mnt")
		n.Run("mount --bind / /mnt")
		equal(t, "the copy", n.Run("find "+lab.PrepulledDir+list), n.Run("find /mnt"+lab.PrepulledDir+list))
		n.Run("test $(du -sb " + lab.PrepulledDir + " | cut -f1) -gt 1000000000")
	})
	n.Step(t, "verify finds nothing", func(t *testing.T) { testVerifyHealthy(t, n) })
	n.Step(t, "status finds nothing", func(t *testing.T) { testStatusHealthy(t, n) })

	n.Step(t, "after a reboot", func(t *testing.T) {
		const configMaps = "/api/v1/namespaces/default/configmaps"
		must(t, n.Cluster.Do(http.MethodPost, configMaps, "metadata: {name: before-reboot}", nil))
		n.Reboot()
		n.waitReady()
		n.nothingFailed(t)
		n.Run("test ! -e /etc/kubeadm.yml -a ! -e /tmp/kubeadm.yml")
		testPrivateAPI(t, n)
		testControlPlaneDisks(t, n)
		must(t, n.Cluster.Do(http.MethodGet, configMaps+"/before-reboot", "", nil))
	})
}

func testPrivateAPI(t *testing.T, n node) {
	name, _, _ := strings.Cut(lab.PrivateEndpoint, ":")
	const hosts = "grep -h apiserver "
	equal(t, "the image's /etc/hosts", n.Run(hosts+"/usr/share/flatcar/etc/hosts || true"), "")
	equal(t, "/etc/hosts", n.Run(hosts+"/etc/hosts"), "127.0.0.1 "+name+" # nodeagent")
	contains(t, "admin.conf", n.Run("grep server: /etc/kubernetes/admin.conf"), lab.PrivateEndpoint)
	n.WaitFor("curl -fsS --cacert /etc/kubernetes/pki/ca.crt https://" + lab.PrivateEndpoint + "/readyz")
}

func testControlPlaneDisks(t *testing.T, n node) {
	for label, file := range map[string]string{
		"etcd_disk":       "/var/lib/etcddisk/etcd/member/snap/db",
		"containerd_disk": "/var/lib/containerd/io.containerd.metadata.v1.bolt/meta.db",
		"kubelet_disk":    "/var/lib/kubelet/config.yaml",
	} {
		equal(t, "the disk of "+file, n.Run("e2label $(findmnt -n -o SOURCE --target "+file+")"), label)
	}
}
