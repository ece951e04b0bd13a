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
	"github.com/nodeagent/nodeagent/internal/model/wait"
)

// The lock is a POSIX record lock: the kernel drops it when its holder dies, and names the holder without
// anything being written. Each part has one byte of the file.
const (
	lockFile = state.Home + "/lock"
	lockPoll = 10 * time.Millisecond
)

func (e *Engine) openLock() (err error) {
	if err := os.MkdirAll(e.opts.Root.Host("/"), 0o755); err != nil {
		return fault.FromOS(err)
	}
	// Runs that start together race to create the directory, each level of it.
	for range strings.Count(state.Home, "/") + 1 {
		if e.home, err = e.disk.privateDir(state.Home); !errors.Is(err, fs.ErrExist) {
			break
		}
	}
	if err != nil {
		return err
	}
	e.lock, err = os.OpenFile(e.opts.Root.Host(e.inHome(lockFile)), os.O_RDWR|os.O_CREATE|syscall.O_NOFOLLOW, 0o600)
	if err != nil {
		return fault.FromOS(tree.Relabel(err, lockFile))
	}
	if info, err := e.lock.Stat(); err == nil && info.Mode().Perm() != 0o600 {
		_ = e.lock.Chmod(0o600) // whatever the umask; only the next run needs it
	}
	return nil
}

func (e *Engine) acquire(ctx context.Context) error {
	// Closing any descriptor of the file releases the lock, so there must never be a second one.
	if e.locked {
		return nil
	}
	if err := e.openLock(); err != nil {
		return err
	}
	want := syscall.Flock_t{Type: syscall.F_WRLCK, Len: int64(len(e.parts))}
	if e.opts.Mode == Early {
		want.Start = int64(slices.Index(e.parts, e.own))
		want.Len = 1
	}
	deadline := time.Now().Add(e.opts.LockWait)
	for tries := 0; ; tries++ {
		err := syscall.FcntlFlock(e.lock.Fd(), syscall.F_SETLK, &want)
		if err == nil {
			return nil
		}
		if !errors.Is(err, syscall.EAGAIN) && !errors.Is(err, syscall.EACCES) {
			return fault.FromOS(&fs.PathError{Op: "lock", Path: lockFile, Err: err})
		}
		if !time.Now().Before(deadline) {
			return fault.New(fault.Locked, "%s still holds %s after %s", e.holder(want), lockFile, e.opts.LockWait)
		}
		if tries == 0 && e.opts.Waiting != nil {
			e.opts.Waiting(e.holder(want))
		}
		if !wait.For(ctx, lockPoll) {
			return fault.FromContext(ctx, "waiting for "+e.holder(want))
		}
	}
}

// holder names the process in the way of a lock.
func (e *Engine) holder(lock syscall.Flock_t) string {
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
