//go:build e2e

// Package e2e boots emulated nodes from the output of nodeagent's inject and render. Package lab says
// what it needs.
//
// Each test has one guest. Its steps leave the node as they found it, so that -run can pick any of
// them, unless the test says otherwise.
package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/nodeagent/nodeagent/test/lab"
)

const (
	module = "github.com/nodeagent/nodeagent"
	// The two builds differ in nothing but these stamps.
	thisVersion = "v1.0.0"
	nextVersion = "v1.1.0"
)

func TestMain(m *testing.M) { lab.Main(m, build(thisVersion), build(nextVersion)) }

func binaryPath(version string) string {
	return filepath.Join(lab.CacheDir(), "e2e", "nodeagent-"+version)
}

func build(version string) func() error {
	return func() error {
		cmd := exec.Command("go", "build", "-o", binaryPath(version),
			"-ldflags", "-s -w -X "+module+"/internal/model/buildinfo.version="+version, module+"/cmd/nodeagent")
		cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
		if out, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("build nodeagent: %w\n%s", err, out)
		}
		return nil
	}
}
