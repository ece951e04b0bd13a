// Package cli is nodeagent's command line. Each command has a file; results go to stdout, and
// diagnostics to stderr.
package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/nodeagent/nodeagent/internal/agent"
	"github.com/nodeagent/nodeagent/internal/host/tree"
	"github.com/nodeagent/nodeagent/internal/model/fault"
	"github.com/nodeagent/nodeagent/internal/model/wait"
)

// The exit codes.
const (
	ExitOK        = 0
	ExitFailed    = 1
	ExitRefused   = 2
	ExitDifferent = 3
)

// exit ends a command that has said all that there is to say.
type exit int

func (e exit) Error() string { return fmt.Sprintf("exit %d", int(e)) }

// app is what the commands share.
type app struct {
	stdin io.Reader
	// stdout keeps the first write error, which Main reports.
	stdout *bufio.Writer
	stderr io.Writer
	// colour is for stdout, and errColour for stderr.
	colour, errColour palette
	flags
	// root is set before any command runs, and agent by openNode.
	root  tree.Root
	agent *agent.Agent
	// started is set once the command line has been accepted.
	started bool
	// done says what the command has achieved, if that stands whether or not stdout takes its report.
	done string
	// signalled and timed are what untilSignal and context return.
	signalled, timed context.Context
	cleanup          []func()
}

// Main runs one command line and returns its exit code.
func Main(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	a := &app{stdin: stdin, stdout: bufio.NewWriter(stdout), stderr: stderr}
	a.timeout = defaultTimeout
	a.lockTimeout = defaultLockTimeout
	a.colour, a.errColour = paletteFor(isTerminal(stdout)), paletteFor(isTerminal(stderr))
	root := a.rootCommand()
	root.SetArgs(args)
	root.SetOut(a.stdout)
	root.SetErr(stderr)
	cmd, err := root.ExecuteC()
	for _, f := range a.cleanup {
		f()
	}
	if flushErr := a.stdout.Flush(); flushErr != nil && (err == nil || errors.Is(err, flushErr)) {
		err = a.lostOutput(flushErr)
	}
	if code, said := errors.AsType[exit](err); said || err == nil {
		return int(code)
	}
	if code := fault.CodeOf(err); a.started && code != fault.Usage {
		a.printError(code, err.Error(), cmp.Or(fault.HintOf(err), code.Fix()))
		if code == fault.ConfigInvalid || code == fault.TooLarge {
			return ExitRefused
		}
		return ExitFailed
	}
	a.printError(fault.Usage, err.Error(), cmp.Or(fault.HintOf(err), fmt.Sprintf("see `%s --help`", cmd.CommandPath())))
	return ExitRefused
}

// Command returns the tree of commands, for the tests that record and document it.
func Command() *cobra.Command { return new(app).rootCommand() }

// rootCommand builds the tree of commands.
func (a *app) rootCommand() *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:   "nodeagent",
		Short: "Configure a Kubernetes node from one file",
		Long: `nodeagent configures a Kubernetes node from one file and the machine's own CPU and memory:
the kubelet, containerd, data disks, OS hardening, auditd and Teleport.

Exit codes: 0 success; 1 the operation failed; 2 bad config or usage, nothing touched;
3 verify, --exit-code or inject --check found a difference.`,
		Example: `  nodeagent validate worker.yaml
  nodeagent plan -c worker.yaml --root /tmp/node
  nodeagent inject -c worker.yaml cluster.yaml`,
		SilenceErrors:     true,
		SilenceUsage:      true,
		PersistentPreRunE: a.start,
	}
	addGroup := func(id, title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: id, Title: title})
		for _, cmd := range commands {
			cmd.GroupID = id
		}
		root.AddCommand(commands...)
	}
	addGroup("node", "On a node, or on a directory with --root:",
		planCommand(a), applyCommand(a), rollbackCommand(a), verifyCommand(a), statusCommand(a), bundleCommand(a))
	addGroup("anywhere", "Anywhere:",
		validateCommand(a), diffCommand(a), reserveCommand(a), injectCommand(a), renderCommand(a), importCommand(a), schemaCommand(a), versionCommand(a))
	root.AddCommand(hookCommand(a))
	root.SetHelpCommandGroupID("anywhere")
	root.SetCompletionCommandGroupID("anywhere")
	return root
}

// untilSignal ends at a signal, so that a command can undo its work and say why. A closed terminal or pipe must
// not kill a transaction either.
func (a *app) untilSignal() context.Context {
	if a.signalled == nil {
		signal.Ignore(syscall.SIGPIPE)
		ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
		_ = stop // the signals stay caught until the process ends
		a.signalled = ctx
	}
	return a.signalled
}

// context ends at a signal, or a.timeout after the first call.
func (a *app) context() context.Context {
	if a.timeout <= 0 {
		return a.untilSignal()
	}
	if a.timed == nil {
		ctx, cancel := context.WithTimeout(a.untilSignal(), a.timeout)
		a.cleanup = append(a.cleanup, cancel)
		a.timed = ctx
	}
	return a.timed
}

// await bounds the reading of something that may be a pipe.
func (a *app) await(what string, read func() error) error {
	ctx := a.context()
	err := wait.OrAbandon(ctx, read)
	return cmp.Or(fault.FromContext(ctx, "reading "+what), err)
}

func usage(format string, args ...any) error { return fault.New(fault.Usage, format, args...) }
