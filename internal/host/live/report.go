package live

import (
	"context"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/coreos/go-systemd/v22/journal"

	"github.com/nodeagent/nodeagent/internal/format/charset"
	"github.com/nodeagent/nodeagent/internal/host/tree"
	"github.com/nodeagent/nodeagent/internal/model/wait"
)

// reportTimeout keeps a stopped terminal or a stuck journald from holding up the boot.
const reportTimeout = 2 * time.Second

// Console writes one line to the console and to the serial port, which is what Azure's boot diagnostics record.
// Errors are ignored, as there is nowhere left to report them.
func Console(line string) { console(tree.New("/"), line) }

// Journal sends one structured entry to journald, if that is running. Field names are upper-case.
func Journal(priority journal.Priority, message string, fields map[string]string) {
	within(reportTimeout, func() { _ = journal.Send(message, priority, fields) })
}

func console(root tree.Root, line string) {
	// A message may quote a file or a tool; none of that may steer the terminal or pass for a second line.
	line = charset.Printable(strings.TrimRight(line, "\r\n"), "")

	active, _ := root.ReadFile("/sys/class/tty/console/active")
	var writes []func()
	for _, device := range consoleDevices(strings.Fields(string(active))) {
		writes = append(writes, func() { writeTerminal(root.Host(device), line+"\n") })
	}
	within(reportTimeout, writes...)
}

// consoleDevices takes the kernel's consoles, of which the last is behind /dev/console.
func consoleDevices(active []string) []string {
	serial := "ttyS0"
	if runtime.GOARCH == "arm64" {
		serial = "ttyAMA0"
	}
	for _, name := range slices.Backward(active) {
		if strings.HasPrefix(name, "ttyS") || strings.HasPrefix(name, "ttyAMA") {
			serial = name
			break
		}
	}
	if len(active) > 0 && active[len(active)-1] == serial {
		return []string{"/dev/console"}
	}
	return []string{"/dev/console", "/dev/" + serial}
}

func writeTerminal(device, text string) {
	// Without O_NONBLOCK, opening a serial port waits for a carrier.
	f, err := os.OpenFile(device, os.O_WRONLY|os.O_APPEND|syscall.O_NOCTTY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return
	}
	_ = f.SetWriteDeadline(time.Now().Add(reportTimeout))
	_, _ = f.WriteString(text)
	_ = f.Close()
}

// within runs the tasks side by side, and abandons those that take too long.
func within(timeout time.Duration, tasks ...func()) {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	var group sync.WaitGroup
	for _, task := range tasks {
		group.Go(task)
	}
	_ = wait.OrAbandon(ctx, func() error {
		group.Wait()
		return nil
	})
}
