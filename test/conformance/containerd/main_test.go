//go:build conformance && linux

// Package containerd_test starts real containerd releases on what nodeagent writes, and pulls over CRI.
//
// The tests run in a network namespace that has only loopback, so every name that a config mentions is either
// one of their own servers or unreachable.
package containerd_test

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// binaryVariable names the built nodeagent, and marks the copy of the test binary that is in the namespace.
const binaryVariable = "NODEAGENT_CONFORMANCE_BINARY"

func TestMain(m *testing.M) {
	if os.Getenv(binaryVariable) == "" {
		exitOn(rerunInNamespace())
		return
	}
	exitOn(raiseLoopback())
	m.Run()
}

func exitOn(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, "conformance:", err)
		os.Exit(1)
	}
}

func rerunInNamespace() error {
	if os.Geteuid() != 0 {
		return errors.New("these tests need root, for namespaces and for containerd")
	}
	dir, err := os.MkdirTemp("", "nodeagent")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	binary := filepath.Join(dir, "nodeagent")
	if out, err := exec.Command("go", "build", "-o", binary, "github.com/nodeagent/nodeagent/cmd/nodeagent").CombinedOutput(); err != nil {
		return fmt.Errorf("build nodeagent: %w\n%s", err, out)
	}
	child := exec.Command("/proc/self/exe", os.Args[1:]...)
	child.Env = append(os.Environ(), binaryVariable+"="+binary)
	child.Stdout, child.Stderr = os.Stdout, os.Stderr
	child.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET, Pdeathsig: syscall.SIGKILL}
	return child.Run()
}

func raiseLoopback() error {
	// A stray variable must never let the tests loose on a real network.
	if addresses, err := net.InterfaceAddrs(); err != nil || len(addresses) > 0 {
		return cmp.Or(err, fmt.Errorf("this network namespace is in use; unset %s", binaryVariable))
	}
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(fd) }()
	lo, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	lo.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, lo)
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
