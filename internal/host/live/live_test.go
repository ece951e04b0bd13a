package live

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/nodeagent/nodeagent/internal/host/command"
	"github.com/nodeagent/nodeagent/internal/host/tree"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

func write(t *testing.T, root tree.Root, name, content string) {
	t.Helper()
	host := root.Host(name)
	if err := errors.Join(os.MkdirAll(path.Dir(host), 0o755), os.WriteFile(host, []byte(content), 0o644)); err != nil {
		t.Fatal(err)
	}
}

func wantFault(t *testing.T, err error, code fault.Code, text string) {
	t.Helper()
	if err == nil || fault.CodeOf(err) != code || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v (%s); want %s with %q", err, fault.CodeOf(err), code, text)
	}
}

func TestSetSELinuxMode(t *testing.T) {
	const file = "/sys/fs/selinux/enforce"
	n := &Node{root: tree.New(t.TempDir())}
	write(t, n.root, file, "0")
	err := n.SetSysctl(desired.SELinuxEnforce, "1")
	if got, _ := n.root.ReadFile(file); err != nil || string(got) != "1\n" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestSetSysctl(t *testing.T) {
	const file = "/proc/sys/net/ipv4/ip_local_reserved_ports"
	n := &Node{root: tree.New(t.TempDir())}
	write(t, n.root, file, "1-2\n")
	for _, value := range []string{"30000-32767", ""} {
		err := n.SetSysctl("net.ipv4.ip_local_reserved_ports", value)
		if got, _ := n.root.ReadFile(file); err != nil || string(got) != value+"\n" {
			t.Errorf("got %q, %v", got, err)
		}
	}
	err := n.SetSysctl("net.ipv4.unknown", "1")
	wantFault(t, err, fault.Sysctl, `net.ipv4.unknown to "1"`)
	if !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("%v does not say that the key is missing", err)
	}
}

func TestLoadModulesNamesTheOneThatFails(t *testing.T) {
	n := &Node{run: func(_ context.Context, _ time.Duration, program string, args ...string) ([]byte, error) {
		if slices.Contains(args, "overlay") {
			return nil, nil
		}
		return nil, &command.ExitError{Program: program, Status: 1, Stderr: "not found"}
	}}
	err := n.LoadModules(t.Context(), "overlay", "br_netfiltr", "dummy")
	wantFault(t, err, fault.Module, "module br_netfiltr: modprobe exited with status 1: not found")
}

func TestConsole(t *testing.T) {
	const line = "DISK_MISSING: a [2Jb c\n"
	for active, wantSerial := range map[string]string{"ttyS1 tty0\n": line, "tty0 ttyS1\n": ""} {
		root := tree.New(t.TempDir())
		write(t, root, "/sys/class/tty/console/active", active)
		write(t, root, "/dev/console", "")
		write(t, root, "/dev/ttyS1", "")
		console(root, "DISK_MISSING: a\x1b[2Jb\nc\n")
		onConsole, _ := root.ReadFile("/dev/console")
		onSerial, _ := root.ReadFile("/dev/ttyS1")
		if string(onConsole) != line || string(onSerial) != wantSerial {
			t.Errorf("with %q: got %q and %q", active, onConsole, onSerial)
		}
	}
}

func TestAStuckReportIsAbandoned(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stuck, other := make(chan struct{}), make(chan struct{}, 1)
		defer close(stuck)
		within(reportTimeout, func() { <-stuck }, func() { other <- struct{}{} })
		if len(other) == 0 {
			t.Error("the stuck task held up the other")
		}
	})
}
