package agent

import (
	"context"
	"slices"

	"github.com/nodeagent/nodeagent/internal/agent/report"
	"github.com/nodeagent/nodeagent/internal/config"
	"github.com/nodeagent/nodeagent/internal/engine"
	"github.com/nodeagent/nodeagent/internal/engine/state"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

// ApplyOptions are apply's own flags.
type ApplyOptions struct {
	// Probe asks each mirror that has credentials whether it accepts them.
	Probe bool
	// Overrides are new values for secret files, which are kept in the state instead of in those files.
	Overrides []state.Source
}

// Apply makes the machine match the config.
func (a *Agent) Apply(ctx context.Context, opts ApplyOptions) *report.Run {
	r := a.begin("apply", engine.Manual)
	return r.publish(r.apply(ctx, opts))
}

func (r *run) apply(ctx context.Context, opts ApplyOptions) error {
	a := r.agent
	e := r.engine
	// The lock comes first, so that a run which had to wait sees the config and the state as they are
	// now. But the very first lock creates the state directory, which a bad config must not.
	first := !e.Initialised()
	if !first {
		if err := r.open(ctx); err != nil {
			return err
		}
		r.phase("lock")
	}
	in := a.readGiven(ctx)
	r.phase("config")
	res, err := r.resolve(ctx, in, opts)
	if err == nil && first {
		err = r.open(ctx)
		if r.phase("lock"); err == nil && e.Record().Current != nil {
			// Another run was first after all. It may have mounted disks, or set a secret that must be kept.
			r.machine = nil
			in = reload(in.stored)
			res, err = r.resolve(ctx, in, opts)
		}
	}
	if err != nil {
		return err
	}
	if a.Live != nil && len(a.ConfigPaths) > 0 && !slices.Equal(a.ConfigPaths, []string{config.DefaultFile}) {
		r.note("the next boot applies what is in /etc/nodeagent, not the files given with --config")
	}
	return r.converge(ctx, in, res)
}

// resolve compiles a config, and makes the checks that apply's flags ask for.
func (r *run) resolve(ctx context.Context, in *input, opts ApplyOptions) (*Resolved, error) {
	if err := checkOverrides(in, opts.Overrides); err != nil {
		return nil, err
	}
	record := r.engine.Record()
	r.agent.readSecrets(in, record.Inputs().Overrides, opts.Overrides)
	res, err := r.compile(ctx, in)
	switch {
	case err != nil:
	case len(opts.Overrides) > 0 && record.Hold != nil && in.stored.Hash != hashOf(record.Inputs()) && r.agent.holds(record.Hold):
		// Whoever rotates a password across a fleet does not mean to bring a bad config back.
		err = fault.New(fault.Held, "--set-secret would also apply the config that was rolled back (%s)", record.Hold.Reason)
	case opts.Probe:
		err = r.probe(ctx, res)
	}
	return res, err
}

// converge mounts the disks, plans and applies.
func (r *run) converge(ctx context.Context, in *input, res *Resolved) error {
	mounted, err := r.engine.MountDisks(ctx, res.Node.Disks)
	if err == nil {
		err = r.mountLocalDisks(ctx, res.Node.Local)
	}
	if len(res.Node.Disks)+len(res.Node.Local.Dirs) > 0 && r.agent.Live != nil {
		r.phase("disks")
	}
	if mounted || err != nil {
		r.machine = nil
	}
	if mounted && err == nil {
		res, err = r.compile(ctx, in) // the disks may hold files that the features look at
	}
	if err != nil {
		return err
	}
	target := res.target()
	if r.engine.Mode() == engine.Fallback {
		delete(target, teleportPart) // teleport-init may have put a newer config in force
	}
	p, err := r.engine.Plan(ctx, target)
	if err != nil {
		return err
	}
	r.recordPlan(p)
	commit := engine.Commit{Inputs: in.stored}
	if !p.Empty() && r.engine.Record().Current != nil {
		commit.Hold = new(r.agent.hold())
	}
	r.phase("plan")
	defer r.phase("apply")
	err = r.engine.Apply(ctx, p, commit)
	r.Effects = append(r.Effects[:0], p.Effects...) // the kubelet is left alone if the kernel grants no more pages
	return err
}
