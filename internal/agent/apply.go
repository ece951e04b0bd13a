package agent

import (
	"context"
	"slices"

	"github.com/nodeagent/nodeagent/internal/config"
	"github.com/nodeagent/nodeagent/internal/engine"
	"github.com/nodeagent/nodeagent/internal/pipeline"
	"github.com/nodeagent/nodeagent/internal/report"
	"github.com/nodeagent/nodeagent/internal/state"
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
	r := a.begin("apply", a.engineOptions())
	return r.publish(r.apply(ctx, opts))
}

func (r *run) apply(ctx context.Context, opts ApplyOptions) error {
	a, e := r.agent, r.engine
	in := a.readConfig(a.ConfigPaths)
	if err := checkOverrides(in, opts.Overrides); err != nil {
		return err
	}
	r.phase("config")
	var res *Resolved
	resolve := func() (err error) {
		if res != nil {
			in = reload(in.stored)
		}
		a.readSecrets(in, e.Record().Inputs().Overrides, opts.Overrides)
		if res, err = r.compile(ctx, in, pipeline.Options{}); err != nil || !opts.Probe {
			return err
		}
		return r.probe(ctx, res)
	}
	// The first lock creates the state directory, which a bad config must not. Otherwise the lock comes
	// first, since the state says which secrets are overridden.
	if !e.Initialised() || !in.Parsed {
		if err := resolve(); err != nil {
			return err
		}
	}
	if err := e.Lock(ctx); err != nil {
		return err
	}
	r.phase("lock")
	if res == nil || e.Record().Current != nil {
		if err := resolve(); err != nil {
			return err
		}
	}
	undone, err := e.Recover(ctx)
	if err == nil && undone {
		err = resolve()
	}
	if err != nil {
		return err
	}
	if a.Live != nil && len(a.ConfigPaths) > 0 && !slices.Equal(a.ConfigPaths, []string{config.DefaultFile}) {
		r.note("the next boot applies what is in /etc/nodeagent, not the files given with --config")
	}
	return r.converge(ctx, in, res, converging{Commit: engine.Commit{Hold: a.hold}})
}

type converging struct {
	engine.Commit
	pipeline.Options
}

// converge mounts the disks, plans and applies. A stored config leaves Teleport alone, which may be ahead of it.
func (r *run) converge(ctx context.Context, in *input, res *Resolved, c converging) error {
	mounted, err := r.engine.MountDisks(ctx, res.Node.Disks)
	if len(res.Node.Disks) > 0 && r.agent.Live != nil {
		r.phase("disks")
	}
	if err == nil && mounted {
		res, err = r.compile(ctx, in, c.Options) // the disks may hold files that the features look at
	}
	if err != nil {
		return err
	}
	target := res.target()
	if c.LastGood {
		target.Teleport = nil
	}
	p, err := r.engine.Plan(ctx, target)
	if err != nil {
		return err
	}
	r.enter(p)
	r.noteRegistration(res)
	r.phase("plan")
	c.Inputs = in.stored
	defer r.phase("apply")
	return r.engine.Apply(ctx, p, c.Commit)
}
