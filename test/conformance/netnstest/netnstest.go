//go:build linux

// Package netnstest runs a package's tests in a network namespace that has only loopback.
package netnstest

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// insideVariable marks the copy of the test binary that is in the namespace.
const insideVariable = "NODEAGENT_IN_NAMESPACE"

// Run is m.Run in a second process, which gets the environment.
func Run(m *testing.M) int {
	var err error
	if os.Getenv(insideVariable) == "" {
		err = rerun()
	} else if err = raiseLoopback(); err == nil {
		return m.Run()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "conformance:", err)
		return 1
	}
	return 0
}

func rerun() error {
	if os.Geteuid() != 0 {
		return errors.New("these tests need root, for a network namespace")
	}
	child := exec.Command("/proc/self/exe", os.Args[1:]...)
	child.Env = append(os.Environ(), insideVariable+"=1")
	child.Stdout, child.Stderr = os.Stdout, os.Stderr
	child.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET, Pdeathsig: syscall.SIGKILL}
	return child.Run()
}

func raiseLoopback() error {
	// A stray variable must never let the tests loose on a real network.
	if addresses, err := net.InterfaceAddrs(); err != nil || len(addresses) > 0 {
		return cmp.Or(err, fmt.Errorf("this network namespace is in use; unset %s", insideVariable))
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
