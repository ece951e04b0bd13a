package engine_test

import (
	"os"
	"runtime"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/nodeagent/nodeagent/internal/engine"
	"github.com/nodeagent/nodeagent/internal/engine/state"
	"github.com/nodeagent/nodeagent/internal/host/tree"
)

// A rollout's pod takes the lock, and then runs an apply, which takes it too.
func TestASecondLockKeepsTheFirst(t *testing.T) {
	dir := t.TempDir()
	e := engine.New(engine.Options{Root: tree.New(dir), Parts: []*engine.Part{{Files: state.Node}}})
	defer e.Close()
	for range 2 {
		if err := e.Lock(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
	for range 3 { // the garbage collector closes a file that was forgotten
		runtime.GC()
		time.Sleep(10 * time.Millisecond)
	}

	file, err := os.Open(dir + state.Home + "/lock")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = file.Close() }()
	// Unlike F_GETLK, this also reports the process's own lock.
	lock := unix.Flock_t{Type: unix.F_WRLCK}
	if err := unix.FcntlFlock(file.Fd(), unix.F_OFD_GETLK, &lock); err != nil || lock.Type != unix.F_WRLCK {
		t.Errorf("the lock is not held (error: %v)", err)
	}
}
