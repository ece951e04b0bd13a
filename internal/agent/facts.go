package agent

import (
	"context"
	"fmt"
	"time"

	"github.com/nodeagent/nodeagent/internal/compile/pipeline"
	"github.com/nodeagent/nodeagent/internal/engine"
	"github.com/nodeagent/nodeagent/internal/engine/state"
	"github.com/nodeagent/nodeagent/internal/feature/azure"
	"github.com/nodeagent/nodeagent/internal/host/gather"
	"github.com/nodeagent/nodeagent/internal/host/imds"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

const (
	// At boot, DHCP may not have finished yet.
	bootAddressWait = 20 * time.Second
	// A node that has stored its metadata need not sit out Azure's 70 s of retries.
	metadataRefreshWait = 5 * time.Second
)

// gather returns the facts that a config needs. With an error, they are still enough to check the config.
func (r *run) gather(ctx context.Context, in *input) (facts.Facts, error) {
	if !in.Parsed {
		return facts.Facts{}, nil
	}
	f, err := r.readMachine(ctx, in)
	f.Memory.Originals = originals(r.engine.Record().Ledger())
	if err == nil {
		err = gather.Answer(r.agent.Root, &f, pipeline.Needs(&in.Config))
	}
	if err != nil {
		return gather.Offline(r.agent.Stated), err
	}
	if pipeline.NeedsMetadata(in.Loaded) {
		f.Azure, err = r.metadata(ctx, in.Config.Azure, f)
	}
	return f, err
}

// originals lets a prediction count the huge pages that a dropped key gives back.
func originals(ledger state.Ledger) map[string]string {
	values := make(map[string]string, len(ledger.Sysctls))
	for _, s := range ledger.Sysctls {
		values[s.Key] = s.Value
	}
	return values
}

// readMachine returns the facts that are the same for every config. It reads them once for each run.
func (r *run) readMachine(ctx context.Context, in *input) (facts.Facts, error) {
	a := r.agent
	atBoot := r.engine.Mode().AtBoot()
	opts := gather.Options{Stated: a.Stated}
	if atBoot && in.Config.Node.Address == "" && !r.addressAwaited {
		opts.AddressWait = bootAddressWait
		r.addressAwaited = true
	} else if r.machine != nil {
		return *r.machine, nil
	}
	f, err := gather.Machine(ctx, a.Root, opts)
	if err != nil {
		return f, err
	}
	// Before the join, a boot may stop the services that cloud-init let start too early.
	f.MountsFrozen = f.MountsFrozen && (!atBoot || f.Joined)
	r.noteAssumed("kubelet", f.Kubelet)
	r.noteAssumed("containerd", f.Containerd)
	r.machine = new(f)
	return f, nil
}

func (r *run) noteAssumed(name string, p facts.Program) {
	if p.Assumed {
		r.note(fmt.Sprintf("assuming %s %s; state another version with --%[1]s-version", name, p.Version))
	}
}

// metadata asks Azure once for each run. Labels count only at registration, so a node that is yet to
// join fails rather than go without them.
func (r *run) metadata(ctx context.Context, c *azure.Config, f facts.Facts) (*facts.Azure, error) {
	if r.azure != nil {
		return r.azure, nil
	}
	if r.engine.Mode() == engine.Amend {
		return nil, nil // a service waits for this run; the stored metadata will do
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
	r.azure, err = imds.Fetch(ctx, c.Endpoint)
	if err != nil && optional {
		r.warn(fault.Metadata, err.Error()+"; the labels stay as they were")
		r.azure = cached
		return cached, nil
	}
	return r.azure, err
}

// readFacts is for the commands that must go on whatever cannot be read: such a fact stays unknown or assumed.
func (a *Agent) readFacts(ctx context.Context) facts.Facts {
	f, _ := gather.Machine(ctx, a.Root, gather.Options{Stated: a.Stated})
	return f
}
