//go:build linux

package lab

import (
	"bytes"
	"crypto/x509/pkix"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// Cluster is a real etcd and kube-apiserver that a real kubeadm can join. Until [Cluster.StartControllers] it
// has no scheduler and no controller manager; the harness signs what the latter would. Under Options.ControlPlane
// it is the cluster that the guest founds.
type Cluster struct {
	t       testing.TB
	ca      *authority
	version string
	url     string
	client  *http.Client

	adminConfig, auditLog string

	ready    chan struct{}
	startErr error // set before ready closes
}

var adminSubject = pkix.Name{CommonName: "lab-admin", Organization: []string{"system:masters"}}

func newCluster(current *scope, ca *authority, admin identity, address string) *Cluster {
	return &Cluster{t: current, ca: ca, url: "https://" + address + ":6443", ready: make(chan struct{}), client: &http.Client{
		Transport: &http.Transport{TLSClientConfig: ca.tlsConfig(current, admin)},
		Timeout:   30 * time.Second,
	}}
}

// guestCluster relies on the guest's kubeadm getting the lab's CA from Cluster API.
func guestCluster(current *scope, ca *authority) *Cluster {
	c := newCluster(current, ca, ca.issue(current, adminSubject), GuestIP)
	close(c.ready)
	return c
}

func startCluster(current *scope, ca *authority, version string) *Cluster {
	t := current.TB
	dir := t.TempDir()
	in := func(name string) string { return filepath.Join(dir, name) }
	// One identity is the server, the kubelet's client, the token signer and the tests' user.
	admin := ca.issue(t, adminSubject)
	must(t, os.WriteFile(in("ca.crt"), ca.pem, 0o600))
	must(t, os.WriteFile(in("admin.crt"), admin.certificate, 0o600))
	must(t, os.WriteFile(in("admin.key"), admin.key, 0o600))
	must(t, os.WriteFile(in("audit.yaml"), []byte(`apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules: [{level: Metadata, userGroups: ["system:nodes"]}]`), 0o600))

	const etcdURL = "http://127.0.0.1:2379"
	etcd := startProcess(t, in("etcd.log"), "etcd", "--data-dir="+in("etcd"), "--unsafe-no-fsync",
		"--listen-client-urls="+etcdURL, "--advertise-client-urls="+etcdURL, "--listen-peer-urls=http://127.0.0.1:2380",
		"--heartbeat-interval=20", "--election-timeout=100")
	t.Cleanup(etcd.kill)
	server := startProcess(t, in("apiserver.log"), filepath.Join(CacheDir(), "kubernetes-"+version, "bin/kube-apiserver"),
		"--etcd-servers="+etcdURL, "--bind-address="+HostIP, "--advertise-address="+HostIP,
		"--tls-cert-file="+in("admin.crt"), "--tls-private-key-file="+in("admin.key"), "--client-ca-file="+in("ca.crt"),
		"--kubelet-client-certificate="+in("admin.crt"), "--kubelet-client-key="+in("admin.key"),
		"--kubelet-preferred-address-types=InternalIP",
		"--service-account-issuer=lab", "--service-account-key-file="+in("admin.key"),
		"--service-account-signing-key-file="+in("admin.key"), "--service-cluster-ip-range=172.31.0.0/16",
		"--authorization-mode=Node,RBAC", "--enable-bootstrap-token-auth", "--allow-privileged",
		"--enable-admission-plugins=NodeRestriction",
		// These two leave work for the controller manager: a service account, and a taint to lift.
		"--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
		"--audit-policy-file="+in("audit.yaml"), "--audit-log-path="+in("audit.log"),
		"--enable-priority-and-fairness=false", "--watch-cache=false")
	t.Cleanup(server.kill)

	c := newCluster(current, ca, admin, HostIP)
	c.version = version
	c.auditLog = in("audit.log")
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		c.control(t, in("apiserver.log"))
	}()
	t.Cleanup(func() { <-stopped })
	return c
}

// control prepares the cluster for joins, then signs certificate requests until t ends.
func (c *Cluster) control(t testing.TB, logPath string) {
	ctx := t.Context()
	c.startErr = poll(time.Minute, func() error {
		if ctx.Err() != nil {
			return nil
		}
		return c.call(http.MethodGet, "/readyz", nil, nil)
	})
	if c.startErr == nil && ctx.Err() == nil {
		c.startErr = c.allowJoins()
	}
	close(c.ready)
	if c.startErr != nil {
		t.Errorf("start the cluster: %v\n%s", c.startErr, tail(logPath, 20))
		return
	}
	for ctx.Err() == nil {
		if err := c.signRequests(); err != nil {
			t.Logf("sign certificate requests, will retry: %v", err)
		}
		time.Sleep(250 * time.Millisecond)
	}
}

// Do sends a request to the API server as its administrator. The body is JSON or YAML, or empty;
// a JSON answer is decoded into out unless that is nil.
func (c *Cluster) Do(method, path, body string, out any) error {
	<-c.ready
	if c.startErr != nil {
		return c.startErr
	}
	return c.call(method, path, []byte(body), out)
}

func (c *Cluster) call(method, path string, body []byte, out any) error {
	req, err := http.NewRequest(method, c.url+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	req.Header.Set("Content-Type", "application/yaml")
	if method == http.MethodPatch {
		req.Header.Set("Content-Type", "application/merge-patch+json")
	}
	return exchange(c.client, req, out)
}

// exchange sends req and decodes a successful answer into out, unless that is nil.
func exchange(client *http.Client, req *http.Request, out any) error {
	resp, err := client.Do(req)
	if err != nil {
		return err
	}
	defer func() { _ = resp.Body.Close() }()
	answer, err := io.ReadAll(resp.Body)
	switch {
	case err != nil:
		return err
	case resp.StatusCode >= http.StatusMultipleChoices:
		return fmt.Errorf("%s %s: %s: %s", req.Method, req.URL.Path, resp.Status, answer)
	case out == nil:
		return nil
	}
	return json.Unmarshal(answer, out)
}
