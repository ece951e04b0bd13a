package engine_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/nodeagent/nodeagent/internal/engine"
	"github.com/nodeagent/nodeagent/internal/engine/state"
	"github.com/nodeagent/nodeagent/internal/host/hosttest"
	"github.com/nodeagent/nodeagent/internal/host/tree"
	"github.com/nodeagent/nodeagent/internal/host/treetest"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

const (
	containerdConfig = "/etc/containerd/config.toml"
	kubeletConfig    = "/etc/kubernetes/kubelet.conf.d/50-nodeagent.conf"
	tokenFile        = "/etc/join-token"
	secret           = "s3cret"
)

var (
	mainPart = &engine.Part{
		Files: state.Node,
		Services: []engine.Service{
			{Unit: desired.Containerd},
			{Unit: desired.Kubelet, NeedsFile: facts.KubeletKubeconfig, Settle: 5 * time.Second, NeedsUnits: []string{desired.Containerd}},
		},
		Marks: []engine.Mark{{Pattern: "/etc/containerd/certs.d/*/hosts.toml"}},
	}
	sidePart = &engine.Part{Files: state.Files{State: state.Home + "/side.json", WAL: state.Home + "/side-journal.json", Copy: state.Home + "/side-copy.json"}}
)

func TestMain(m *testing.M) { treetest.Main(m) }

// machine is a joined node whose services run.
type machine struct {
	t    *testing.T
	dir  string
	node *hosttest.Node
	opts engine.Options
	// intercept sees the writes and the live calls.
	intercept func(op, name string) error
	// last is the engine of the last run.
	last *engine.Engine
}

func newMachine(t *testing.T) *machine {
	dir := treetest.Image(t)
	treetest.Write(t, dir, facts.KubeletKubeconfig, 0o644, "joined")
	m := &machine{t: t, dir: dir, node: hosttest.New(dir, desired.Containerd, desired.Kubelet, "sshkeys.service")}
	m.opts = engine.Options{Root: tree.New(dir), Live: m.node, Parts: []*engine.Part{mainPart, sidePart}, Only: sidePart}
	return m
}

func (m *machine) run(ctx context.Context, f func(*engine.Engine) error) error {
	m.last = engine.New(m.opts)
	defer m.last.Close()
	intercept := m.intercept
	if intercept == nil {
		intercept = func(string, string) error { return nil }
	}
	m.last.Intercept(intercept)
	m.node.Intercept = intercept
	if err := m.last.Lock(ctx); err != nil {
		return err
	}
	if err := m.last.Recover(ctx); err != nil || f == nil {
		return err
	}
	return f(m.last)
}

func (m *machine) applyIn(ctx context.Context, target engine.Target) (p *engine.Plan, err error) {
	err = m.run(ctx, func(e *engine.Engine) error {
		if p, err = e.Plan(ctx, target); err != nil {
			return err
		}
		return e.Apply(ctx, p, engine.Commit{
			Inputs: state.Inputs{Fingerprint: state.Sum(fmt.Append(nil, target[mainPart], target[sidePart]))},
			Hold:   new(state.Hold),
		})
	})
	return p, err
}

func (m *machine) apply(target engine.Target) error {
	_, err := m.applyIn(m.t.Context(), target)
	return err
}

func (m *machine) mustApply(target engine.Target) *engine.Plan {
	m.t.Helper()
	p, err := m.applyIn(m.t.Context(), target)
	if err != nil {
		m.t.Fatal(err)
	}
	return p
}

func (m *machine) rollback() (p *engine.Plan, err error) {
	ctx := m.t.Context()
	err = m.run(ctx, func(e *engine.Engine) error {
		if p, err = e.PlanUndo(ctx, *e.Record().Rollback); err != nil {
			return err
		}
		return e.Rollback(ctx, p, state.Hold{}, "by hand")
	})
	return p, err
}

// snapshot is the whole node: its files, its live state and which generation the state claims.
type snapshot struct {
	Files      treetest.Tree
	Live       string
	Generation string
}

func (m *machine) snapshot() snapshot {
	m.t.Helper()
	s := snapshot{Files: treetest.Read(m.t, m.dir), Live: m.node.String()}
	for _, name := range []string{state.Node.State, sidePart.Files.State} {
		record, _, err := state.Read(m.opts.Root, name)
		if err != nil {
			m.t.Fatal(err)
		}
		for _, f := range record.Ledger().Files {
			s.Generation += f.Path + " " + f.Sum + "\n"
		}
	}
	return s
}

func (m *machine) expect(want snapshot) {
	m.t.Helper()
	if diff := cmp.Diff(want, m.snapshot()); diff != "" {
		m.t.Fatalf("the node differs (-want +got):\n%s", diff)
	}
}

func wantCode(t *testing.T, err error, code fault.Code) {
	t.Helper()
	if err == nil || fault.CodeOf(err) != code {
		t.Fatalf("got %v (%s), want %s", err, fault.CodeOf(err), code)
	}
}

func restart(unit string) []desired.Effect {
	return []desired.Effect{{Action: desired.Restart, Unit: unit}}
}

// nothing is the target that gives everything back.
func nothing() engine.Target {
	return engine.Target{mainPart: new(desired.State), sidePart: new(desired.State)}
}

// full uses every kind of change. Its text goes into the files, so two texts make two generations.
func full(text string) engine.Target {
	hidden := []byte("<redacted>")
	return engine.Target{
		mainPart: &desired.State{
			Dirs: []desired.Dir{{Path: "/var/lib/kubelet", Mode: 0o750}},
			Files: []desired.File{
				{Path: containerdConfig, Mode: 0o600, Content: []byte(secret + text), Display: hidden, Effects: restart(desired.Containerd)},
				{Path: kubeletConfig, Mode: 0o600, Content: []byte(text), Effects: restart(desired.Kubelet)},
				{Path: "/etc/containerd/certs.d/" + text + "/hosts.toml", Mode: 0o644, Content: []byte(text)},
				{Path: "/etc/audit/rules.d/99-default.rules", Mode: 0o640, RepeatAfterMount: true, Effects: []desired.Effect{{Action: desired.LoadAuditRules}}},
			},
			Units: []desired.Unit{
				{Name: desired.Nodeagent, WantedBy: "multi-user.target"},
				{Name: "sshkeys.service", Masked: true},
				{Name: "update-engine.service", Masked: true},
				{Name: "auditd.service", Running: true, WantedBy: "multi-user.target"},
			},
			Sysctls:     []desired.Sysctl{{Key: "kernel.panic", Value: fmt.Sprint(len(text))}},
			LeaveGroups: []desired.Membership{{User: "core", Group: "wheel"}},
			Hosts:       []string{"127.0.0.1 " + text},
		},
		sidePart: &desired.State{Files: []desired.File{
			{Path: tokenFile, Mode: 0o600, Content: []byte(secret + text), Display: hidden, Seed: true},
		}},
	}
}
