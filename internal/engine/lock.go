package engine

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/nodeagent/nodeagent/internal/engine/state"
	"github.com/nodeagent/nodeagent/internal/host/tree"
	"github.com/nodeagent/nodeagent/internal/model/fault"
	"github.com/nodeagent/nodeagent/internal/model/pause"
)

// The lock is a POSIX record lock: the kernel drops it when its holder dies, and names the holder without
// anything being written. Each part has one byte of the file.
const (
	lockFile = state.Home + "/lock"
	lockPoll = 10 * time.Millisecond
)

func (e *Engine) openLock() error {
	if err := os.MkdirAll(e.opts.Root.Host("/"), 0o755); err != nil {
		return fault.FromOS(err)
	}
	home, err := e.disk.privateDir(state.Home)
	// Runs that start together race to create the directory, each level of it.
	for range strings.Count(state.Home, "/") {
		if errors.Is(err, fs.ErrExist) {
			home, err = e.disk.privateDir(state.Home)
		}
	}
	if err != nil {
		return err
	}
	e.lock, err = os.OpenFile(e.opts.Root.Host(home+"/lock"), os.O_RDWR|os.O_CREATE|syscall.O_NOFOLLOW, 0o600)
	if err != nil {
		return fault.FromOS(tree.Relabel(err, lockFile))
	}
	if info, err := e.lock.Stat(); err == nil && info.Mode().Perm() != 0o600 {
		_ = e.lock.Chmod(0o600) // whatever the umask; only the next run needs it
	}
	return nil
}

// lockRange covers the parts that the engine works on.
func (e *Engine) lockRange() syscall.Flock_t {
	if e.opts.Mode == Early {
		return syscall.Flock_t{Type: syscall.F_WRLCK, Start: int64(slices.Index(e.parts, e.own)), Len: 1}
	}
	return syscall.Flock_t{Type: syscall.F_WRLCK, Len: int64(len(e.parts))}
}

func (e *Engine) acquire(ctx context.Context, wait time.Duration) error {
	// The file is opened only once, because closing any descriptor of it drops the lock.
	if e.lock == nil {
		if err := e.openLock(); err != nil {
			return err
		}
	}
	want := e.lockRange()
	deadline := time.Now().Add(wait)
	for {
		err := syscall.FcntlFlock(e.lock.Fd(), syscall.F_SETLK, &want)
		if err == nil {
			return nil
		}
		if !errors.Is(err, syscall.EAGAIN) && !errors.Is(err, syscall.EACCES) {
			return fault.FromOS(&fs.PathError{Op: "lock", Path: lockFile, Err: err})
		}
		if !time.Now().Before(deadline) {
			return fault.New(fault.Locked, "%s still holds %s after %s", e.Holder(), lockFile, wait)
		}
		if pause.For(ctx, lockPoll); ctx.Err() != nil {
			return fault.FromContext(ctx, "waiting for "+e.Holder())
		}
	}
}

// Holder names the process in the way of a Lock that failed with fault.Locked.
func (e *Engine) Holder() string {
	lock := e.lockRange()
	if syscall.FcntlFlock(e.lock.Fd(), syscall.F_GETLK, &lock) != nil || lock.Pid <= 0 {
		return "another process"
	}
	cmdline, err := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", lock.Pid))
	if err != nil {
		return fmt.Sprintf("pid %d", lock.Pid)
	}
	// Flags are left out: another program's might hold a secret.
	words, _, _ := bytes.Cut(cmdline, []byte("\x00-"))
	return fmt.Sprintf("pid %d (%s)", lock.Pid, strings.TrimSpace(strings.ReplaceAll(string(words), "\x00", " ")))
}
