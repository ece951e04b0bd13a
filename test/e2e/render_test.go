//go:build e2e

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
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
	appImage      = "images.lab.test/app:1"
)

// baseConfig names only the lab's hosts. images.lab.test does not resolve, so only the mirror can serve it.
const baseConfig = `apiVersion: nodeagent/v1
kind: NodeConfig
cluster: {name: shop, managementCluster: hub, baseDomain: lab.test, apiEndpoint: "` + lab.APIEndpoint + `"}
node:
  pool: payments
  labels: {team: payments}
  taints: ["` + ownTaint + `"]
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
	withAudit       = "auditd: {enabled: true}\n"
	withKubeletDisk = "disks: {data: [" + kubeletDisk + "]}\n"
	withTwoDisks    = "disks: {data: [" + kubeletDisk + ", " + scratchDisk + "]}\n"
	// withTypo is refused by validation, and withUnknownGate only by the kubelet itself.
	withTypo        = "kubelet: {maxPodz: 60}\n"
	withUnknownGate = "kubelet: {featureGates: {NoSuchGate: true}}\n"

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

// render returns the user data for baseConfig and its layers, with every secret embedded. Without a
// binary, the image must have one.
func render(t *testing.T, l *lab.Lab, format string, binary *lab.Download, layers ...string) string {
	t.Helper()
	dir := t.TempDir()
	write := func(name, content string) string {
		name = filepath.Join(dir, name)
		must(t, os.WriteFile(name, []byte(content), 0o600))
		return name
	}
	args := []string{
		"render", format,
		"--secret", passwordFile + "=" + write("password", lab.RegistryPassword+"\n"),
		"--secret", tokenFile + "=" + write("token", teleportToken+"\n"),
		"--secret", caFile + "=" + write("ca", l.CA),
	}
	for i, config := range append([]string{baseConfig}, layers...) {
		args = append(args, "--config", write(strconv.Itoa(i)+".yaml", config))
	}
	if binary != nil {
		args = append(args, "--binary-url", binary.URL, "--binary-sha512", binary.SHA512)
	}
	return onHost(t, binaryPath(thisVersion), args...)
}

func onHost(t *testing.T, program string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.Command(program, args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, &stderr)
	}
	return string(out)
}
