//go:build linux

package lab

import (
	"archive/tar"
	"bytes"
	"cmp"
	"io/fs"
	"strings"
	"testing"
)

// File is a file for the guest, owned by root. A zero Mode means 0644.
type File struct {
	Path    string
	Content string
	Mode    fs.FileMode
}

func (f File) mode() fs.FileMode { return cmp.Or(f.Mode, 0o644) }

// archive returns files as a tar stream, for a new machine's disk or an image's layer.
func archive(t testing.TB, files ...File) []byte {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for _, f := range files {
		name := strings.TrimPrefix(f.Path, "/")
		must(t, w.WriteHeader(&tar.Header{Name: name, Mode: int64(f.mode()), Size: int64(len(f.Content))}))
		_, err := w.Write([]byte(f.Content))
		must(t, err)
	}
	must(t, w.Close())
	return out.Bytes()
}
