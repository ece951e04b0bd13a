//go:build linux

package lab

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

const (
	// imageVariable names the guest image, and marks the copy of the test binary that is in the namespace.
	imageVariable = "NODEAGENT_LAB_IMAGE"
	tapName       = "lab0"
	prefixLength  = "/24"
)

// Main runs a package's tests in a new network namespace, and exits. It first builds the guest
// image if that is stale, then calls each prepare function; both still have the real network.
// The tests run in a second process, so prepare hands over its results with os.Setenv.
func Main(m *testing.M, prepare ...func() error) {
	if os.Getenv(imageVariable) != "" {
		exitOn(createTap())
		os.Exit(m.Run())
	}
	image, err := buildImage()
	exitOn(err)
	for _, step := range prepare {
		exitOn(step())
	}
	child := exec.Command("/proc/self/exe", os.Args[1:]...)
	child.Env = append(os.Environ(), imageVariable+"="+image)
	child.Stdout, child.Stderr = os.Stdout, os.Stderr
	child.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET, Pdeathsig: syscall.SIGKILL}
	exitOn(child.Run())
	os.Exit(0)
}

func exitOn(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, "lab:", err)
		os.Exit(1)
	}
}

func buildImage() (string, error) {
	if os.Geteuid() != 0 {
		return "", errors.New("the boot tests need root, for a network namespace")
	}
	goMod, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return "", fmt.Errorf("find the module: %w", err)
	}
	build := exec.Command(filepath.Join(filepath.Dir(string(goMod)), "test/lab/image/build"))
	build.Stderr = os.Stderr
	dir, err := build.Output()
	if err != nil {
		return "", fmt.Errorf("build the guest image (has .ci/install run?): %w", err)
	}
	return strings.TrimSpace(string(dir)), nil
}

func createTap() error {
	// A stray variable must never attach a guest to a real network.
	addresses, err := net.InterfaceAddrs()
	if err != nil {
		return err
	}
	if len(addresses) > 0 {
		return fmt.Errorf("this network namespace is in use; unset %s", imageVariable)
	}
	// A new namespace can inherit forwarding, and would then answer for the guest's default route.
	if err := os.WriteFile("/proc/sys/net/ipv4/ip_forward", []byte("0"), 0o644); err != nil {
		return err
	}
	return errors.Join(
		runOnHost("ip", "link", "set", "lo", "up"),
		runOnHost("ip", "tuntap", "add", tapName, "mode", "tap"),
		runOnHost("ip", "address", "add", HostIP+prefixLength, "dev", tapName),
		runOnHost("ip", "link", "set", tapName, "up"),
	)
}
