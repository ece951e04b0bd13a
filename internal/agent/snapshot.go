package agent

import (
	"bytes"
	"context"
	"io"
	"slices"
	"time"

	"github.com/nodeagent/nodeagent/internal/agent/report"
	"github.com/nodeagent/nodeagent/internal/config"
	"github.com/nodeagent/nodeagent/internal/config/yamldoc"
	"github.com/nodeagent/nodeagent/internal/format/kubeadm"
	"github.com/nodeagent/nodeagent/internal/host/tree"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/fault"
	"github.com/nodeagent/nodeagent/internal/model/redact"
)

// Snapshot is one look at a node, for the commands that only read. Taking it never fails, because they are
// needed most on a broken node.
type Snapshot struct {
	Root tree.Root
	// Observer is nil under --root.
	Observer facts.Observer
	Now      time.Time

	// Inspection is that of the config in force. Its Redactor also knows the secrets of other programs.
	Inspection
	// Stored says why that is the config last applied, where it is not the one on disk.
	Stored string
	// OnDisk is the config that apply would read, and Sources are its files.
	OnDisk  Inspection
	Sources []config.Source
	// ConfigError says why apply would refuse it.
	ConfigError *report.Error
	// LiveError says why Plan covers only files although the node is running.
	LiveError *report.Error
	// LastRun is nil when nodeagent has left no report.
	LastRun *report.Run

	// Unmounted are the config's disks that the running node has not mounted.
	Unmounted    []desired.Disk
	Kubeadm      kubeadm.Config
	Certificates []kubeadm.Certificate
}

// Scope says what a snapshot's plan compares the config with.
type Scope int

const (
	// FilesAndLiveState is what apply compares it with.
	FilesAndLiveState Scope = iota
	// FilesOnly waits neither for systemd nor for Azure.
	FilesOnly
)

// Snapshot looks at the node. It takes no lock and writes nothing.
func (agent *Agent) Snapshot(ctx context.Context, scope Scope) *Snapshot {
	a := *agent
	n := &Snapshot{Root: a.Root, Now: time.Now(), LastRun: report.Last(a.Root), Kubeadm: kubeadm.ReadConfig(a.Root), Certificates: kubeadm.Certificates(a.Root)}
	if a.Live != nil {
		n.Observer = a.Live
	}
	if scope == FilesOnly {
		a.Live = nil
	}
	var stdin []byte
	if a.Stdin != nil && slices.Contains(a.ConfigPaths, "-") {
		stdin, _ = io.ReadAll(io.LimitReader(a.Stdin, yamldoc.MaxFileSize+1)) // what is cut short will not parse
	}
	n.Sources, _ = config.Sources(a.Root, a.ConfigPaths, bytes.NewReader(stdin))

	inspect := func(look func() Inspection) Inspection {
		a.Stdin = bytes.NewReader(stdin)
		in := look()
		if e := in.Plan.Error; e != nil && a.Live != nil && (e.Code == fault.Systemd || e.Code == fault.Sysctl) {
			n.LiveError, a.Live, a.Stdin = e, nil, bytes.NewReader(stdin)
			in = look()
		}
		return in
	}
	n.OnDisk = inspect(func() Inspection { return a.Inspect(ctx, nil) })
	n.Inspection = n.OnDisk
	if e := n.Plan.Error; e != nil && e.Code == fault.ConfigInvalid {
		n.ConfigError = e
	}
	if n.State.Applied && len(a.ConfigPaths) == 0 {
		switch {
		case n.ConfigError != nil && !a.Root.Live() && len(n.Sources) == 0:
			// A directory is usually filled by apply --config, and never boots.
			n.Stored, n.ConfigError = "the directory holds no config", nil
		case n.ConfigError != nil:
			n.Stored = "the config on disk is invalid"
		case n.State.Hold != nil:
			n.Stored = "a rollback is being held"
		}
	}
	if n.Stored != "" {
		n.Inspection = inspect(func() Inspection { return a.InspectApplied(ctx) })
	}
	n.Unmounted = n.unmounted()
	n.Redactor = redact.New(n.secrets()...)
	return n
}

// Compiled reports whether the config in force is valid, so that Resolved says what the node should be.
func (n *Snapshot) Compiled() bool {
	return n.Resolved.Config.Parsed && len(n.Resolved.Problems.Errors()) == 0 && !n.Resolved.Facts.Offline
}

func (n *Snapshot) unmounted() []desired.Disk {
	if n.Observer == nil || !n.Compiled() {
		return nil
	}
	return slices.DeleteFunc(slices.Concat(n.Resolved.Node.Disks, n.Resolved.Node.DeferredDisks), func(d desired.Disk) bool {
		mounted, err := n.Observer.Mounted(d.MountPoint)
		return mounted || err != nil
	})
}
