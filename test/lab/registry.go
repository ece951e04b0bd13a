//go:build linux

package lab

import (
	"bytes"
	"crypto/sha256"
	"crypto/x509/pkix"
	"fmt"
	"net"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// The credentials that a new registry accepts.
const (
	RegistryUser     = "lab"
	RegistryPassword = "first-password"
)

const (
	// anyImage is served for a repository that has no image of its own.
	anyImage     = "workload"
	manifestType = "application/vnd.oci.image.manifest.v1+json"
	// The label makes the pause image and the workload two images, so a pod needs a pull of each.
	// The variables for Go are those of image/emulation.conf.
	imageConfig = `{"architecture":"amd64","os":"linux","config":{"Entrypoint":["/workload"],"Labels":{"lab":%q},
		"Env":["PATH=/usr/bin:/bin:/usr/sbin:/sbin","GOGC=400","GODEBUG=asyncpreemptoff=1"]},
		"rootfs":{"type":"layers","diff_ids":[%q]}}`
	imageManifest = `{"schemaVersion":2,"mediaType":"` + manifestType + `",
		"config":{"mediaType":"application/vnd.oci.image.config.v1+json","digest":%q,"size":%d},
		"layers":[{"mediaType":"application/vnd.oci.image.layer.v1.tar","digest":%q,"size":%d}]}`
)

// Registry is a pull-only OCI registry at https://RegistryHost, behind Basic authentication.
// Every repository and tag exists, so it can mirror any registry; each image idles until stopped.
type Registry struct {
	t        testing.TB
	workload File

	mu        sync.Mutex
	password  string
	requests  []RegistryRequest
	blobs     map[string][]byte // by digest
	manifests map[string][]byte // by the last element of the repository's name
}

// RegistryRequest is one request that the registry received.
type RegistryRequest struct {
	Method, Path string
	// Upstream is the registry that containerd was mirroring, or empty for a direct pull.
	Upstream       string
	User, Password string
	Authorized     bool
	// Tenant is the header X-Tenant.
	Tenant string
}

func startRegistry(t testing.TB, listener net.Listener, ca *authority, workloadPath string) *Registry {
	r := &Registry{
		t: t, password: RegistryPassword, blobs: map[string][]byte{}, manifests: map[string][]byte{},
		workload: program(t, workloadPath, "/"),
	}
	r.AddImage(anyImage)
	r.AddImage("pause")
	serve(t, listener, &http.Server{
		Handler:   http.HandlerFunc(r.handle),
		TLSConfig: ca.tlsConfig(t, ca.issue(t, pkix.Name{CommonName: "registry"})),
	})
	return r
}

// AddImage gives further files to the images of each repository whose name ends in /name.
func (r *Registry) AddImage(name string, files ...File) {
	// The layer is not compressed, because the guest would pay for that.
	layer := archive(r.t, append([]File{r.workload}, files...)...)
	config := fmt.Appendf(nil, imageConfig, name, digest(layer))
	r.mu.Lock()
	defer r.mu.Unlock()
	r.blobs[digest(layer)], r.blobs[digest(config)] = layer, config
	r.manifests[name] = fmt.Appendf(nil, imageManifest, digest(config), len(config), digest(layer), len(layer))
}

// SetPassword makes the registry accept this password alone from now on.
func (r *Registry) SetPassword(password string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.password = password
}

// Requests returns every request so far, oldest first.
func (r *Registry) Requests() []RegistryRequest {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.requests)
}

func (r *Registry) authorize(req *http.Request) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	user, password, _ := req.BasicAuth()
	ok := user == RegistryUser && password == r.password
	r.requests = append(r.requests, RegistryRequest{req.Method, req.URL.Path, req.URL.Query().Get("ns"), user, password, ok, req.Header.Get("X-Tenant")})
	return ok
}

func (r *Registry) handle(w http.ResponseWriter, req *http.Request) {
	if !r.authorize(req) {
		w.Header().Set("WWW-Authenticate", `Basic realm="lab"`)
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	content := r.content(req.URL.Path)
	if content == nil {
		http.NotFound(w, req)
		return
	}
	if strings.Contains(req.URL.Path, "/manifests/") {
		w.Header().Set("Content-Type", manifestType)
	}
	w.Header().Set("Docker-Content-Digest", digest(content))
	http.ServeContent(w, req, "", time.Time{}, bytes.NewReader(content))
}

func (r *Registry) content(urlPath string) []byte {
	r.mu.Lock()
	defer r.mu.Unlock()
	dir, reference := path.Split(urlPath)
	if repository, ok := strings.CutSuffix(dir, "/manifests/"); ok {
		if manifest, ok := r.manifests[path.Base(repository)]; ok {
			return manifest
		}
		return r.manifests[anyImage]
	}
	if strings.HasSuffix(dir, "/blobs/") {
		return r.blobs[reference]
	}
	if urlPath == "/v2/" {
		return []byte("{}")
	}
	return nil
}

func digest(content []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(content)) }
