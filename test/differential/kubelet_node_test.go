//go:build differential

package differential_test

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nodeagent/nodeagent/internal/format/envfile"
	"github.com/nodeagent/nodeagent/internal/format/kubeletapi"
	"github.com/nodeagent/nodeagent/internal/format/kubeletflags"
	"github.com/nodeagent/nodeagent/test/lab"
)

// kubeadmConfig has the fields that kubeadm sets: see Default in cmd/kubeadm/app/componentconfigs/kubelet.go.
const kubeadmConfig = `apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication:
  anonymous: {enabled: false}
  webhook: {enabled: true}
  x509: {clientCAFile: /etc/kubernetes/pki/ca.crt}
authorization: {mode: Webhook}
cgroupDriver: systemd
clusterDNS: [10.96.0.10]
clusterDomain: cluster.local
healthzBindAddress: 127.0.0.1
healthzPort: 10248
rotateCertificates: true
staticPodPath: /etc/kubernetes/manifests
`

// kubeconfig names an API server that is not there. A kubelet starts without it.
const kubeconfig = `apiVersion: v1
kind: Config
current-context: node
contexts: [{name: node, context: {cluster: cluster, user: node}}]
clusters: [{name: cluster, cluster: {server: "https://127.0.0.1:6443", certificate-authority: /etc/kubernetes/pki/ca.crt}}]
users: [{name: node, user: {client-certificate: /var/lib/kubelet/pki/kubelet.crt, client-key: /var/lib/kubelet/pki/kubelet.key}}]
`

// identity serves as every certificate and key. It is RSA, as is the one that a kubelet would spend its time making.
var identity = sync.OnceValues(func() (certificate, key []byte) {
	private := must(rsa.GenerateKey(rand.Reader, 2048))
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "system:node:node"},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().AddDate(1, 0, 0),
		IsCA: true, BasicConstraintsValid: true,
	}
	der := must(x509.CreateCertificate(rand.Reader, template, template, private.Public(), private))
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}),
		pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(private)})
})

// node is a kubelet among the files of a machine that has joined.
type node struct {
	sandbox
	cri *fakeCRI
}

func newNode(t *testing.T, version string) node {
	s := newSandbox(t, filepath.Join(lab.CacheDir(), "kubernetes-"+version, "bin/kubelet"))
	return node{s, serveCRI(t, s.dir+"/run/containerd/containerd.sock")}
}

// prepare writes the node's files with the rendered ones among them, and returns the kubelet's arguments and
// environment, as its unit would make them.
func (n node) prepare(rendered map[string][]byte) (args, env []string) {
	n.reset()
	certificate, key := identity()
	for name, content := range map[string][]byte{
		"/etc/machine-id":                  []byte("0123456789abcdef0123456789abcdef\n"),
		"/etc/os-release":                  []byte("PRETTY_NAME=sandbox\n"),
		"/etc/passwd":                      []byte("root:x:0:0::/root:/bin/sh\n"),
		"/etc/resolv.conf":                 nil,
		"/etc/kubernetes/kubelet.conf":     []byte(kubeconfig),
		"/etc/kubernetes/manifests/.keep":  nil,
		"/etc/kubernetes/pki/ca.crt":       certificate,
		"/var/lib/kubelet/pki/kubelet.crt": certificate,
		"/var/lib/kubelet/pki/kubelet.key": key,
		kubeletflags.MainConfig:            []byte(kubeadmConfig),
	} {
		n.write(name, 0o644, content)
	}
	n.write("/var/lib/kubelet/credential-provider/acr-credential-provider", 0o755, nil)
	for name, content := range rendered {
		if strings.HasPrefix(name, "/etc/kubernetes/") {
			n.write(name, 0o644, content)
		}
	}

	args = []string{"--kubeconfig=/etc/kubernetes/kubelet.conf", "--config=" + kubeletflags.MainConfig, "--hostname-override=node"}
	for _, v := range envfile.Parse(rendered[kubeletflags.EnvFile]) {
		env = append(env, v.Name+"="+v.Value)
		if v.Name == kubeletflags.ExtraArgs {
			args = append(args, kubeletflags.Split(v.Value)...)
		}
	}
	return args, env
}

// refusal starts the kubelet, and returns why it does not come up, or "".
func (n node) refusal(rendered map[string][]byte) string {
	var settings kubeletapi.Object
	check(json.Unmarshal(rendered[kubeletflags.ConfigFile], &settings))
	args, env := n.prepare(rendered)
	n.cri.askedForStatus.Store(false)
	output, err := n.run(args, env, func(ctx context.Context, dial dialer) error { return n.waitUntilUp(ctx, dial, settings) })
	switch {
	case err == nil && !strings.Contains(output, "\npanic: "):
		return ""
	case err == nil || errors.Is(err, errExited):
		return lastWords(output)
	}
	return fmt.Sprintf("%.300v", err)
}

