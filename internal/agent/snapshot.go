package agent

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/nodeagent/nodeagent/internal/agent/report"
	"github.com/nodeagent/nodeagent/internal/config"
	"github.com/nodeagent/nodeagent/internal/config/yamldoc"
	"github.com/nodeagent/nodeagent/internal/engine"
	"github.com/nodeagent/nodeagent/internal/engine/state"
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
	State    report.State
	// Redactor knows the secrets of every config, and those of other programs.
	Redactor redact.Redactor

	// Inspection is that of the config in force.
	Inspection
	// Stored says why that is the config last applied, where it is not the one on disk.
	Stored string
	// OnDisk is the config that apply would read, and Sources are its files, as UTF-8.
	OnDisk  Inspection
	Sources []config.Source
	// ConfigError says why apply would refuse it.
	ConfigError *report.Error
	// LiveError says why Plan covers only files although the node is running.
	LiveError *report.Error
	// LastRun is nil when nodeagent has left no report.
	LastRun *report.Run

	// Units are by name. UnitsError says why they lack their status although the node is running.
	Units      map[string]*Unit
	UnitsError *report.Error
	Kubelet    Kubelet

	// Unmounted are the config's disks that the running node has not mounted.
	Unmounted []desired.Disk
	// NotLocal are the directories that belong on its local disks, and are not there.
	NotLocal     []string
	Kubeadm      kubeadm.Config
	Certificates []kubeadm.Certificate
}

// Scope says what a snapshot's plan compares the config with.
type Scope int

const (
	// FilesAndLiveState is what apply compares it with.
	FilesAndLiveState Scope = iota
	// FilesOnly leaves the live state out of the plan, and does not wait for Azure.
	FilesOnly
)

// Snapshot looks at the node. It takes no lock, writes nothing, and compiles each config once.
func (a *Agent) Snapshot(ctx context.Context, scope Scope) *Snapshot {
	n := &Snapshot{
		Root: a.Root, Observer: a.Live, Now: time.Now(), LastRun: report.Last(a.Root),
		Kubeadm: kubeadm.ReadConfig(a.Root), Certificates: kubeadm.Certificates(a.Root),
	}
	if scope == FilesOnly {
		a = a.withoutLiveState()
	}
	r, stateErr := a.beginPlan()
	record := r.engine.Record()
	n.State = a.summary(record)

	inspect := func(in *input) Inspection {
		res, err := r.compile(ctx, in)
		err = cmp.Or(stateErr, err)
		result := r.inspect(ctx, res, err)
		if e := result.Plan.Error; e != nil && r.Live && (e.Code == fault.Systemd || e.Code == fault.Sysctl) {
			// The files can still be compared.
			n.LiveError = e
			r.Live = false
			r.engine = a.withoutLiveState().newEngine(engine.Manual)
			result = r.inspect(ctx, res, cmp.Or(r.engine.Inspect(), err))
		}
		return result
	}
	onDisk := r.configOnDisk(ctx, nil)
	for _, source := range onDisk.stored.Sources {
		n.Sources = append(n.Sources, config.Source{Name: source.Name, Data: yamldoc.UTF8(source.Data)})
	}
	n.OnDisk = inspect(onDisk)
	n.Inspection = n.OnDisk
	if e := n.Plan.Error; e != nil && e.Code == fault.ConfigInvalid {
		n.ConfigError = e
	}
	if n.State.Applied && len(a.ConfigPaths) == 0 {
		switch {
		case n.ConfigError != nil && !a.Root.Live() && len(n.Sources) == 0:
			// A directory is usually filled by apply --config, and never boots.
			n.Stored = "the directory holds no config"
			n.ConfigError = nil
		case n.ConfigError != nil && r.runsOn(onDisk):
			n.Stored = "apply would now refuse it"
			r.warnRefused(n.ConfigError.Message)
			n.ConfigError = nil
		case n.ConfigError != nil:
			n.Stored = "the config on disk is invalid"
		case n.State.Hold != nil:
			n.Stored = "a rollback is being held"
		}
	}
	if n.Stored != "" {
		n.Inspection = inspect(loadStored(record.Inputs()))
	}
	n.Unmounted = n.unmounted()
	n.NotLocal = n.notLocal()
	n.Redactor = redact.New(append(storedSecrets(record), n.secrets()...)...).Beside(n.Resolved.Config.RedactedYAML(n.Resolved.Problems))
	n.readUnits(ctx)
	return n
}

func (a *Agent) withoutLiveState() *Agent {
	files := *a
	files.Live = nil
	return &files
}

func (a *Agent) summary(record state.Record) report.State {
	s := report.State{Applied: record.Current != nil, ConfigHash: hashOf(record.Inputs()), Pending: record.Pending}
	if s.Applied {
		s.Generation = record.Current.Number
	}
	if in := record.Inputs(); len(in.SecretFiles) > 0 {
		s.SecretsRevision = cmp.Or(in.SecretsRevision, "bootstrap")
		if len(in.Overrides) > 0 {
			s.SecretsRevision += "+set-secret"
		}
	}
	if hold := record.Hold; hold != nil {
		s.Hold = &report.Hold{Time: hold.Time, Reason: hold.Reason}
	}
	teleport, _ := state.Load(a.Root, state.Teleport) // the plan reports what is wrong with it
	for _, owned := range slices.Concat(record.Ledger().Files, teleport.Record.Ledger().Files) {
		if sum, ok := strings.CutPrefix(owned.Sum, string(state.File)+":"); ok {
			s.Files = append(s.Files, report.OwnedFile{Path: owned.Path, SHA256: sum, Display: owned.Display})
		}
	}
	return s
}

// Compiled reports whether the config in force is valid, so that Resolved says what the node should be.
func (n *Snapshot) Compiled() bool {
	return n.Compared() && !n.Resolved.Partial()
}

// Compared reports whether Plan has compared the node with the config in force, or with the part of it that
// can still be rendered.
func (n *Snapshot) Compared() bool {
	return len(n.Resolved.Problems.Errors()) == 0 && !n.Resolved.Facts.Offline
}

func (n *Snapshot) unmounted() []desired.Disk {
	if n.Observer == nil || !n.Compared() {
		return nil
	}
	return slices.DeleteFunc(slices.Concat(n.Resolved.Node.Disks, n.Resolved.Node.DeferredDisks), func(d desired.Disk) bool {
		mounted, err := n.Observer.Mounted(d.MountPoint)
		return mounted || err != nil
	})
}

func (n *Snapshot) notLocal() []string {
	if n.Observer == nil || !n.Compared() {
		return nil
	}
	found, _ := n.Observer.LocalDisks() // the plan reports the error
	return found.Unmounted(n.Resolved.Node.Local.Dirs)
}
