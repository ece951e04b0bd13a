//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/nodeagent/nodeagent/test/lab"
)

const (
	passwordFile  = "/etc/nodeagent/secrets/mirror-password"
	tokenFile     = "/etc/nodeagent/secrets/teleport-token"
	caFile        = "/etc/nodeagent/secrets/mirror-ca.pem"
	teleportToken = "first-teleport-token"
	ownTaint      = "dedicated=payments:NoSchedule"
	secretName    = "shop-node"
	cloudTaint    = "node.cloudprovider.kubernetes.io/uninitialized=true:NoSchedule"
	appImage      = "images.lab.test/app:1"
)

// baseConfig names only the lab's hosts. images.lab.test does not resolve, so only the mirror can serve it.
const baseConfig = `apiVersion: nodeagent/v1
kind: NodeConfig
cluster: {name: shop, managementCluster: hub, baseDomain: lab.test, apiEndpoint: "` + lab.APIEndpoint + `"}
kubelet:
  maxPods: 50
  kubeReserved: {ephemeralStorage: 1Gi}
  systemReserved: {cpu: 250m, memory: 384Mi}
  eviction:
    hard: {memory.available: 300Mi}
  config: {containerLogMaxSize: 50Mi}
containerd:
  sandboxImage: images.lab.test/pause:3.9
  registries:
    _default:
      fallback: false
      mirrors:
        - endpoint: https://` + lab.RegistryHost + `
          ca: {file: ` + caFile + `}
          credentials:
            username: ` + lab.RegistryUser + `
            password: {file: ` + passwordFile + `}
teleport:
  proxyServer: teleport.lab.test:443
  joinToken: {file: ` + tokenFile + `}
`

// Layers over baseConfig.
const (
	asWorker        = "node: {pool: payments, labels: {team: payments}, taints: ['" + ownTaint + "']}\n"
	withAudit       = "auditd: {enabled: true}\n"
	withEnforcing   = "hardening: {selinux: enforcing}\n"
	withKubeletDisk = "disks: {data: [" + kubeletDisk + "]}\n"
	withTwoDisks    = "disks: {data: [" + kubeletDisk + ", " + scratchDisk + "]}\n"
	// withTypo is refused by validation, and withBadCA only by the kubelet itself.
	withTypo  = "kubelet: {maxPodz: 60}\n"
	withBadCA = "kubelet: {config: {authentication: {x509: {clientCAFile: /etc/passwd}}}}\n"

	kubeletDisk = "{lun: 0, label: kubelet_disk, mountPoint: /var/lib/kubelet}"
	scratchDisk = "{lun: 1, label: scratch, mountPoint: /var/lib/scratch}"
)

// newest is the newest Kubernetes and containerd in the lab, which also join soonest.
var newest = lab.Options{Kubernetes: "1.34.3", Containerd: "2.2"}

// imageBuilderFiles make the guest run /opt/bin/containerd, as Cluster API's image does.
var imageBuilderFiles = []lab.File{lab.ImageBuilderContainerd, {
	Path: "/etc/containerd/config.toml",
	Content: `version = 2
imports = ["/etc/containerd/conf.d/*.toml"]
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "image-builder.lab.test/pause:3.9"
`,
}}

// download serves the binary under test.
func download(l *lab.Lab) *lab.Download {
	binary := l.Files.AddFile(binaryPath(thisVersion))
	return &binary
}

// secrets are the files that baseConfig names, by their path on the node.
func secrets(l *lab.Lab) map[string]string {
	return map[string]string{passwordFile: lab.RegistryPassword + "\n", tokenFile: teleportToken + "\n", caFile: l.CA}
}

// deliveryFlags give render or inject baseConfig, its layers and the binary. Without a binary, the image must have one.
func deliveryFlags(t testing.TB, binary *lab.Download, layers []string) []string {
	t.Helper()
	var flags []string
	for _, config := range append([]string{baseConfig}, layers...) {
		flags = append(flags, "--config", tempFile(t, "config.yaml", config))
	}
	if binary != nil {
		flags = append(flags, "--binary-url", binary.URL, "--binary-sha512", binary.SHA512)
	}
	return flags
}

// renderIgnition returns a worker's Ignition configs: Cluster API's, and then `render ignition`'s.
func renderIgnition(t *testing.T, l *lab.Lab, binary *lab.Download, layers ...string) []string {
	t.Helper()
	return []string{l.BootstrapData(testdata(t, "worker.yaml")), render(t, l, "ignition", binary, layers...)}
}

// render returns a worker's user data, with every secret embedded.
func render(t *testing.T, l *lab.Lab, format string, binary *lab.Download, layers ...string) string {
	t.Helper()
	args := append([]string{"render", format}, deliveryFlags(t, binary, append([]string{asWorker}, layers...))...)
	for name, content := range secrets(l) {
		args = append(args, "--secret", name+"="+tempFile(t, "secret", content))
	}
	return onHost(t, binaryPath(thisVersion), args...)
}

// inject returns a file of testdata with nodeagent in it, and the Secret that it then needs.
func inject(t testing.TB, l *lab.Lab, manifests string, layers []string, flags ...string) string {
	t.Helper()
	args := slices.Concat([]string{"inject", "--secret-name", secretName}, deliveryFlags(t, download(l), layers),
		flags, []string{filepath.Join("testdata", manifests)})
	return onHost(t, binaryPath(thisVersion), args...) + secretManifest(l)
}

func secretManifest(l *lab.Lab) string {
	manifest := "---\napiVersion: v1\nkind: Secret\nmetadata: {name: " + secretName + "}\nstringData:\n"
	for name, content := range secrets(l) {
		manifest += fmt.Sprintf("  %s: %q\n", path.Base(name), content)
	}
	return manifest
}

// largeBundle is a CA bundle that takes a config past the 10,240 characters of one of Cluster API's files.
func largeBundle(l *lab.Lab) string { return strings.Repeat(l.CA, 12_000/len(l.CA)+1) }

func withLargeBundle(l *lab.Lab) string {
	return fmt.Sprintf("containerd: {registries: {large.lab.test: {fallback: true, ca: %q}}}\n", largeBundle(l))
}

func testLargeBundle(t *testing.T, n node) {
	equal(t, "a config over 10,240 bytes", n.Run("find /etc/nodeagent/config.yaml -size +10240c"), "/etc/nodeagent/config.yaml")
	contains(t, "containerd's CAs", n.Run("cat /etc/containerd/certs.d/large.lab.test/ca-*.pem"), strings.TrimSpace(largeBundle(n.Lab)))
}

func testdata(t testing.TB, name string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join("testdata", name))
	must(t, err)
	return string(content)
}

func tempFile(t testing.TB, name, content string) string {
	t.Helper()
	name = filepath.Join(t.TempDir(), name)
	must(t, os.WriteFile(name, []byte(content), 0o600))
	return name
}

func onHost(t testing.TB, program string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.Command(program, args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, &stderr)
	}
	if stderr.Len() > 0 {
		t.Logf("%s said:\n%s", filepath.Base(program), &stderr)
	}
	return string(out)
}
