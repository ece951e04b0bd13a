package cli

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/nodeagent/nodeagent/internal/format/quantity"
	"github.com/nodeagent/nodeagent/internal/format/vmsize"
	"github.com/nodeagent/nodeagent/internal/host/gather"
	"github.com/nodeagent/nodeagent/internal/model/facts"
)

const (
	defaultTimeout     = 120 * time.Second
	defaultLockTimeout = 60 * time.Second
	maxCPUs            = 8192 // the most that Linux can be built for
)

// flags holds the flags that several commands have.
type flags struct {
	configPaths []string
	rootDir     string
	stated      gather.Stated
	sizes       []vmsize.Size
	output      string
	// These two also bound the commands that have no flag for them.
	timeout, lockTimeout time.Duration
}

// value is a flag that a function parses.
type value struct {
	kind, text string
	parse      func(string) error
}

func (v *value) String() string { return v.text }
func (v *value) Type() string   { return v.kind }

func (v *value) Set(s string) error {
	v.text = s
	return v.parse(s)
}

// choiceFlag adds a flag that takes one of some words, and completes them. *target is its default.
func choiceFlag(cmd *cobra.Command, target *string, name, shorthand, help string, choices ...string) {
	list := strings.Join(choices, ", ")
	cmd.Flags().VarP(&value{kind: "name", text: *target, parse: func(s string) error {
		if *target = s; !slices.Contains(choices, s) {
			return errors.New("use one of: " + list)
		}
		return nil
	}}, name, shorthand, help+": "+list)
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
}

func (a *app) configFlag(cmd *cobra.Command) {
	cmd.Flags().StringArrayVarP(&a.configPaths, "config", "c", nil,
		"config file, directory or - for stdin, at `PATH`; repeatable, later wins (default /etc/nodeagent/config.yaml and config.d/*.yaml)")
}

func (a *app) rootFlag(cmd *cobra.Command) {
	cmd.Flags().Var(&value{kind: "DIR", parse: func(s string) error {
		// An unset shell variable must not turn a trial into a change of this machine.
		if a.rootDir = s; s == "" {
			return errors.New("it is empty")
		}
		return nil
	}}, "root", "work on this directory tree instead of the machine")
	_ = cmd.MarkFlagDirname("root") // the flag exists
}

// outputFlag adds --output with text, json and any further formats.
func (a *app) outputFlag(cmd *cobra.Command, more ...string) {
	a.output = "text"
	choiceFlag(cmd, &a.output, "output", "o", "output format", append([]string{"text", "json"}, more...)...)
}

func (a *app) sizeFlags(cmd *cobra.Command) {
	cmd.Flags().Var(&value{kind: "N", parse: func(s string) (err error) {
		if a.stated.CPUs, err = strconv.Atoi(s); err != nil || a.stated.CPUs < 1 || a.stated.CPUs > maxCPUs {
			return fmt.Errorf("give a whole number from 1 to %d", maxCPUs)
		}
		return nil
	}}, "cpus", "logical CPUs, instead of detecting them")
	cmd.Flags().Var(&value{kind: "quantity", parse: func(s string) (err error) {
		a.stated.MemoryBytes, err = quantity.Bytes(s)
		if err == nil && a.stated.MemoryBytes == 0 {
			return errors.New("it must be more than zero")
		}
		return err
	}}, "memory", "MemTotal, such as 16Gi or 16372856Ki, instead of detecting it")
}

// factFlags adds every flag that states a fact.
func (a *app) factFlags(cmd *cobra.Command) {
	a.sizeFlags(cmd)
	for _, p := range []struct {
		name   string
		target **facts.Version
	}{{"kubelet", &a.stated.Kubelet}, {"containerd", &a.stated.Containerd}} {
		cmd.Flags().Var(&value{kind: "version", parse: func(s string) error {
			v, err := facts.ParseVersion(s)
			*p.target = &v
			return err
		}}, p.name+"-version", "the version of "+p.name+", instead of detecting it")
	}
}

// nodeFlags adds the flags of a command that compiles a config against a machine.
func (a *app) nodeFlags(cmd *cobra.Command) {
	a.configFlag(cmd)
	a.rootFlag(cmd)
	a.factFlags(cmd)
	a.vmSizeFlag(cmd, false)
}

func (a *app) deadlineFlags(cmd *cobra.Command) {
	cmd.Flags().DurationVar(&a.timeout, "timeout", defaultTimeout, "give up, and undo, after this long")
	cmd.Flags().DurationVar(&a.lockTimeout, "lock-timeout", defaultLockTimeout, "wait this long for another run")
}
