//go:build e2e

package e2e

import (
	"strings"
	"testing"

	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/test/lab"
)

const (
	withProxy = "proxy: {http: '" + lab.ProxyURL + "', https: '" + lab.ProxyURL + "'}\n"
	// As import would, this names the registry for which the chart has a hosts.toml.
	withChartsRegistry = "containerd: {registries: {images.lab.test: {fallback: false}}}\n"
)

// TestChartWorker migrates a worker of the cluster-azure chart with --replace. Only a proxy leads to the
// binary and the images.
func TestChartWorker(t *testing.T) {
	l := lab.New(t, lab.Options{Kubernetes: "1.30.3", Containerd: "1.7", Proxy: true})
	manifests := inject(t, l, "chart-worker.yaml", []string{asWorker, withProxy, withAudit, withEnforcing, withChartsRegistry}, "--replace")
	n := node{l, l.Boot(lab.Machine{SELinux: true, Files: imageBuilderFiles, Ignition: []string{l.BootstrapData(manifests)}})}
	n.WaitJoined()
	object := n.waitReady()

	n.Step(t, "no unit failed", func(t *testing.T) { n.bootedCleanly(t) })
	n.Step(t, "the Node is as planned", func(t *testing.T) { n.matchesPlan(t, object, cloudTaint) })
	n.Step(t, "a pod runs from the mirror", func(t *testing.T) { n.pulls(t, "first") })
	n.Step(t, "the proxy carried all but the API", func(t *testing.T) {
		requests := strings.Join(n.Proxy.Requests(), "\n")
		contains(t, "the proxy's log", requests, "GET "+download(l).URL, "CONNECT "+lab.RegistryHost)
		lacks(t, "the proxy's log", requests, lab.APIEndpoint)
	})
	n.Step(t, "there is no way around the proxy", func(t *testing.T) {
		for _, url := range []string{download(l).URL, "https://" + lab.RegistryHost + "/v2/"} {
			curl := "curl -sS --head --cacert " + caFile + " " + url
			n.Run(curl + " --proxy " + lab.ProxyURL)
			if direct := n.Try(curl); direct.ExitCode == 0 {
				t.Errorf("%s answers without the proxy:\n%s", url, direct.Stdout)
			}
		}
	})
	n.Step(t, "nodeagent has the chart's jobs", func(t *testing.T) {
		equal(t, "files with the chart's values", n.Run("grep -rlF chart.lab.test /etc/containerd /etc/sysconfig /etc/teleport.yaml || true"), "")
		equal(t, "the sysctl", n.Run("sysctl -n kernel.kptr_restrict"), "2")
		equal(t, "os-hardening", n.unitState("os-hardening"), "not-found inactive")
		equal(t, "starts of containerd", n.starts(t).count(desired.Containerd), 1)
		n.teleportRuns(t)
	})
	n.Step(t, "only kubeadm starts the kubelet", func(t *testing.T) { equal(t, "starts", n.starts(t).count(desired.Kubelet), 1) })
	n.Step(t, "the rest of the chart stays", func(t *testing.T) {
		contains(t, "the time server", n.Run("cat /etc/systemd/timesyncd.conf"), "time.lab.test")
		contains(t, "the kubelet's flags", n.Run("cat /var/lib/kubelet/kubeadm-flags.env"), "--node-ip="+lab.GuestIP)
		n.Run("test -s /etc/ssl/certs/corp.pem -a -s /etc/kubernetes/azure.json -a -d /var/log/apiserver")
	})
	n.Step(t, "SELinux enforces from the first boot", func(t *testing.T) { testEnforcing(t, n) })
	n.Step(t, "verify finds nothing", func(t *testing.T) { testVerifyHealthy(t, n) })
	n.Step(t, "status finds nothing", func(t *testing.T) { testStatusHealthy(t, n) })
}
