//go:build conformance && linux

// Package containerd_test starts real containerd releases on what nodeagent writes, and pulls over CRI.
//
// The tests run in a network namespace that has only loopback, so every name that a config mentions is either
// one of their own servers or unreachable.
package containerd_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/nodeagent/nodeagent/test/conformance/netnstest"
)

// binaryVariable names the built nodeagent for the copy of the test binary that is in the namespace.
const binaryVariable = "NODEAGENT_CONFORMANCE_BINARY"

func TestMain(m *testing.M) {
	if os.Getenv(binaryVariable) == "" {
		dir, err := os.MkdirTemp("", "nodeagent")
		exitOn(err)
		err = build(filepath.Join(dir, "nodeagent"))
		code := 1
		if err == nil {
			code = netnstest.Run(m)
		}
		exitOn(errors.Join(err, os.RemoveAll(dir)))
		os.Exit(code)
	}
	os.Exit(netnstest.Run(m))
}

func exitOn(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, "conformance:", err)
		os.Exit(1)
	}
}

func build(binary string) error {
	if out, err := exec.Command("go", "build", "-o", binary, "github.com/nodeagent/nodeagent/cmd/nodeagent").CombinedOutput(); err != nil {
		return fmt.Errorf("build nodeagent: %w\n%s", err, out)
	}
	return os.Setenv(binaryVariable, binary)
}

// eachRelease runs a test on a fresh node for each containerd that test/tools/build-containerd builds.
func eachRelease(t *testing.T, test func(t *testing.T, n *node)) {
	t.Parallel()
	for _, release := range []string{"1.7", "2.2", "2.4"} {
		t.Run(release, func(t *testing.T) { test(t, newNode(t, release)) })
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
