//go:build conformance

// Package system_test hands the files of trust, time and hardening.denyModules to OpenSSL, Debian's
// update-ca-certificates, chronyd, systemd and modprobe. Each works on a directory, and changes nothing else.
package system_test

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nodeagent/nodeagent/internal/agent"
	"github.com/nodeagent/nodeagent/internal/config"
	"github.com/nodeagent/nodeagent/internal/host/gather"
	"github.com/nodeagent/nodeagent/internal/host/hosttest"
	"github.com/nodeagent/nodeagent/internal/host/tree"
	"github.com/nodeagent/nodeagent/internal/host/treetest"
)

// apply configures the tree at dir. The stand-in for its live state updates the CA bundle as a node does.
func apply(t *testing.T, dir, sections string) {
	t.Helper()
	treetest.Write(t, dir, config.DefaultFile, 0o600, "apiVersion: nodeagent/v1\nkind: NodeConfig\n"+sections)
	a := &agent.Agent{Root: tree.New(dir), Live: hosttest.New(dir), Stated: gather.Stated{CPUs: 4, MemoryBytes: 16 << 30}}
	if run := a.Apply(t.Context(), agent.ApplyOptions{}); run.Error != nil {
		t.Fatal(run.Error.Line())
	}
}

// unpacked returns a command for a program that .ci/install unpacks without installing it.
func unpacked(t *testing.T, program string, args ...string) *exec.Cmd {
	cache := cmp.Or(os.Getenv("NODEAGENT_CACHE"), filepath.Join(os.Getenv("HOME"), ".cache/nodeagent"))
	return exec.CommandContext(t.Context(), filepath.Join(cache, "unpacked", program), args...)
}

func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return strings.TrimSpace(string(out))
}

func read(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}
