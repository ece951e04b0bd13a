//go:build linux

package lab

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"time"
)

const (
	proxyPort = "3128"
	// ProxyURL is where the guest finds the Proxy.
	ProxyURL = "http://proxy.lab.test:" + proxyPort
)

// Proxy is a real tinyproxy on the host.
type Proxy struct {
	t   testing.TB
	log string
}

func startProxy(current *scope) *Proxy {
	t := current.TB
	dir := t.TempDir()
	p := &Proxy{current, filepath.Join(dir, "requests.log")}
	config, hosts := filepath.Join(dir, "tinyproxy.conf"), filepath.Join(dir, "hosts")
	must(t, os.WriteFile(config, fmt.Appendf(nil, "Listen %s\nPort %s\nTimeout 600\nLogFile %q\nLogLevel Connect\n", HostIP, proxyPort, p.log), 0o600))
	must(t, os.WriteFile(hosts, []byte(HostIP+" api.lab.test files.lab.test registry.lab.test\n"), 0o600))

	// It learns the lab's names from an /etc/hosts that only it can see.
	t.Cleanup(startProcess(t, filepath.Join(dir, "tinyproxy.log"), "unshare", "--mount", "--propagation=private",
		"sh", "-c", `mount --bind "$0" /etc/hosts && exec tinyproxy -d -c "$1"`, hosts, config).kill)
	Eventually(t, 10*time.Second, "tinyproxy to listen", func() error {
		conn, err := net.Dial("tcp", net.JoinHostPort(HostIP, proxyPort))
		if err != nil {
			return fmt.Errorf("%w\n%s", err, tail(filepath.Join(dir, "tinyproxy.log"), 10))
		}
		return conn.Close()
	})
	return p
}

var proxyRequest = regexp.MustCompile(`Request \(file descriptor \d+\): (\S+ \S+)`)

// Requests returns the method and target of each request in the proxy's log, oldest first.
func (p *Proxy) Requests() []string {
	p.t.Helper()
	log, err := os.ReadFile(p.log)
	must(p.t, err)
	var requests []string
	for _, match := range proxyRequest.FindAllStringSubmatch(string(log), -1) {
		requests = append(requests, match[1])
	}
	return requests
}

// firewall hangs up on whatever comes straight from the guest.
type firewall struct{ net.Listener }

func (f firewall) Accept() (net.Conn, error) {
	for {
		conn, err := f.Listener.Accept()
		if err != nil {
			return nil, err
		}
		if host, _, _ := net.SplitHostPort(conn.RemoteAddr().String()); host != GuestIP {
			return conn, nil
		}
		_ = conn.Close() // there is nobody to tell
	}
}
