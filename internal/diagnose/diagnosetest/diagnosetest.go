// Package diagnosetest sets up a healthy, joined node for tests to break.
package diagnosetest

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"math/big"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nodeagent/nodeagent/internal/agent"
	"github.com/nodeagent/nodeagent/internal/config"
	"github.com/nodeagent/nodeagent/internal/format/kubeletflags"
	"github.com/nodeagent/nodeagent/internal/host/gather"
	"github.com/nodeagent/nodeagent/internal/host/hosttest"
	"github.com/nodeagent/nodeagent/internal/host/tree"
	"github.com/nodeagent/nodeagent/internal/host/treetest"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/facts"
)

// Header starts every config.
const Header = "apiVersion: nodeagent/v1\nkind: NodeConfig\n"

// Node is the fake machine with a way to write its files.
type Node struct {
	*hosttest.Node
	t    testing.TB
	Root tree.Root
}

// New applies a config, given without its header, to a tree that looks like Cluster API's image after a join.
func New(t testing.TB, sections string, files ...facts.File) *Node {
	t.Helper()
	dir := t.TempDir()
	n := &Node{Node: hosttest.New(dir), t: t, Root: tree.New(dir)}
	n.Write("/usr/lib/systemd/system/containerd.service", "[Service]\nEnvironment=CONTAINERD_CONFIG=/usr/share/containerd/config.toml\n"+
		"ExecStart=/usr/bin/containerd --config ${CONTAINERD_CONFIG}\n")
	n.Write(desired.UnitDir+"/kubelet.service.d/10-kubeadm.conf", "[Service]\nEnvironmentFile=-"+facts.KubeadmFlags+"\nExecStart=\n"+
		"ExecStart=/opt/bin/kubelet --config="+kubeletflags.MainConfig+" $KUBELET_KUBEADM_ARGS $KUBELET_EXTRA_ARGS\n")
	n.Write(kubeletflags.MainConfig, "maxPods: 42\nauthentication:\n  x509: {clientCAFile: /etc/kubernetes/pki/ca.crt}\n")
	n.Write(facts.KubeadmFlags, `KUBELET_KUBEADM_ARGS="--cloud-provider=external"`)
	n.Write(facts.KubeletKubeconfig, "kind: Config\n")
	for _, f := range files {
		n.Write(f.Path, string(f.Content))
	}
	n.Apply(sections)
	return n
}

func (n *Node) newAgent() *agent.Agent {
	return &agent.Agent{Root: n.Root, Stated: gather.Stated{CPUs: 4, MemoryBytes: 16 << 30}, LockTimeout: time.Minute}
}

// Apply applies another config, and lets the live state follow.
func (n *Node) Apply(sections string) {
	n.t.Helper()
	n.Write(config.DefaultFile, Header+sections)
	if run := n.newAgent().Apply(n.t.Context(), agent.ApplyOptions{}); run.Error != nil {
		n.t.Fatal(run.Error.Line())
	}
	res := n.newAgent().Inspect(n.t.Context(), nil).Resolved
	for _, s := range res.Node.Sysctls {
		n.Sysctls[s.Key] = s.Value
	}
	for _, name := range res.Node.Modules {
		n.Modules[name] = true
	}
	for _, d := range res.Node.Disks {
		n.Mounts[d.MountPoint] = true
	}
	n.States[desired.Nodeagent] = "active/exited"
	n.States[desired.Containerd] = "active/running"
	n.States[desired.Kubelet] = "active/running"
	for _, u := range slices.Concat(res.Node.Units, res.Teleport.Units) {
		if u.Running {
			n.States[u.Name] = "active/running"
		}
	}
}

// Write puts a file into the tree, with mode 0600.
func (n *Node) Write(name, content string) { treetest.Write(n.t, n.Dir, name, 0o600, content) }

// Run starts a process in a service's cgroup.
func (n *Node) Run(pid, service string, args ...string) {
	program := strings.TrimSuffix(service, ".service")
	n.Write("/sys/fs/cgroup/kubereserved.slice/"+service+"/cgroup.procs", pid+"\n")
	n.Write("/proc/meminfo", "MemTotal: 16777216 kB\n")
	n.Write("/proc/"+pid+"/comm", program+"\n")
	n.Write("/proc/"+pid+"/cmdline", strings.Join(append([]string{"/opt/bin/" + program}, args...), "\x00")+"\x00")
}

// Snapshot looks at the node as it is now.
func (n *Node) Snapshot() *agent.Snapshot {
	a := n.newAgent()
	a.Live = n.Node
	return a.Snapshot(n.t.Context(), agent.FilesAndLiveState)
}

// Certificate returns one in PEM whose life starts and ends so many days from now.
func Certificate(t testing.TB, from, to int) string {
	t.Helper()
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	template := &x509.Certificate{SerialNumber: big.NewInt(1), NotBefore: time.Now().AddDate(0, 0, from), NotAfter: time.Now().AddDate(0, 0, to)}
	der, err := x509.CreateCertificate(nil, template, template, key.Public(), key)
	if err != nil {
		t.Fatal(err)
	}
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
}
