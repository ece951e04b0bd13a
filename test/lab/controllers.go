//go:build linux

package lab

import (
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Kubeconfig returns one for a user of the cluster, with its certificate inline.
func (c *Cluster) Kubeconfig(user, group string) string {
	id := c.ca.issue(c.t, pkix.Name{CommonName: user, Organization: []string{group}})
	encode := base64.StdEncoding.EncodeToString
	return fmt.Sprintf(`apiVersion: v1
kind: Config
current-context: lab
contexts: [{name: lab, context: {cluster: lab, user: lab}}]
clusters: [{name: lab, cluster: {server: %q, certificate-authority-data: %q}}]
users: [{name: lab, user: {client-certificate-data: %q, client-key-data: %q}}]`, c.url, encode(c.ca.pem), encode(id.certificate), encode(id.key))
}

// StartControllers runs the real scheduler, and the real controller manager with its DaemonSet controller, until the
// test ends. Call it before Kubectl.
func (c *Cluster) StartControllers() {
	c.t.Helper()
	must(c.t, c.Do(http.MethodGet, "/readyz", "", nil))
	dir := c.t.TempDir()
	c.adminConfig = filepath.Join(dir, "admin.conf")
	must(c.t, os.WriteFile(c.adminConfig, []byte(c.Kubeconfig(adminSubject.CommonName, adminSubject.Organization[0])), 0o600))
	for name, flags := range map[string][]string{"kube-controller-manager": {"--controllers=daemonset"}, "kube-scheduler": nil} {
		p := startProcess(c.t, filepath.Join(dir, name+".log"), filepath.Join(CacheDir(), "kubernetes-"+c.version, "bin", name),
			append(flags, "--kubeconfig="+c.adminConfig, "--leader-elect=false", "--secure-port=0")...)
		c.t.Cleanup(p.kill)
	}
}

// Kubectl runs the real kubectl as the administrator, and returns all that it prints.
func (c *Cluster) Kubectl(stdin string, args ...string) string {
	c.t.Helper()
	cmd := exec.Command(filepath.Join(CacheDir(), "kubectl/bin/kubectl"), args...)
	cmd.Env = []string{"KUBECONFIG=" + c.adminConfig, "HOME=" + filepath.Dir(c.adminConfig)}
	cmd.Stdin = strings.NewReader(stdin)
	out, err := cmd.CombinedOutput()
	if err != nil {
		c.t.Fatalf("kubectl %s: %v\n%s", strings.Join(args, " "), err, out)
	}
	return string(out)
}

// NodeRequests counts, by verb and resource, the requests that a user agent has made with a kubelet's credentials.
func (c *Cluster) NodeRequests(userAgent string) map[string]int {
	c.t.Helper()
	log, err := os.ReadFile(c.auditLog)
	must(c.t, err)
	counts := map[string]int{}
	for line := range strings.Lines(string(log)) {
		var event struct {
			Verb, UserAgent string
			ObjectRef       struct{ Resource string }
		}
		if json.Unmarshal([]byte(line), &event) == nil && event.UserAgent == userAgent { // the last line may be half written
			counts[event.Verb+" "+event.ObjectRef.Resource]++
		}
	}
	return counts
}
