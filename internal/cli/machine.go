package cli

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"

	"github.com/coreos/go-systemd/v22/journal"
	"github.com/spf13/cobra"

	"github.com/nodeagent/nodeagent/internal/agent"
	"github.com/nodeagent/nodeagent/internal/host/live"
	"github.com/nodeagent/nodeagent/internal/host/tree"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

// start finds the directory given with --root, which may be yet to be made, or takes the machine's own.
func (a *app) start(cmd *cobra.Command, _ []string) error {
	if err := cmd.ValidateFlagGroups(); err != nil { // cobra would check them too late for a usage error
		return err
	}
	a.started = true
	a.noteSizes()
	if a.rootDir == "" {
		a.root = tree.New("/")
		return nil
	}
	dir, err := filepath.Abs(a.rootDir)
	if err != nil {
		return fault.FromOS(err)
	}
	top, _ := os.Stat("/") // SameFile takes nil
	switch info, err := os.Stat(dir); {
	case os.IsNotExist(err):
	case err != nil || !info.IsDir():
		return usage("--root %s is not a directory", a.rootDir)
	case os.SameFile(info, top):
		return usage("--root %s is this machine itself; leave --root out to work on it", a.rootDir)
	}
	a.root = tree.New(dir)
	return nil
}

// openNode makes the agent for the directory given with --root, or for the running node.
func (a *app) openNode(*cobra.Command, []string) error {
	debug.SetGCPercent(200) // a usual run then ends before its first collection
	if slices.Contains(a.configPaths, "-") {
		// Read ahead of the lock, so that a silent stdin holds up no other run.
		var data []byte
		if err := a.await("standard input", func() (err error) {
			data, err = io.ReadAll(io.LimitReader(a.stdin, tree.MaxFileSize))
			return err
		}); err != nil {
			return fault.FromOS(err)
		}
		a.stdin = bytes.NewReader(data)
	}
	a.agent = &agent.Agent{
		Root: a.root, Stated: a.stated, ConfigPaths: a.configPaths, Stdin: a.stdin, LockTimeout: a.lockTimeout,
		Waiting: func(holder string) { a.diagnose("waiting for " + holder + ", which holds the lock") },
	}
	switch {
	case !a.root.Live():
		return nil
	case len(a.sizes) > 0:
		return usage("--vm-size is for a directory given with --root; a node has less memory than its size says")
	case runtime.GOOS != "linux":
		return usage("this machine is not a Linux node; work on a directory with --root DIR")
	case os.Geteuid() != 0:
		return fault.New(fault.NotRoot, "only root may read or change this node")
	}
	node := live.New()
	a.cleanup = append(a.cleanup, node.Close)
	a.agent.Live = node
	a.agent.QueueReport = func() error { return queueReport(node) }
	a.agent.Journal = func(failed bool, message string, fields map[string]string) {
		priority := journal.PriNotice
		if failed {
			priority = journal.PriErr
		}
		live.Journal(priority, message, fields)
	}
	return nil
}
