package main

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/nodeagent/nodeagent/internal/engine/state"
	"github.com/nodeagent/nodeagent/internal/host/treetest"
)

// layer makes a variant of the worker that differs in several files.
func layer(cmd *exec.Cmd, n int) *exec.Cmd {
	cmd.Args = append(cmd.Args, "-c", worker, "-c", "-")
	cmd.Stdin = strings.NewReader(fmt.Sprintf(
		"kubelet: {maxPods: %d}\nteleport: {labels: {n: %[1]d}}\ncontainerd: {registries: {r%[1]d.test: {mirrors: [{endpoint: m.test}]}}}\n", 100+n))
	return cmd
}

func TestTwentyAtOnceLeaveOneNode(t *testing.T) {
	t.Parallel()
	const runs = 20
	dir := image(t)
	failures := make(chan string, runs)
	for n := range runs {
		go func() {
			out, err := layer(command(dir, "apply"), n).CombinedOutput()
			if err == nil {
				out = nil
			}
			failures <- string(out)
		}()
	}
	for range runs {
		if out := <-failures; out != "" {
			t.Error(out)
		}
	}
	got := treetest.Read(t, dir)
	for n := range runs {
		if _, won := got[fmt.Sprintf("/etc/containerd/certs.d/r%d.test", 100+n)]; won {
			alone := image(t)
			run(t, layer(command(alone, "apply"), n), 0)
			if diff := cmp.Diff(treetest.Read(t, alone), got); diff != "" {
				t.Errorf("the node is not that of run %d:\n%s", n, diff)
			}
			return
		}
	}
	t.Error("no run won")
}

// holdLock takes the node's part of the lock, as a run of nodeagent does.
func holdLock(t *testing.T, dir string) {
	lock, err := os.OpenFile(dir+state.Home+"/lock", os.O_RDWR, 0)
	if err == nil {
		t.Cleanup(func() { _ = lock.Close() })
		err = syscall.FcntlFlock(lock.Fd(), syscall.F_SETLK, &syscall.Flock_t{Type: syscall.F_WRLCK, Len: 1})
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestLock(t *testing.T) {
	t.Parallel()
	dir := image(t)
	run(t, command(dir, "apply", "-c", worker), 0)
	before := treetest.Read(t, dir) // before the lock: closing any descriptor of its file would drop it
	holdLock(t, dir)

	out := run(t, layer(command(dir, "apply", "--lock-timeout", "50ms"), 1), 1)
	if want := fmt.Sprintf("nodeagent: LOCKED: pid %d", os.Getpid()); !strings.Contains(out, want) {
		t.Errorf("want %q in:\n%s", want, out)
	}

	waiting := layer(command(dir, "apply"), 1)
	stderr, err := waiting.StderrPipe()
	if err != nil || waiting.Start() != nil {
		t.Fatal(err)
	}
	var said string
	for lines := bufio.NewScanner(stderr); lines.Scan(); said += lines.Text() {
		if strings.HasPrefix(lines.Text(), "waiting for pid") {
			_ = waiting.Process.Signal(syscall.SIGTERM) // the exit code tells whether it arrived
		}
	}
	if _ = waiting.Wait(); waiting.ProcessState.ExitCode() != 1 || !strings.Contains(said, "INTERRUPTED") {
		t.Errorf("SIGTERM ends it with %v: %s", waiting.ProcessState, said)
	}

	treetest.Write(t, dir, "/etc/nodeagent/config.yaml", 0o600, "apiVersion: nodeagent/v1\nkind: NodeConfig\nteleport: {proxyServer: 'other.test:443', joinToken: t}\nproxy: {https: 'http://p.test:1'}\n")
	run(t, exec.Command("nodeagent", "hook", "teleport-init", "--root", dir), 0)
	after := treetest.Read(t, dir)
	if name := "/etc/kubernetes/kubelet.conf.d/50-nodeagent.conf"; after[name] != before[name] || !strings.Contains(after["/etc/teleport.yaml"], "other.test") {
		t.Error("either a run got past the lock, or Teleport's did not")
	}
}