var (
	fatalLine = regexp.MustCompile(`(?m)^(panic: .*|Error: .*|.*("command failed"|Failed to listen and serve|Failed to start ContainerManager).*)$`)
	logHeader = regexp.MustCompile(`^[IWEF][0-9]{4} .*?\] `)
)

// lastWords picks the cause from the log of a kubelet that has exited.
func lastWords(output string) string {
	lines := strings.Split(strings.TrimSpace(output), "\n")
	line := cmp.Or(fatalLine.FindString(output), lines[len(lines)-1], "the kubelet exited without a word")
	line, _, _ = strings.Cut(line, ", path: &") // what follows is the whole config
	return fmt.Sprintf("%.500s", logHeader.ReplaceAllString(line, ""))
}

// errNoHandshake ends the wait: the server runs, and no client can talk to it.
var errNoHandshake = errors.New("the kubelet's API refuses every TLS handshake")

// waitUntilUp waits until the kubelet runs, and each server that the settings ask for answers.
func (n node) waitUntilUp(ctx context.Context, dial dialer, settings kubeletapi.Object) error {
	steps := []func() error{func() error {
		if !n.cri.askedForStatus.Load() {
			return errors.New("it has not asked for the runtime's status")
		}
		return nil
	}}
	address := settings.Text("address")
	if !settings.Is("enableServer", false) {
		api := loopback(address, cmp.Or(settings.Int("port"), 10250))
		steps = append(steps, func() error { return handshake(dial, api, settings.Is("serverTLSBootstrap", true)) })
	}
	if port := settings.Int("readOnlyPort"); port > 0 {
		steps = append(steps, func() error { return healthy(dial, loopback(address, port)) })
	}
	// A kubelet that cannot listen for its health check only says so, and there is nothing to wait for.
	healthAddress := cmp.Or(settings.Text("healthzBindAddress"), "127.0.0.1")
	if port := settings.Int("healthzPort"); net.ParseIP(healthAddress) != nil && (port > 0 || settings["healthzPort"] == nil) {
		health := loopback(healthAddress, cmp.Or(port, kubeletapi.HealthPort))
		steps = append(steps, func() error { return healthy(dial, health) })
	}
	for _, step := range steps {
		for err := step(); err != nil; err = step() {
			if ctx.Err() != nil || errors.Is(err, errNoHandshake) {
				return fmt.Errorf("the kubelet does not come up: %w", err)
			}
			time.Sleep(2 * time.Millisecond)
		}
	}
	return nil
}

// loopback returns where to reach a server that listens on an address.
func loopback(address string, port int64) string {
	ip, err := netip.ParseAddr(address)
	if err != nil || !ip.IsLoopback() {
		ip = netip.AddrFrom4([4]byte{127, 0, 0, 1})
	}
	return netip.AddrPortFrom(ip.WithZone(""), uint16(port)).String()
}

// dialTLS offers what Go's clients offer, such as the API server. The certificate is the test's own.
func dialTLS(dial dialer, address string) (net.Conn, error) {
	conn, err := dial(address)
	if err != nil {
		return nil, err
	}
	return tls.Client(conn, &tls.Config{InsecureSkipVerify: true}), nil
}

// handshake tries the kubelet's API. One that waits for its certificate can only answer with an alert.
func handshake(dial dialer, address string, waitsForCertificate bool) error {
	conn, err := dialTLS(dial, address)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	check(conn.SetDeadline(time.Now().Add(5 * time.Second)))
	err = conn.(*tls.Conn).Handshake()
	if failed, ok := errors.AsType[*net.OpError](err); ok && failed.Op == "remote error" {
		if waitsForCertificate {
			return nil
		}
		return fmt.Errorf("%w: %w", errNoHandshake, err)
	}
	return err
}

func healthy(dial dialer, address string) error {
	conn, err := dial(address)
	if err == nil {
		_, err = get(conn, "/healthz/ping")
	}
	return err
}

// get makes one request, and closes the connection. It starts no goroutine, which would be in another namespace.
func get(conn net.Conn, path string) (string, error) {
	defer func() { _ = conn.Close() }()
	check(conn.SetDeadline(time.Now().Add(5 * time.Second)))
	if _, err := fmt.Fprintf(conn, "GET %s HTTP/1.0\r\n\r\n", path); err != nil {
		return "", err
	}
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		return "", err
	}
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("%s: %s", path, response.Status)
	}
	return string(body), err
}
