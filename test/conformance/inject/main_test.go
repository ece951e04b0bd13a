//go:build conformance

// Package inject_test hands the output of `nodeagent inject` to Cluster API's own code, and runs inject
// under the real Helm and kustomize. It needs .ci/install, and starts no service.
package inject_test

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
)

// binDir holds the nodeagent under test.
var binDir string

func TestMain(m *testing.M) {
	var err error
	if binDir, err = os.MkdirTemp("", "inject"); err != nil {
		panic(err)
	}
	code := 1
	if out, err := exec.Command("go", "build", "-o", binDir, "../../../cmd/nodeagent").CombinedOutput(); err != nil {
		fmt.Printf("building nodeagent: %v\n%s", err, out)
	} else {
		code = m.Run()
	}
	_ = os.RemoveAll(binDir)
	os.Exit(code)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	return content
}

func write(t *testing.T, path string, mode fs.FileMode, content string) string {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(content), mode))
	return path
}

// outcome is how a program ended.
type outcome struct {
	stdout []byte
	stderr string
	code   int
}

func try(t *testing.T, cmd *exec.Cmd) outcome {
	t.Helper()
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		must(t, err)
	}
	return outcome{stdout, stderr.String(), cmd.ProcessState.ExitCode()}
}

func run(t *testing.T, cmd *exec.Cmd) outcome {
	t.Helper()
	o := try(t, cmd)
	if o.code != 0 {
		t.Fatalf("%s: exit %d\n%.2000s%s", cmd, o.code, o.stdout, o.stderr)
	}
	return o
}

func nodeagent(args ...string) *exec.Cmd {
	return exec.Command(filepath.Join(binDir, "nodeagent"), args...)
}

func inject(manifests []byte, flags ...string) *exec.Cmd {
	cmd := nodeagent(slices.Concat([]string{"inject"}, flags)...)
	cmd.Stdin = bytes.NewReader(manifests)
	return cmd
}
