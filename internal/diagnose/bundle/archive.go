package bundle

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
)

// Name is that of the archive's one directory.
func (m *Manifest) Name() string { return "nodeagent-bundle-" + m.Created.Format("20060102T150405Z") }

// Archive returns the bundle as a gzipped tar, with the manifest first.
func (m *Manifest) Archive() ([]byte, error) {
	manifest, err := marshal(m)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	compressor := gzip.NewWriter(&out)
	w := tar.NewWriter(compressor)
	for _, e := range append([]Entry{{Name: "manifest.json", content: []byte(manifest)}}, m.Entries...) {
		if err := w.WriteHeader(&tar.Header{Name: m.Name() + "/" + e.Name, Mode: 0o600, Size: int64(len(e.content)), ModTime: m.Created}); err != nil {
			return nil, err
		}
		if _, err := w.Write(e.content); err != nil {
			return nil, err
		}
	}
	err = errors.Join(w.Close(), compressor.Close())
	return out.Bytes(), err
}
