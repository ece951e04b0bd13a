//go:build linux

package lab

import (
	"cmp"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// The lab's addresses. The guest's /etc/hosts gives HostIP every name that ends in .lab.test here.
const (
	HostIP       = "10.0.0.1"
	GuestIP      = "10.0.0.4"
	NodeName     = "lab-node"
	APIEndpoint  = "api.lab.test:6443"
	RegistryHost = "registry.lab.test:5000"
)

// Options choose the versions under test and the guest's surroundings. The zero value is a worker's,
// with Kubernetes 1.30.3 and containerd 1.7.
type Options struct {
	// Kubernetes is 1.29.4, 1.30.3 or 1.34.3, for the API server, kubeadm and the kubelet alike.
	Kubernetes string
	// Containerd is 1.7 or 2.2, for /opt/bin/containerd. The one in /usr/bin is always 2.2.
	Containerd string
	// ControlPlane leaves it to the guest to found the Cluster, at PrivateEndpoint, from images in the Registry.
	ControlPlane bool
	// Proxy starts the Proxy, and makes it the guest's only way to the Registry and the FileServer.
	Proxy bool
}

// Lab is the world around one guest. Its servers have fixed ports, so only one exists at a time.
type Lab struct {
	Cluster  *Cluster
	Registry *Registry
	Files    *FileServer
	Proxy    *Proxy // nil without Options.Proxy
	// CA is the PEM certificate that signed the registry and the API server. The guest does not trust it.
	CA string

	t       *scope
	options Options
	image   string
	ca      *authority
	// platform serves what a cloud gives a new VM past any firewall: its disk's content and its user data.
	platform *FileServer
	guest    *Guest // the last one powered on
}

// scope is the test that the lab's methods fail. Step points it at a subtest.
type scope struct{ testing.TB }

// New starts the host's servers, which stop when the test ends. It does not wait for the API
// server, which comes up while the guest boots.
func New(t testing.TB, options Options) *Lab {
	t.Helper()
	image := os.Getenv(imageVariable)
	if image == "" {
		t.Fatal("not in the lab's network namespace: call lab.Main from TestMain")
	}
	options.Kubernetes = cmp.Or(options.Kubernetes, "1.30.3")
	options.Containerd = cmp.Or(options.Containerd, "1.7")
	l := &Lab{t: &scope{t}, options: options, image: image, ca: newAuthority(t)}
	l.CA = string(l.ca.pem)
	l.platform = startFileServer(l.t, listen(t, "8000"))

	registry, files := listen(t, "5000"), listen(t, "80")
	if options.Proxy {
		l.Proxy = startProxy(l.t)
		registry, files = firewall{registry}, firewall{files}
	}
	l.Registry = startRegistry(t, registry, l.ca, filepath.Join(image, "workload"))
	l.Files = startFileServer(l.t, files)

	if options.ControlPlane {
		l.addControlPlaneImages()
		l.Cluster = guestCluster(l.t, l.ca)
	} else {
		l.Cluster = startCluster(l.t, l.ca, options.Kubernetes)
	}
	return l
}

// KubernetesSysext serves Kubernetes 1.34.3 as a system extension, for a Machine with the Stock image.
func (l *Lab) KubernetesSysext() Download {
	l.t.Helper()
	return l.Files.AddFile(filepath.Join(l.image, "kubernetes.raw"))
}

// Step runs a subtest of t once there is a guest. The lab's methods then fail the subtest, not t.
func (l *Lab) Step(t *testing.T, name string, step func(t *testing.T)) bool {
	t.Helper()
	outer := l.t.TB
	defer func() { l.t.TB = outer }()
	return t.Run(name, func(t *testing.T) {
		l.t.TB = t
		g := l.guest
		logged := g.logged
		defer func() {
			if t.Failed() && g.logged == logged { // or else an inner step has
				g.logState()
			}
		}()
		step(t)
	})
}

// CacheDir is where .ci/install puts what it builds.
func CacheDir() string {
	return cmp.Or(os.Getenv("NODEAGENT_CACHE"), filepath.Join(os.Getenv("HOME"), ".cache", "nodeagent"))
}

// Eventually calls try until it succeeds, and fails the test with its last error after timeout.
func Eventually(t testing.TB, timeout time.Duration, what string, try func() error) {
	t.Helper()
	if err := poll(timeout, try); err != nil {
		t.Fatalf("waited %v for %s: %v", timeout, what, err)
	}
}

func poll(timeout time.Duration, try func() error) error {
	deadline := time.Now().Add(timeout)
	for {
		err := try()
		if err == nil || time.Now().After(deadline) {
			return err
		}
		time.Sleep(250 * time.Millisecond)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// runOnHost runs a short command to its end.
func runOnHost(name string, args ...string) error {
	if out, err := exec.Command(name, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s %s: %w: %s", name, strings.Join(args, " "), err, out)
	}
	return nil
}

// process is a long-running child, which dies with the test binary at the latest.
type process struct {
	cmd    *exec.Cmd
	exited chan struct{}
}

func startProcess(t testing.TB, logPath, name string, args ...string) *process {
	t.Helper()
	log, err := os.OpenFile(logPath, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	must(t, err)
	p := &process{exec.Command(name, args...), make(chan struct{})}
	p.cmd.Stdout, p.cmd.Stderr = log, log
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := p.cmd.Start(); err != nil {
		t.Fatalf("%v: run .ci/install", err)
	}
	must(t, log.Close())
	go func() {
		_ = p.cmd.Wait() // callers judge by the log and by what the process serves
		close(p.exited)
	}()
	return p
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill() // it may have exited already
	<-p.exited
}

// listen opens a port of the host's address.
func listen(t testing.TB, port string) net.Listener {
	t.Helper()
	listener, err := net.Listen("tcp", net.JoinHostPort(HostIP, port))
	must(t, err)
	return listener
}

// serve runs server until the test ends.
func serve(t testing.TB, listener net.Listener, server *http.Server) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		if server.TLSConfig != nil {
			_ = server.ServeTLS(listener, "", "")
		} else {
			_ = server.Serve(listener)
		}
	}()
	t.Cleanup(func() {
		_ = server.Close()
		<-done
	})
}

// tail returns the last lines of a log file, or why it cannot be read.
func tail(path string, lines int) string {
	data, err := os.ReadFile(path)
	if err != nil {
		return err.Error()
	}
	all := strings.Split(string(data), "\n")
	return strings.Join(all[max(0, len(all)-lines):], "\n")
}
