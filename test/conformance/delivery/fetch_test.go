//go:build conformance

package delivery_test

import (
	"bytes"
	"compress/gzip"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha512"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nodeagent/nodeagent/internal/delivery"
	"github.com/nodeagent/nodeagent/internal/model/spec"
)

const (
	program   = "stands for the binary\n"
	password  = "hunter2"
	proxyFile = "/etc/nodeagent/secrets/proxy"
)

func binaryAt(url, content string) delivery.Binary {
	return delivery.Binary{URL: url, SHA512: fmt.Sprintf("%x", sha512.Sum512([]byte(content)))}
}

// fetcher is a delivered download whose paths lead into a directory.
type fetcher struct {
	t       *testing.T
	root    string
	command []string
}

// deliver gives the script that many seconds; three or fewer allow one attempt.
func deliver(t *testing.T, in delivery.Input, seconds int) fetcher {
	t.Helper()
	out, _, err := delivery.Render(in, delivery.Ignition{Version: delivery.Ignition3})
	must(t, err)
	f := fetcher{t: t, root: t.TempDir()}
	redirect := strings.NewReplacer("/etc/nodeagent/", f.root+"/etc/nodeagent/", "/opt/bin/", f.root+"/opt/bin/")
	for path, file := range provision(t, out).Files {
		content := redirect.Replace(file.Content)
		switch filepath.Base(path) {
		case "fetch.env":
			content += fmt.Sprintf("seconds=%d\n", seconds)
		case "nodeagent-fetch.service":
			f.command = strings.Fields(regexp.MustCompile(`ExecStart=(.*)`).FindStringSubmatch(content)[1])
		}
		write(t, f.root+path, file.Mode, content)
	}
	return f
}

func (f fetcher) run() (output string, err error) {
	cmd := exec.Command(f.command[0], f.command[1:]...)
	cmd.Env = []string{"PATH=/usr/bin:/bin"}
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func (f fetcher) wantInstalled(content string) {
	f.t.Helper()
	if out, err := f.run(); err != nil || out != "" {
		f.t.Fatalf("%v: %s", err, out)
	}
	target := f.root + "/opt/bin/nodeagent"
	got, err := os.ReadFile(target)
	must(f.t, err)
	info, err := os.Stat(target)
	must(f.t, err)
	if left, _ := filepath.Glob(f.root + "/opt/bin/*"); string(got) != content || info.Mode() != 0o755 || len(left) != 1 {
		f.t.Errorf("got %q with mode %v, among %v", got, info.Mode(), left)
	}
}

func (f fetcher) wantFailure(cause string) {
	f.t.Helper()
	out, err := f.run()
	if err == nil || !regexp.MustCompile(`^nodeagent: DOWNLOAD_FAILED: .*`+cause+".*\n$").MatchString(out) || strings.Contains(out, password) {
		f.t.Errorf("got %v and %q, want one line with %q and no secret", err, out, cause)
	}
	if left, _ := filepath.Glob(f.root + "/opt/bin/*"); left != nil {
		f.t.Errorf("left behind: %v", left)
	}
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func answer(content string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, content) }
}

// servePrivate serves the program as 127.0.0.1 and files.invalid, with a certificate that is its own CA.
func servePrivate(t *testing.T) (server *httptest.Server, ca []byte) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "private"}, IsCA: true, BasicConstraintsValid: true,
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
		DNSNames: []string{"files.invalid"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must(t, err)
	server = httptest.NewUnstartedServer(answer(program))
	server.TLS = &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}}}
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	return server, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
}

// serveProxy wants a password, tunnels every CONNECT to upstream, and answers plain requests itself.
func serveProxy(t *testing.T, upstream string) string {
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Proxy-Authorization") != "Basic "+base64.StdEncoding.EncodeToString([]byte("user:$'"+password)) {
			w.WriteHeader(http.StatusProxyAuthRequired)
			return
		}
		if r.Method != http.MethodConnect {
			answer(program)(w, r)
			return
		}
		server, err := net.Dial("tcp", upstream)
		if err != nil {
			t.Error(err)
			return
		}
		defer func() { _ = server.Close() }()
		client, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			t.Error(err)
			return
		}
		defer func() { _ = client.Close() }()
		_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(client, server) }()
		_, _ = io.Copy(server, client)
	})
	return strings.Replace(address, "//", "//user:$'"+password+"@", 1)
}

