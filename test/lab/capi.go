//go:build linux

package lab

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

const (
	// Sentinel is the file by which Cluster API learns that kubeadm succeeded.
	Sentinel = "/run/cluster-api/bootstrap-success.complete"
	// UninitializedTaint is the taint that Cluster API registers every worker with.
	UninitializedTaint = "node.cluster.x-k8s.io/uninitialized:NoSchedule"
)

// BootstrapData returns the Ignition config or cloud-config that Cluster API's own code makes for the
// first machine of the manifests, in the lab's cluster. The manifests hold the Secrets that they name.
// With variables, each NAME=VALUE, they first go through clusterctl's substitution.
func (l *Lab) BootstrapData(manifests string, variables ...string) string {
	l.t.Helper()
	dir := l.t.TempDir()
	certificate, key := filepath.Join(dir, "ca.crt"), filepath.Join(dir, "ca.key")
	must(l.t, os.WriteFile(certificate, l.ca.pem, 0o600))
	must(l.t, os.WriteFile(key, encodeKey(l.t, l.ca.key), 0o600))

	endpoint := APIEndpoint
	if l.options.ControlPlane {
		endpoint = PrivateEndpoint
	}
	args := []string{
		"--endpoint", endpoint, "--ca-cert", certificate, "--ca-key", key,
		"--token", JoinToken, "--kubernetes-version", "v" + l.options.Kubernetes,
	}
	for _, variable := range variables {
		args = append(args, "--var", variable)
	}
	var stderr strings.Builder
	cmd := exec.Command(filepath.Join(CacheDir(), "tools/bin/capi-bootstrap"), args...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(manifests), &stderr
	out, err := cmd.Output()
	if err != nil {
		l.t.Fatalf("capi-bootstrap: %v\n%s", err, &stderr)
	}
	var machines []struct{ Data string }
	must(l.t, json.Unmarshal(out, &machines))
	if len(machines) == 0 {
		l.t.Fatal("the manifests describe no machine")
	}
	return machines[0].Data
}
