package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nodeagent/nodeagent/internal/host/live"
)

// TestMain lets the test's binary be the stand-in, when it is called by that name.
func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == "teleport" {
		main()
		return
	}
	os.Exit(m.Run())
}

// agent is a running stand-in and its successors, with their files in a directory.
type agent struct {
	t     *testing.T
	first *exec.Cmd
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func startAgent(t *testing.T) agent {
	if runtime.GOOS != "linux" {
		t.Skip("needs /proc")
	}
	dir := t.TempDir()
	t.Setenv("TELEPORT_STANDIN_ROOT", dir)
	self, err := os.Executable()
	must(t, errors.Join(err, os.Symlink(self, dir+"/teleport"), os.Mkdir(dir+"/run", 0o755), os.MkdirAll(dir+"/var/log", 0o755)))
	a := agent{t, exec.Command(dir+"/teleport", "start", "--config", dir+"/teleport.yaml", "--pid-file", dir+"/run/teleport.pid")}
	a.configure("first")
	a.first.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	must(t, a.first.Start())
	t.Cleanup(func() {
		_ = syscall.Kill(-a.first.Process.Pid, syscall.SIGKILL) // with its successors
		_ = a.first.Wait()
	})
	return a
}

func (a agent) configure(token string) {
	must(a.t, os.WriteFile(inRoot("/new.yaml"), fmt.Appendf(nil, "version: v3\nauth_service: {enabled: false}\nproxy_service: {enabled: false}\n"+
		"teleport: {proxy_server: 'teleport.invalid:443', join_params: {token_name: %s}}\n", token), 0o600))
	must(a.t, os.Rename(inRoot("/new.yaml"), inRoot("/teleport.yaml")))
}

func (a agent) reload(token string) {
	a.t.Helper()
	a.configure(token)
	ctx, cancel := context.WithTimeout(a.t.Context(), time.Minute)
	defer cancel()
	must(a.t, live.ReloadTeleport(ctx, inRoot("/run/teleport.pid"), strconv.Itoa(a.first.Process.Pid)))
	if starts := a.starts(); !strings.Contains(starts[len(starts)-1], `"Reload":true,"Token":"`+token) {
		a.t.Fatalf("the change to %s is lost: %q", token, starts)
	}
}

func (a agent) starts() []string {
	log, err := os.ReadFile(inRoot("/var/log/teleport-starts.jsonl"))
	must(a.t, err)
	return strings.Split(strings.TrimSpace(string(log)), "\n")
}

// openSession waits for the agent to listen, and then to answer.
func (a agent) openSession() net.Conn {
	for giveUp := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		conn, err := net.Dial("unix", inRoot(sessionSocket))
		if err == nil {
			_, err = bufio.NewReader(conn).ReadString('\n')
		}
		if err == nil || time.Now().After(giveUp) {
			must(a.t, err)
			return conn
		}
	}
}

func TestReloadsReachTheSuccessorAndKeepTheSession(t *testing.T) {
	a := startAgent(t)
	session := a.openSession()
	a.reload("second")
	must(t, a.first.Process.Signal(syscall.SIGHUP)) // what a reload by $MAINPID would do
	a.reload("third")
	a.reload("fourth")

	must(t, session.SetReadDeadline(time.Now().Add(50*time.Millisecond)))
	if _, err := io.ReadAll(session); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("the session has ended: %v", err)
	}
	must(t, session.Close())
	must(t, a.first.Wait())
	if starts := a.starts(); len(starts) != 4 {
		t.Errorf("the draining process took a signal: %q", starts)
	}
}

func TestReloadRightAfterTheStart(t *testing.T) { startAgent(t).reload("second") }

func TestReloadDoesNotWaitForATeleportThatExited(t *testing.T) {
	a := startAgent(t)
	must(t, a.first.Process.Kill())
	_ = a.first.Wait() // it reports the signal
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	must(t, live.ReloadTeleport(ctx, inRoot("/run/teleport.pid"), strconv.Itoa(a.first.Process.Pid)))
}

func TestReloadSignalsNoOtherProgram(t *testing.T) {
	pidFile := t.TempDir() + "/teleport.pid"
	must(t, os.WriteFile(pidFile, fmt.Appendln(nil, os.Getpid()), 0o644)) // a SIGHUP would end this test
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := live.ReloadTeleport(ctx, pidFile, ""); err == nil || !strings.Contains(err.Error(), "names no Teleport process") {
		t.Errorf("got %v", err)
	}
}
