//go:build linux

package lab

import (
	"crypto/sha512"
	"encoding/hex"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// FileServer serves downloads to the guest over plain HTTP.
type FileServer struct {
	t   testing.TB
	dir string
	url string
}

// Download is a file that the guest can fetch.
type Download struct {
	URL    string
	SHA512 string // in hex
}

func startFileServer(t testing.TB, listener net.Listener) *FileServer {
	s := &FileServer{t, t.TempDir(), "http://" + strings.TrimSuffix(listener.Addr().String(), ":80")}
	serve(t, listener, &http.Server{Handler: http.FileServer(http.Dir(s.dir))})
	return s
}

// Add serves content under a name, replacing what was there.
func (s *FileServer) Add(name string, content []byte) Download {
	s.t.Helper()
	must(s.t, os.WriteFile(filepath.Join(s.dir, name), content, 0o600))
	sum := sha512.Sum512(content)
	return Download{s.url + "/" + name, hex.EncodeToString(sum[:])}
}

// AddFile serves a file of the host under its base name.
func (s *FileServer) AddFile(path string) Download {
	s.t.Helper()
	content, err := os.ReadFile(path)
	must(s.t, err)
	return s.Add(filepath.Base(path), content)
}
