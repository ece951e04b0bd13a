package agent

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/nodeagent/nodeagent/internal/compile/pipeline"
	"github.com/nodeagent/nodeagent/internal/config"
	"github.com/nodeagent/nodeagent/internal/engine"
	"github.com/nodeagent/nodeagent/internal/engine/state"
	"github.com/nodeagent/nodeagent/internal/feature/azure"
	"github.com/nodeagent/nodeagent/internal/host/gather"
	"github.com/nodeagent/nodeagent/internal/host/imds"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

const (
	// versionsFile spares a running node from starting the kubelet and containerd to ask their versions.
	versionsFile = state.Home + "/versions.json"
	// At boot, DHCP may not have finished yet.
	bootAddressWait = 20 * time.Second
	// A node that has stored its metadata need not sit out Azure's 70 s of retries.
	metadataRefreshWait = 5 * time.Second
)

// Resolved is a config compiled against this machine.
type Resolved struct {
	Config *config.Loaded
	Facts  facts.Facts
	*pipeline.Result
}

func (r *Resolved) target() engine.Target { return engine.Target{Node: &r.Node, Teleport: &r.Teleport} }

// compile gathers the facts and compiles the config, whose secrets have been read.
func (r *run) compile(ctx context.Context, in *input, opts pipeline.Options) (*Resolved, error) {
	r.inputs = append(r.inputs, in)
	res := &Resolved{Config: in.Loaded}
	var factsErr error
	if in.Parsed {
		res.Facts, factsErr = r.gather(ctx, in)
	}
	if factsErr != nil {
		// The config's own errors are the more useful news.
		res.Facts = gather.Offline(r.agent.Stated)
	}
	res.Result = pipeline.Compile(in.Loaded, res.Facts, opts)
	if len(res.Problems.Errors()) == 0 && factsErr == nil && in.Config.Azure != nil {
		if res.Facts.Azure, factsErr = r.metadata(ctx, in.Config.Azure, res.Facts); res.Facts.Azure != nil {
			res.Result = pipeline.Compile(in.Loaded, res.Facts, opts)
		}
	}
	r.phase("facts")
	r.describe(in, res)
	if err := refusal(res.Problems); err != nil {
		return res, err
	}
	return res, factsErr
}

func (r *run) gather(ctx context.Context, in *input) (facts.Facts, error) {
	a := r.agent
	opts := gather.Options{Stated: a.Stated, Known: r.probed}
	if data, err := a.Root.ReadFile(versionsFile); err == nil && r.probed == nil {
		_ = json.Unmarshal(data, &opts.Known) // a damaged cache is an empty one
	}
	if r.boot && in.Config.Node.Address == "" && !r.addressAwaited {
		opts.AddressWait, r.addressAwaited = bootAddressWait, true
	}
	f, probed, err := gather.Machine(ctx, a.Root, opts)
	if a.Live != nil && len(probed) > 0 && !slices.Equal(probed, opts.Known) {
		r.probed = probed
	}
	if err != nil {
		return f, err
	}
	// Before the join, a boot may stop the services that cloud-init let start too early.
	f.MountsFrozen = f.MountsFrozen && (!r.boot || f.Joined)
	for _, p := range []struct {
		name string
		facts.Program
	}{{"kubelet", f.Kubelet}, {"containerd", f.Containerd}} {
		if p.Assumed {
			r.note(fmt.Sprintf("assuming %s %s; state another version with --%[1]s-version", p.name, p.Version))
		}
	}
	return f, gather.Answer(a.Root, &f, pipeline.Needs(&in.Config))
}

// metadata asks Azure once for each run. Labels count only at registration, so a node that is yet to
// join fails rather than go without them.
func (r *run) metadata(ctx context.Context, c *azure.Config, f facts.Facts) (*facts.Azure, error) {
	if r.azure != nil {
		return r.azure, nil
	}
	if r.agent.Live == nil && c.Endpoint == "" {
		r.note("Azure's metadata is left out; with --root it is read only from an azure.endpoint")
		return nil, nil
	}
	cached, _ := azure.Cached(f)
	optional := cached != nil || f.Joined
	if optional {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, metadataRefreshWait)
		defer cancel()
	}
	var err error
	if r.azure, err = imds.Fetch(ctx, c.Endpoint); err != nil && optional {
		r.warn(fault.Metadata, err.Error()+"; the labels stay as they were")
		r.azure, err = cached, nil
	}
	return r.azure, err
}
