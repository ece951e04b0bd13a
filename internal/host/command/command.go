// Package command runs the few programs that nodeagent needs from the operating system, each under a deadline.
package command

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/nodeagent/nodeagent/internal/format/charset"
	"github.com/nodeagent/nodeagent/internal/model/wait"
)

// searchPath replaces $PATH, which sudo, cloud-init and systemd each set differently.
const searchPath = "/usr/sbin:/usr/bin:/sbin:/bin:/usr/local/sbin:/usr/local/bin:/opt/bin"

const (
	maxStdout = 16 << 20
	maxStderr = 2 << 10
	// killGrace is how long a killed program, or a child that holds its pipes, is waited for.
	killGrace = time.Second
)

// ErrNotInstalled is in the error for a program that is in none of the usual directories.
var ErrNotInstalled = errors.New("not installed")

// ExitError is a program that ran to its end and reported failure.
type ExitError struct {
	Program string
	Status  int
	// Stderr is the start of the program's diagnostics, on one line.
	Stderr string
}

func (e *ExitError) Error() string {
	return fmt.Sprintf("%s exited with status %d%s", e.Program, e.Status, suffix(e.Stderr))
}

// Runner is the type of Run, for callers whose tests replace it.
type Runner func(ctx context.Context, timeout time.Duration, program string, args ...string) ([]byte, error)

// Run returns what a program, given by name or by absolute path, wrote to its standard output, even with an
// ExitError. The program inherits no environment, and is killed with its children when the time is up.
func Run(ctx context.Context, timeout time.Duration, program string, args ...string) ([]byte, error) {
	file, err := find(program)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("no result after %s", timeout))
	defer cancel()

	stdout, stderr := &capped{limit: maxStdout}, &capped{limit: maxStderr}
	cmd := exec.CommandContext(ctx, file, args...)
	cmd.Env = []string{"PATH=" + searchPath, "LC_ALL=C"}
	cmd.Stdout, cmd.Stderr = stdout, stderr
	cmd.SysProcAttr = processAttributes()
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = killGrace

	err = runOrAbandon(ctx, cmd)
	diagnostics := charset.Collapse(string(stderr.bytes()))
	exit, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case err == nil, errors.Is(err, exec.ErrWaitDelay):
		return stdout.bytes(), nil
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	case exited && exit.Exited():
		return stdout.bytes(), &ExitError{Program: program, Status: exit.ExitCode(), Stderr: diagnostics}
	}
	return nil, fmt.Errorf("%s: %w%s", program, err, suffix(diagnostics))
}

// runOrAbandon gives up on a program that outlives its SIGKILL, as one does that waits for a dead disk.
func runOrAbandon(ctx context.Context, cmd *exec.Cmd) error {
	grace, abandon := context.WithCancel(context.Background())
	defer abandon()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(killGrace, abandon) })()
	return wait.OrAbandon(grace, func() error {
		// The kernel sends the parent-death signal when the starting thread ends, so keep that thread.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		return cmd.Run()
	})
}

func find(program string) (string, error) {
	if path.IsAbs(program) {
		return program, nil
	}
	for dir := range strings.SplitSeq(searchPath, ":") {
		file := dir + "/" + program
		if info, err := os.Stat(file); err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
			return file, nil
		}
	}
	return "", fmt.Errorf("%s is %w", program, ErrNotInstalled)
}

func suffix(diagnostics string) string {
	if diagnostics == "" {
		return ""
	}
	return ": " + diagnostics
}
