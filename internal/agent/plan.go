package agent

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/nodeagent/nodeagent/internal/agent/report"
	"github.com/nodeagent/nodeagent/internal/engine"
	"github.com/nodeagent/nodeagent/internal/engine/state"
	"github.com/nodeagent/nodeagent/internal/format/kubeletflags"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/fault"
	"github.com/nodeagent/nodeagent/internal/model/redact"
)

// Inspection is everything that a look at the machine finds, for the commands that only read.
type Inspection struct {
	// Plan is what apply would do, or why it would fail.
	Plan *report.Run
	// Resolved is never nil, but holds little when the config is broken.
	Resolved *Resolved
	Record   state.Record
	State    report.State
	// StoredSecrets are those of the current and the previous generation.
	StoredSecrets []string
	// Redactor knows the secrets of the config and of the stored generations.
	Redactor redact.Redactor
}

// Inspect plans an apply of the config. It takes no lock and writes nothing.
func (a *Agent) Inspect(ctx context.Context, overrides []state.Source) Inspection {
	return a.inspect(ctx, func(r *run) (*input, error) {
		in := a.readConfig(a.ConfigPaths)
		a.readSecrets(in, r.engine.Record().Inputs().Overrides, overrides)
		return in, checkOverrides(in, overrides)
	})
}

// InspectApplied is Inspect for the config of the current generation, whatever is in /etc/nodeagent now.
func (a *Agent) InspectApplied(ctx context.Context) Inspection {
	return a.inspect(ctx, func(r *run) (*input, error) {
		return loadStored(r.engine.Record().Inputs()), nil
	})
}

func (a *Agent) inspect(ctx context.Context, load func(*run) (*input, error)) Inspection {
	r := a.begin("plan", engine.Manual)
	r.DryRun = true
	stateErr := r.engine.Inspect()
	in, usageErr := load(r)
	res, err := r.compile(ctx, in)
	for _, first := range []error{stateErr, usageErr} {
		if first != nil {
			err = first
		}
	}
	redactor := r.redactor()
	if err == nil {
		err = r.diff(ctx, res, redactor)
	}
	if hold := r.engine.Record().Hold; hold != nil && err == nil {
		r.warn(fault.Held, "a rollback is being held ("+hold.Reason+"); apply ends the hold")
	}
	record := r.engine.Record()
	return Inspection{Plan: r.end(err), Resolved: res, Record: record, State: a.summary(record), StoredSecrets: StoredSecrets(record), Redactor: redactor}
}

func (a *Agent) summary(record state.Record) report.State {
	s := report.State{Applied: record.Current != nil, ConfigHash: record.Inputs().Hash, Pending: record.Pending}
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

func (r *run) diff(ctx context.Context, res *Resolved, redactor redact.Redactor) error {
	p, err := r.engine.Plan(ctx, res.target())
	if err != nil {
		return err
	}
	r.recordPlan(p)
	r.noteRegistration(res)
	for i, c := range r.Changes {
		before, after := c.Texts(redactor)
		from, to := c.Name, c.Name
		if c.From == "" {
			from = "/dev/null"
		}
		if c.To == "" {
			to = "/dev/null"
		}
		r.Changes[i].Diff = udiff.Unified(from, to, before, after)
		if before == after && after != "" {
			r.Changes[i].Detail = "only a secret differs"
		}
	}
	return nil
}

// noteRegistration says so when a joined node's labels or taints change, since that has no effect.
func (r *run) noteRegistration(res *Resolved) {
	old, err := r.agent.Root.ReadFile(kubeletflags.EnvFile)
	if err != nil || !res.Facts.Joined {
		return
	}
	for _, f := range res.Node.Files {
		if f.Path == kubeletflags.EnvFile && registration(f.Content) != registration(old) {
			r.note(fmt.Sprintf("labels and taints apply only when a node registers, so this Node keeps its own and %s is not restarted for them", desired.Kubelet))
		}
	}
}

func registration(envFile []byte) [2]string {
	flags := kubeletflags.FromEnv(envFile, kubeletflags.ExtraArgs)
	labels, _ := kubeletflags.Lookup(flags, kubeletflags.LabelsFlag)
	taints, _ := kubeletflags.Lookup(flags, kubeletflags.TaintsFlag)
	return [2]string{labels, taints}
}