func TestFetchInstalls(t *testing.T) {
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	_, err := io.WriteString(zipper, program)
	must(t, err)
	must(t, zipper.Close())
	var attempts atomic.Int32
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/moved":
			http.Redirect(w, r, "/nodeagent", http.StatusFound)
		case r.URL.Path == "/nodeagent.gz" && r.URL.RawQuery == "sig=$a&b=[1]":
			answer(zipped.String())(w, r)
		case r.URL.Path == "/flaky" && attempts.Add(1) < 3:
			w.WriteHeader(http.StatusServiceUnavailable)
		default:
			answer(program)(w, r)
		}
	})
	for _, b := range []delivery.Binary{
		binaryAt(url+"/moved", program), binaryAt(url+"/nodeagent.gz?sig=$a&b=[1]", zipped.String()), binaryAt(url+"/flaky", program),
	} {
		f := deliver(t, delivery.Input{Binary: b}, 60)
		write(t, f.root+"/opt/bin/nodeagent.partial/download", 0o644, "left by a power cut")
		f.wantInstalled(program)
	}
}

func TestFetchLeavesAnExistingBinary(t *testing.T) {
	url := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the script used the network") })
	f := deliver(t, delivery.Input{Binary: binaryAt(url, program)}, 3)
	write(t, f.root+"/opt/bin/nodeagent", 0o755, "newer")
	f.wantInstalled("newer")
}

func TestFetchFails(t *testing.T) {
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/missing":
			http.NotFound(w, r)
		case "/cut":
			w.Header().Set("Content-Length", "1000")
			answer(program)(w, r)
		case "/silent":
			<-r.Context().Done()
		default:
			answer(program)(w, r)
		}
	})
	for _, c := range []struct{ path, content, cause string }{
		{"/missing?sig=" + password, program, "/missing: .*404"},
		{"/cut", program, `\(18\)`},
		{"/silent", program, "timed out"},
		{"/nodeagent", "another", "SHA-512 is [0-9a-f]{128}, not [0-9a-f]{128}"},
		{"/nodeagent.gz", program, "not in gzip format"},
	} {
		deliver(t, delivery.Input{Binary: binaryAt(url+c.path, c.content)}, 3).wantFailure(c.cause)
	}
}

func TestFetchTrustsAPrivateCA(t *testing.T) {
	server, ca := servePrivate(t)
	in := delivery.Input{Binary: binaryAt(server.URL, program)}
	deliver(t, in, 3).wantFailure("certificate")
	in.Binary.CA = ca
	deliver(t, in, 60).wantInstalled(program)
}

func TestFetchHonoursTheProxy(t *testing.T) {
	server, ca := servePrivate(t)
	proxy := serveProxy(t, server.Listener.Addr().String())
	through := func(scheme string, address spec.Secret) delivery.Input {
		in := delivery.Input{Binary: binaryAt(scheme+"://files.invalid/nodeagent", program)}
		in.Binary.CA, in.Proxy.HTTP, in.Proxy.HTTPS = ca, address, address
		return in
	}
	for _, scheme := range []string{"http", "https"} {
		deliver(t, through(scheme, spec.NewSecret(proxy)), 60).wantInstalled(program)
		deliver(t, through(scheme, spec.NewSecret(strings.Replace(proxy, "user", "other", 1))), 3).wantFailure("407")
	}

	f := deliver(t, through("https", spec.Secret{File: proxyFile}), 3)
	f.wantFailure("secrets/proxy, which is missing or empty")
	write(t, f.root+proxyFile, 0o600, "http://user:"+password+"@127.0.0.1:port\n")
	f.wantFailure("proxy")
	write(t, f.root+proxyFile, 0o600, proxy+"\r\n")
	f.wantInstalled(program)
}

func TestFetchHonoursNoProxy(t *testing.T) {
	proxy := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("loopback went through the proxy") })
	for _, address := range []spec.Secret{spec.NewSecret(proxy), {File: proxyFile}} {
		in := delivery.Input{Binary: binaryAt(serve(t, answer(program)), program)}
		in.Proxy.HTTP = address
		f := deliver(t, in, 3)
		write(t, f.root+proxyFile, 0o600, proxy)
		f.wantInstalled(program)
	}
}
