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

// pipe returns the ends of a pipe, which stay open until the test ends.
func pipe(t *testing.T) (r, w *os.File) {
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = r.Close(), w.Close() })
	return r, w
}

func TestStalledInputEndsAtTheTimeout(t *testing.T) {
	t.Parallel()
	const secret = "/etc/nodeagent/secrets/mirror-password="
	fifo := t.TempDir() + "/fifo"
	if err := syscall.Mkfifo(fifo, 0o600); err != nil {
		t.Fatal(err)
	}
	for _, args := range [][]string{
		{"-c", "-"}, {"-c", fifo}, {"-c", "/dev/stdin"},
		{"-c", worker, "--set-secret", secret + "-"}, {"-c", worker, "--set-secret", secret + fifo},
	} {
		dir := image(t)
		cmd := command(dir, "apply", append(args, "--timeout=50ms")...)
		cmd.Stdin, _ = pipe(t)
		if out := run(t, cmd, 1); !strings.Contains(out, "DEADLINE: ran out of time while reading") {
			t.Errorf("%v: %s", args, out)
		}
		if _, err := os.Stat(dir + state.Home); err == nil {
			t.Errorf("%v leaves a state", args)
		}
	}
}

func TestClosedStdoutDoesNotHideTheOutcome(t *testing.T) {
	t.Parallel()
	dir := image(t)
	for _, c := range []struct {
		args []string
		code int
		want string
	}{
		{[]string{"plan", "-c", worker, "-o", "json"}, 1, "cannot write to standard output: broken pipe"},
		{[]string{"apply", "-c", worker, "-o", "json"}, 0, "the change was made, but standard output"},
		{[]string{"apply", "-c", worker}, 0, "nothing had to change, but"},
		{[]string{"bundle", "--file", t.TempDir() + "/b.tar.gz"}, 0, "b.tar.gz was written, but"},
		{[]string{"rollback"}, 0, "the change was made, but"},
		{[]string{"rollback", "-o", "json"}, 1, "NOTHING_TO_ROLL_BACK"},
	} {
		var stderr strings.Builder
		r, w := pipe(t)
		_ = r.Close() // it was open
		cmd := command(dir, c.args[0], c.args[1:]...)
		cmd.Stdout = w
		cmd.Stderr = &stderr
		_ = cmd.Run() // the exit code says more
		if got := stderr.String(); cmd.ProcessState.ExitCode() != c.code || !strings.Contains(got, c.want) || strings.Contains(got, "dmesg") {
			t.Errorf("%v ends with %v: %s", c.args, cmd.ProcessState, got)
		}
	}
}
