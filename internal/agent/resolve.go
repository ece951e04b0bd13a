package agent

import (
	"cmp"
	"context"

	"github.com/nodeagent/nodeagent/internal/compile/pipeline"
	"github.com/nodeagent/nodeagent/internal/config"
	"github.com/nodeagent/nodeagent/internal/format/override"
	"github.com/nodeagent/nodeagent/internal/model/facts"
)

// Resolved is a config compiled against this machine.
type Resolved struct {
	Config *config.Loaded
	Facts  facts.Facts
	*pipeline.Result
	// Others says where other people's settings meet ours.
	Others override.Result
}

// compile gathers all facts, and then compiles the config, whose secrets have been read.
func (r *run) compile(ctx context.Context, in *input) (*Resolved, error) {
	r.inputs = append(r.inputs, in)
	f, factsErr := r.gather(ctx, in)
	res := &Resolved{Config: in.Loaded, Facts: f, Result: r.agent.compileWith(in, f)}
	res.Node.Programs = programsOf(f)
	if node := &res.Node; node.Partial && len(node.Disks)+len(node.DeferredDisks) == 0 {
		node.Disks = r.engine.Record().Ledger().Disks // the units that stay require them
	}
	if node := &res.Node; node.Partial && len(node.Local.Dirs) == 0 {
		node.Local.Dirs = r.engine.Record().Ledger().Local
	}
	res.Node.Local.Deferred = r.defersLocalDisks(f)
	r.phase("facts")
	r.recordConfig(in, res)
	// The config's own errors are the more useful news.
	if err := cmp.Or(in.abandoned, refusal(res.Problems), factsErr); err != nil {
		return res, err
	}
	r.findOverrides(ctx, res)
	return res, nil
}

func (a *Agent) compileWith(in *input, f facts.Facts) *pipeline.Result {
	a.compiles++
	return pipeline.Compile(in.Loaded, f, pipeline.Options{Lenient: in.fromState})
}
