// Package survey takes the first look at a node for verify, status and bundle: which config is in force, and
// which secrets their output must not show. It never fails, because they are needed most on a broken node.
package survey

import (
	"bytes"
	"context"
	"io"
	"slices"
	"time"

	"github.com/nodeagent/nodeagent/internal/agent"
	"github.com/nodeagent/nodeagent/internal/agent/report"
	"github.com/nodeagent/nodeagent/internal/compile/pipeline"
	"github.com/nodeagent/nodeagent/internal/config"
	"github.com/nodeagent/nodeagent/internal/config/yamldoc"
	"github.com/nodeagent/nodeagent/internal/host/tree"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/fault"
	"github.com/nodeagent/nodeagent/internal/model/redact"
)

// Node is one look at a node.
type Node struct {
	Root tree.Root
	// Observer is nil under --root.
	Observer facts.Observer
	Now      time.Time

	// Inspection is that of the config in force. Its Redactor also knows the secrets of other programs.
	agent.Inspection
	// Stored says why that is the config last applied, where it is not the one on disk.
	Stored string
	// OnDisk is the config that apply would read, and Sources are its files.
	OnDisk  agent.Inspection
	Sources []config.Source
	// ConfigError says why apply would refuse it.
	ConfigError *report.Error
	// LiveError says why Plan covers only files although the node is running.
	LiveError *report.Error
	// LastRun is nil when nodeagent has left no report.
	LastRun *report.Run
}

// Take plans against the node's files and its live state.
func Take(ctx context.Context, a *agent.Agent) *Node { return take(ctx, *a, true) }

// TakeFiles plans against files alone, and so waits neither for systemd nor for Azure.
func TakeFiles(ctx context.Context, a *agent.Agent) *Node { return take(ctx, *a, false) }

func take(ctx context.Context, a agent.Agent, planLive bool) *Node {
	n := &Node{Root: a.Root, Now: time.Now(), LastRun: report.Last(a.Root)}
	if a.Live != nil {
		n.Observer = a.Live
	}
	if !planLive {
		a.Live = nil
	}
	var stdin []byte
	if a.Stdin != nil && slices.Contains(a.ConfigPaths, "-") {
		stdin, _ = io.ReadAll(io.LimitReader(a.Stdin, yamldoc.MaxFileSize+1)) // what is cut short will not parse
	}
	n.Sources, _ = config.Sources(a.Root, a.ConfigPaths, bytes.NewReader(stdin))

	inspect := func(look func() agent.Inspection) agent.Inspection {
		a.Stdin = bytes.NewReader(stdin)
		in := look()
		if e := in.Plan.Error; e != nil && a.Live != nil && (e.Code == fault.Systemd || e.Code == fault.Sysctl) {
			n.LiveError, a.Live, a.Stdin = e, nil, bytes.NewReader(stdin)
			in = look()
		}
		return in
	}
	n.OnDisk = inspect(func() agent.Inspection { return a.Inspect(ctx, nil) })
	n.Inspection = n.OnDisk
	if e := n.Plan.Error; e != nil && e.Code == fault.ConfigInvalid {
		n.ConfigError = e
	}
	if n.Record.Current != nil && len(a.ConfigPaths) == 0 {
		switch {
		case n.ConfigError != nil && !a.Root.Live() && len(n.Sources) == 0:
			// A directory is usually filled by apply --config, and never boots.
			n.Stored, n.ConfigError = "the directory holds no config", nil
		case n.ConfigError != nil:
			n.Stored = "the config on disk is invalid"
		case n.Record.Hold != nil:
			n.Stored = "a rollback is being held"
		}
	}
	if n.Stored != "" {
		n.Inspection = inspect(func() agent.Inspection { return a.InspectApplied(ctx) })
	}
	n.Redactor = redact.New(n.secrets()...)
	return n
}

// Compiled reports whether the config in force is valid, so that Resolved says what the node should be.
func (n *Node) Compiled() bool {
	return n.Resolved.Config.Parsed && len(n.Resolved.Problems.Errors()) == 0 && !n.Resolved.Facts.Offline
}

// WithAllDisks returns the desired state with the disks that a plan leaves for the next boot.
func (n *Node) WithAllDisks() desired.State {
	f := n.Resolved.Facts
	if !f.MountsFrozen {
		return n.Resolved.Node
	}
	f.MountsFrozen = false
	return pipeline.Compile(n.Resolved.Config, f, pipeline.Options{Lenient: n.Stored != ""}).Node
}

// Unmounted returns the config's disks that the running node has not mounted.
func (n *Node) Unmounted() []desired.Disk {
	if n.Observer == nil || !n.Compiled() {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(n.WithAllDisks().Disks), func(d desired.Disk) bool {
		mounted, err := n.Observer.Mounted(d.MountPoint)
		return mounted || err != nil
	})
}
