// Package cli is nodeagent's command line. Each command has a file; results go to stdout, and
// diagnostics to stderr.
package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/nodeagent/nodeagent/internal/cli/style"
	"github.com/nodeagent/nodeagent/internal/model/fault"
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
	colour, errColour style.Palette
	flags
	// started is set once the command line has been accepted.
	started bool
	cleanup []func()
}

// Main runs one command line and returns its exit code.
func Main(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	a := &app{stdin: stdin, stdout: bufio.NewWriter(stdout), stderr: stderr, colour: style.For(stdout), errColour: style.For(stderr)}
	root := a.rootCommand()
	root.SetArgs(args)
	root.SetOut(a.stdout)
	root.SetErr(stderr)
	cmd, err := root.ExecuteC()
	for _, f := range a.cleanup {
		f()
	}
	if flushErr := a.stdout.Flush(); err == nil {
		err = fault.FromOS(flushErr)
	}
	if code, said := errors.AsType[exit](err); said || err == nil {
		return int(code)
	}
	if code := fault.CodeOf(err); a.started && code != fault.Usage {
		a.printError(code, err.Error(), code.Fix())
		if code == fault.ConfigInvalid || code == fault.TooLarge {
			return ExitRefused
		}
		return ExitFailed
	}
	a.printError(fault.Usage, err.Error(), fmt.Sprintf("see `%s --help`", cmd.CommandPath()))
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
3 verify, plan --exit-code or inject --check found a difference.`,
		Example: `  nodeagent validate worker.yaml
  nodeagent plan -c worker.yaml --root /tmp/node
  nodeagent inject -c worker.yaml cluster.yaml`,
		SilenceErrors:    true,
		SilenceUsage:     true,
		PersistentPreRun: func(*cobra.Command, []string) { a.started = true },
	}
	for _, group := range []struct {
		id, title string
		commands  []func(*app) *cobra.Command
	}{
		{"node", "On a node, or on a directory with --root:", []func(*app) *cobra.Command{
			planCommand, applyCommand, rollbackCommand, verifyCommand, statusCommand, bundleCommand,
		}},
		{"anywhere", "Anywhere:", []func(*app) *cobra.Command{
			validateCommand, reserveCommand, injectCommand, renderCommand, importCommand, schemaCommand, versionCommand,
		}},
	} {
		root.AddGroup(&cobra.Group{ID: group.id, Title: group.title})
		for _, build := range group.commands {
			cmd := build(a)
			cmd.GroupID = group.id
			root.AddCommand(cmd)
		}
	}
	root.AddCommand(hookCommand(a))
	root.SetHelpCommandGroupID("anywhere")
	root.SetCompletionCommandGroupID("anywhere")
	return root
}

// context ends at a signal or after --timeout, so that a command can undo its work and say why. A closed
// terminal or pipe must not kill a transaction either.
func (a *app) context() context.Context {
	signal.Ignore(syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	_ = stop // the signals stay caught until the process ends
	if a.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, a.timeout)
		a.cleanup = append(a.cleanup, cancel)
	}
	return ctx
}

func usage(format string, args ...any) error { return fault.New(fault.Usage, format, args...) }
