//go:build conformance && linux

package containerd_test

import (
	"archive/tar"
	"bytes"
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const manifestType = "application/vnd.oci.image.manifest.v1+json"

// server describes a pull-only registry in which every repository and tag exists.
type server struct {
	// name is what the node calls it. It listens on the scheme's port, unless name is ::1.
	name      string
	plainHTTP bool
	// prefix is where its API is. Default: /v2/.
	prefix string
	// empty servers have no image at all.
	empty bool
	// user and password are asked for with Basic, or with Bearer at a token service on the same host.
	user, password string
	bearer         bool
	// identityToken is the refresh token that the token service takes.
	identityToken string
	mutualTLS     bool
	// redirectBlobs is the URL of another server that has the layers.
	redirectBlobs string
}

// registry is a running server.
type registry struct {
	server
	hostPort string
	token    string
	stop     func()

	mu       sync.Mutex
	requests []request
}

type request struct {
	// sequence orders requests across servers.
	sequence int64
	path     string
	// upstream is the registry that containerd was mirroring.
	upstream string
	// credentials is the Authorization header and any form.
	credentials string
	header      http.Header
}

var sequence, lastAddress atomic.Int64

// serve starts a server on a loopback address of its own, and tells the node its name. Call it before start.
func (n *node) serve(s server) *registry {
	n.t.Helper()
	address := "[::1]:0"
	if s.name != "::1" {
		i := lastAddress.Add(1)
		ip := fmt.Sprintf("127.1.%d.%d", i/250, i%250+1)
		n.hosts += ip + " " + s.name + "\n"
		address = ip + map[bool]string{false: ":443", true: ":80"}[s.plainHTTP]
	}
	listener, err := net.Listen("tcp", address)
	must(n.t, err)
	r := &registry{server: s, hostPort: listener.Addr().String(), token: rand.Text()}
	if !s.plainHTTP {
		listener = tls.NewListener(listener, s.tlsConfig())
	}
	httpServer := &http.Server{Handler: r, ErrorLog: log.New(io.Discard, "", 0), ReadHeaderTimeout: patience}
	go func() { _ = httpServer.Serve(listener) }()
	r.stop = func() { _ = httpServer.Close() }
	n.t.Cleanup(r.stop)
	return r
}

func (s server) tlsConfig() *tls.Config {
	id := issue(s.name)
	config := &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{id.certificate.Raw}, PrivateKey: id.key}}}
	if s.mutualTLS {
		config.ClientAuth, config.ClientCAs = tls.RequireAndVerifyClientCert, x509.NewCertPool()
		config.ClientCAs.AddCert(authority().certificate)
	}
	return config
}

func (r *registry) seen() []request {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.requests)
}

func (r *registry) sawCredentials() bool {
	return slices.ContainsFunc(r.seen(), func(q request) bool { return q.credentials != "" })
}

func (r *registry) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	_ = req.ParseForm()
	r.mu.Lock()
	r.requests = append(r.requests, request{sequence.Add(1), req.URL.Path, req.URL.Query().Get("ns"), req.Header.Get("Authorization") + req.PostForm.Encode(), req.Header})
	r.mu.Unlock()
	switch {
	case req.URL.Path == "/token":
		r.serveToken(w, req)
	case r.bearer && req.Header.Get("Authorization") != "Bearer "+r.token:
		w.Header().Set("WWW-Authenticate", fmt.Sprintf(`Bearer realm="https://%s/token",service="conformance"`, req.Host))
		w.WriteHeader(http.StatusUnauthorized)
	case !r.bearer && r.user != "" && !r.hasPassword(req):
		w.Header().Set("WWW-Authenticate", `Basic realm="conformance"`)
		w.WriteHeader(http.StatusUnauthorized)
	default:
		r.serveImage(w, req)
	}
}

func (r *registry) hasPassword(req *http.Request) bool {
	user, password, ok := req.BasicAuth()
	if !ok {
		user, password = req.PostForm.Get("username"), req.PostForm.Get("password")
	}
	return user != "" && user == r.user && password == r.password
}

func (r *registry) serveToken(w http.ResponseWriter, req *http.Request) {
	if !r.hasPassword(req) && (r.identityToken == "" || req.PostForm.Get("refresh_token") != r.identityToken) {
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	_, _ = fmt.Fprintf(w, `{"token":%q,"access_token":%[1]q}`, r.token)
}

func (r *registry) serveImage(w http.ResponseWriter, req *http.Request) {
	name, ok := strings.CutPrefix(req.URL.Path, cmp.Or(r.prefix, "/v2/"))
	dir, reference := path.Split(name)
	repository, kind := path.Split(path.Clean(dir))
	manifest, blobs := image(repository)
	content := blobs[reference]
	switch {
	case !ok || r.empty || strings.HasPrefix(repository, "v2/"):
		content = nil
	case kind == "manifests":
		content = manifest
		w.Header().Set("Content-Type", manifestType)
	case r.redirectBlobs != "":
		http.Redirect(w, req, r.redirectBlobs+req.URL.Path, http.StatusTemporaryRedirect)
		return
	}
	if content == nil {
		http.NotFound(w, req)
		return
	}
	w.Header().Set("Docker-Content-Digest", digest(content))
	http.ServeContent(w, req, "", time.Time{}, bytes.NewReader(content))
}

// image returns an image that no other repository shares a blob with, so that each pull fetches everything.
func image(repository string) (manifest []byte, blobs map[string][]byte) {
	var layer bytes.Buffer
	archive := tar.NewWriter(&layer)
	exitOn(archive.WriteHeader(&tar.Header{Name: digest([]byte(repository)), Mode: 0o644}))
	exitOn(archive.Close())
	config := fmt.Appendf(nil, `{"architecture":%q,"os":"linux","rootfs":{"type":"layers","diff_ids":[%q]}}`, runtime.GOARCH, digest(layer.Bytes()))
	manifest = fmt.Appendf(nil, `{"schemaVersion":2,"mediaType":%q,
		"config":{"mediaType":"application/vnd.oci.image.config.v1+json","digest":%q,"size":%d},
		"layers":[{"mediaType":"application/vnd.oci.image.layer.v1.tar","digest":%q,"size":%d}]}`,
		manifestType, digest(config), len(config), digest(layer.Bytes()), layer.Len())
	return manifest, map[string][]byte{digest(config): config, digest(layer.Bytes()): layer.Bytes()}
}

func digest(content []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(content)) }
