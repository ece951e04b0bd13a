package cli

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/coreos/go-systemd/v22/journal"

	"github.com/nodeagent/nodeagent/internal/agent"
	"github.com/nodeagent/nodeagent/internal/config"
	"github.com/nodeagent/nodeagent/internal/host/live"
	"github.com/nodeagent/nodeagent/internal/host/tree"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

// tree returns the directory given with --root, or the machine's own. The directory may be yet to be made.
func (a *app) tree() (tree.Root, error) {
	if a.root == "" {
		return tree.New("/"), nil
	}
	dir, err := filepath.Abs(a.root)
	if err != nil {
		return tree.Root{}, fault.FromOS(err)
	}
	info, err := os.Stat(dir)
	if os.IsNotExist(err) {
		return tree.New(dir), nil
	}
	if err != nil || !info.IsDir() {
		return tree.Root{}, usage("--root %s is not a directory", a.root)
	}
	if top, err := os.Stat("/"); err == nil && os.SameFile(info, top) {
		return tree.Root{}, usage("--root %s is this machine itself; leave --root out to work on it", a.root)
	}
	return tree.New(dir), nil
}

// agent returns the agent for the directory given with --root, or for the running node.
func (a *app) agent() (*agent.Agent, error) {
	root, err := a.tree()
	if err != nil {
		return nil, err
	}
	if slices.Contains(a.configPaths, "-") {
		// Read ahead of the lock and the signal handler, so that a silent stdin blocks neither.
		data, err := io.ReadAll(io.LimitReader(a.stdin, tree.MaxFileSize))
		if err != nil {
			return nil, fault.FromOS(err)
		}
		a.stdin = bytes.NewReader(data)
	}
	ag := &agent.Agent{
		Root: root, Stated: a.stated, ConfigPaths: a.configPaths, Stdin: a.stdin, LockTimeout: a.lockTimeout,
		Waiting: func(holder string) { a.diagnose("waiting for " + holder + ", which holds the lock") },
	}
	switch {
	case !root.Live():
		return ag, nil
	case runtime.GOOS != "linux":
		return nil, usage("this machine is not a Linux node; work on a directory with --root DIR")
	case os.Geteuid() != 0:
		return nil, fault.New(fault.NotRoot, "only root may read or change this node")
	}
	node := live.New()
	a.cleanup = append(a.cleanup, node.Close)
	ag.Live = node
	ag.Journal = func(failed bool, message string, fields map[string]string) {
		priority := journal.PriNotice
		if failed {
			priority = journal.PriErr
		}
		live.Journal(priority, message, fields)
	}
	return ag, nil
}

// loadOffline loads the config given with --config, or the default one, and reads no secret file.
func (a *app) loadOffline() (*config.Loaded, error) {
	root, err := a.tree()
	if err != nil {
		return nil, err
	}
	sources, problems := config.Sources(root, a.configPaths, a.stdin)
	if err := a.refuse(problems); err != nil {
		return nil, err
	}
	return config.Load(sources), nil
}

// refuse prints problems, and ends the command with exit 2 if there is an error among them.
func (a *app) refuse(problems diag.Problems) error {
	a.printProblems(problems)
	if len(problems.Errors()) > 0 {
		return exit(ExitRefused)
	}
	return nil
}
