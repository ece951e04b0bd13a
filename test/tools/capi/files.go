package main

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"io"
	"path"
	"strconv"
	"strings"

	ignition "github.com/flatcar/ignition/config/v2_3"
	"github.com/flatcar/ignition/config/v2_3/types"
	"github.com/vincent-petithory/dataurl"
	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
	"sigs.k8s.io/yaml"
)

const defaultMode = 0o644

// file is one that the bootstrap data writes. A file that Ignition downloads has no content.
type file struct {
	Path    string `json:"path"`
	Mode    int    `json:"mode"`
	Content []byte `json:"content"`
}

// filesOf lists what the data writes, and refuses a path that appears twice.
func filesOf(format bootstrapv1.Format, data []byte) ([]file, error) {
	if format == bootstrapv1.Ignition {
		return ignitionFiles(data)
	}
	return cloudConfigFiles(data)
}

func ignitionFiles(data []byte) ([]file, error) {
	config, report, err := ignition.Parse(data)
	if err != nil {
		return nil, fmt.Errorf("parsing the Ignition config: %w: %s", err, report)
	}
	var files []file
	for _, f := range config.Storage.Files {
		written := file{Path: nodePath(f.Node), Mode: defaultMode}
		if f.Mode != nil {
			written.Mode = *f.Mode
		}
		if strings.HasPrefix(f.Contents.Source, "data:") {
			url, err := dataurl.DecodeString(f.Contents.Source)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", f.Path, err)
			}
			written.Content = url.Data
		}
		files = append(files, written)
	}
	for _, unit := range config.Systemd.Units {
		name := path.Join("/etc/systemd/system", unit.Name)
		if unit.Contents != "" {
			files = append(files, file{name, defaultMode, []byte(unit.Contents)})
		}
		for _, dropIn := range unit.Dropins {
			files = append(files, file{path.Join(name+".d", dropIn.Name), defaultMode, []byte(dropIn.Contents)})
		}
	}
	return files, checkIgnitionPaths(files, config.Storage)
}

// nodePath keeps other filesystems apart from the root, as the translator does by giving each a mount point.
func nodePath(node types.Node) string {
	if node.Filesystem == "root" {
		return path.Clean(node.Path)
	}
	return path.Join("/tmp", node.Filesystem+"-ign", node.Path)
}

// checkIgnitionPaths has the rules of Flatcar's translator to Ignition 3 (Check2_4 in flatcar/scripts,
// sys-apps/ignition, "config: add ignition translation"): no path twice, and none below a link of the
// config. It is stricter about a unit or drop-in with two contents, of which Flatcar silently drops one.
func checkIgnitionPaths(files []file, storage types.Storage) error {
	var paths []string
	for _, f := range files {
		paths = append(paths, f.Path)
	}
	for _, directory := range storage.Directories {
		paths = append(paths, nodePath(directory.Node))
	}
	for _, link := range storage.Links {
		paths = append(paths, nodePath(link.Node))
	}
	for _, link := range storage.Links {
		for _, p := range paths {
			if strings.HasPrefix(p, nodePath(link.Node)+"/") {
				return fmt.Errorf("%s passes through the link %s", p, link.Path)
			}
		}
	}
	return checkUnique(paths)
}

func checkUnique(paths []string) error {
	seen := map[string]bool{}
	for _, p := range paths {
		if seen[p] {
			return fmt.Errorf("%s appears twice", p)
		}
		seen[p] = true
	}
	return nil
}

// cloudConfigFiles leaves Jinja expressions as they are.
func cloudConfigFiles(data []byte) ([]file, error) {
	var config struct {
		Files []struct {
			Path, Permissions, Content string
			Encoding                   bootstrapv1.Encoding
			Append                     bool
		} `json:"write_files"`
	}
	if err := yaml.Unmarshal(data, &config); err != nil {
		return nil, fmt.Errorf("parsing the cloud-config: %w", err)
	}
	var files []file
	var overwritten []string
	for _, f := range config.Files {
		content, err := decode(f.Encoding, []byte(f.Content))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", f.Path, err)
		}
		// cloud-init falls back to the default too (cc_write_files.decode_perms).
		mode, err := strconv.ParseInt(f.Permissions, 8, 0)
		if err != nil {
			mode = defaultMode
		}
		files = append(files, file{path.Clean(f.Path), int(mode), content})
		if !f.Append {
			overwritten = append(overwritten, path.Clean(f.Path))
		}
	}
	return files, checkUnique(overwritten)
}

func decode(encoding bootstrapv1.Encoding, content []byte) ([]byte, error) {
	var reader io.Reader = bytes.NewReader(content)
	if encoding == bootstrapv1.Base64 || encoding == bootstrapv1.GzipBase64 {
		reader = base64.NewDecoder(base64.StdEncoding, reader)
	}
	if encoding == bootstrapv1.Gzip || encoding == bootstrapv1.GzipBase64 {
		var err error
		if reader, err = gzip.NewReader(reader); err != nil {
			return nil, err
		}
	}
	return io.ReadAll(reader)
}
