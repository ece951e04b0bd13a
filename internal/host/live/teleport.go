package live

import (
	"context"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/nodeagent/nodeagent/internal/model/fault"
	"github.com/nodeagent/nodeagent/internal/model/wait"
)

const pidFilePoll = 100 * time.Millisecond

// ReloadTeleport sends SIGHUP to the process in the PID file, and waits until its successor has taken the
// file over.
//
// On SIGHUP Teleport starts a successor, and from then on ignores the signal while its sessions drain. So
// the signal must not go to systemd's main process, and the next reload must not come before the successor
// is there. Teleport writes the file after reading its config, so a missing file is waited for too.
//
// It returns at once when Teleport has exited, because systemd does not start it again during a reload.
// mainPID is systemd's $MAINPID, or empty.
func ReloadTeleport(ctx context.Context, pidFile, mainPID string) error {
	signalled := 0
	for {
		switch pid := teleportPID(pidFile); {
		case pid != 0 && signalled == 0:
			if err := syscall.Kill(pid, syscall.SIGHUP); err != nil {
				return fault.New(fault.UnitFailed, "cannot signal Teleport's process %d: %w", pid, err)
			}
			signalled = pid
		case signalled != 0 && pid != signalled, pid == 0 && hasExited(mainPID):
			return nil
		}
		if !wait.For(ctx, pidFilePoll) {
			if signalled == 0 {
				return fault.New(fault.UnitFailed, "cannot reload Teleport: %s names no Teleport process", pidFile)
			}
			return fault.New(fault.UnitFailed, "Teleport's process %d has started no successor, so the old config stays in force", signalled)
		}
	}
}

// teleportPID returns 0 unless the file names a running Teleport: another program may have the number by now.
func teleportPID(pidFile string) int {
	content, _ := os.ReadFile(pidFile)
	pid, _ := strconv.Atoi(strings.TrimSpace(string(content)))
	if name, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/comm"); string(name) != "teleport\n" {
		return 0
	}
	return pid
}

func hasExited(pid string) bool {
	_, err := os.Stat("/proc/" + pid)
	return pid != "" && err != nil
}
