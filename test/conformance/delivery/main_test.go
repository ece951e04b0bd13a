//go:build conformance

// Package delivery_test hands the output of `nodeagent render` to the programs that will read it.
// It needs the Debian packages bash, curl, gzip, cloud-init and systemd, and test/tools/build-programs.
// It starts no service.
package delivery_test

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/coreos/ignition/v2/config/v3_3"
)

const unitDir = "/etc/systemd/system/"

var (
	binDir    string
	nodeagent = built("nodeagent", "../../../cmd/nodeagent")

	configs = []string{"testdata/worker.yaml", "testdata/control-plane.yaml"}
	// Nothing downloads this.
	download = []string{"--binary-url", "https://files.invalid/nodeagent.gz", "--binary-sha512", strings.Repeat("ab", 64)}
)

func TestMain(m *testing.M) {
	var err error
	if binDir, err = os.MkdirTemp("", "delivery"); err != nil {
		panic(err)
	}
	code := m.Run()
	_ = os.RemoveAll(binDir)
	os.Exit(code)
}

// built returns a function that gives the path of the program in dir, which it builds on first use.
func built(name, dir string) func(*testing.T) string {
	build := sync.OnceValue(func() error {
		if out, err := exec.Command("go", "build", "-C", dir, "-o", filepath.Join(binDir, name), ".").CombinedOutput(); err != nil {
			return fmt.Errorf("building %s: %w\n%s", name, err, out)
		}
		return nil
	})
	return func(t *testing.T) string {
		t.Helper()
		must(t, build())
		return filepath.Join(binDir, name)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func run(t *testing.T, stdin []byte, program string, args ...string) []byte {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.Command(program, args...)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(stdin), &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, out, &stderr)
	}
	return out
}

func render(t *testing.T, config string, args ...string) []byte {
	t.Helper()
	return run(t, nil, nodeagent(t), slices.Concat([]string{"render"}, args, []string{"--root", t.TempDir(), "--config", config})...)
}

func write(t *testing.T, path string, mode fs.FileMode, content string) string {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(content), mode))
	return path
}

// vm is what a document puts on a machine.
type vm struct {
	Files           map[string]vmFile
	Enabled, Masked []string
}

type vmFile struct {
	Mode    fs.FileMode
	Content string
}

// provision reads an Ignition 3.3 config.
func provision(t *testing.T, document []byte) vm {
	t.Helper()
	config, report, err := v3_3.Parse(document)
	if err != nil || len(report.Entries) > 0 {
		t.Fatalf("Ignition 3.3: %v: %s", err, report)
	}
	m := vm{Files: map[string]vmFile{}}
	for _, f := range config.Storage.Files {
		m.Files[f.Path] = vmFile{fs.FileMode(*f.Mode), fromDataURL(t, *f.Contents.Source)}
	}
	for _, u := range config.Systemd.Units {
		if u.Contents != nil {
			m.Files[unitDir+u.Name] = vmFile{0o644, *u.Contents}
		}
		for _, d := range u.Dropins {
			m.Files[unitDir+u.Name+".d/"+d.Name] = vmFile{0o644, *d.Contents}
		}
		if u.Enabled != nil && *u.Enabled {
			m.Enabled = append(m.Enabled, u.Name)
		}
		if u.Mask != nil && *u.Mask {
			m.Masked = append(m.Masked, u.Name)
		}
	}
	return m
}

func fromDataURL(t *testing.T, source string) string {
	t.Helper()
	if encoded, ok := strings.CutPrefix(source, "data:;base64,"); ok {
		content, err := base64.StdEncoding.DecodeString(encoded)
		must(t, err)
		return string(content)
	}
	content, err := url.PathUnescape(strings.TrimPrefix(source, "data:,"))
	must(t, err)
	return content
}
