package agent

import (
	"context"
	"fmt"

	"github.com/nodeagent/nodeagent/internal/agent/report"
	"github.com/nodeagent/nodeagent/internal/compile/pipeline"
	"github.com/nodeagent/nodeagent/internal/engine"
	"github.com/nodeagent/nodeagent/internal/host/gather"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

// Boot is the run of nodeagent.service. A node that is yet to join fails on anything wrong, which keeps
// kubeadm from running. A joined node reports the failure and goes on with its last good config.
func (a *Agent) Boot(ctx context.Context) *report.Run {
	ctx, cancel := context.WithTimeoutCause(ctx, bootTimeout, fmt.Errorf("the boot has used up its %s", bootTimeout))
	defer cancel()
	opts := a.engineOptions()
	opts.Boot = true
	r := a.begin("boot", opts)
	stop := r.extendWhenSlow(ctx)
	in := a.readConfig(nil)
	r.phase("config")
	err := r.engine.Open(ctx)
	r.phase("lock")
	if err == nil {
		err = r.bootWith(ctx, in)
	}
	if err != nil && r.engine.Joined() && r.Outcome != report.LastGood && !isDiskFault(err) {
		r.rescueDisks(ctx, in)
	}
	stop()
	return r.publish(err)
}

func isDiskFault(err error) bool {
	code := fault.CodeOf(err)
	return code == fault.DiskMissing || code == fault.DiskNotBlank || code == fault.DiskFailed
}

func (r *run) bootWith(ctx context.Context, in *input) error {
	a, record := r.agent, r.engine.Record()
	if hold := record.Hold; hold != nil && in.Parsed && a.holds(hold) {
		held := fault.New(fault.Held, "the config on disk is not applied, because it was rolled back (%s)", hold.Reason)
		if record.Current == nil || !r.engine.Joined() {
			return held
		}
		r.warn(held.Code, held.Error())
		return r.applyLastGood(ctx)
	}

	a.readSecrets(in, record.Inputs().Overrides, nil)
	res, err := r.compile(ctx, in, pipeline.Options{})
	if err == nil {
		err = r.converge(ctx, in, res, converging{Commit: engine.Commit{Hold: a.hold}})
	}
	sameConfig := in.stored.Fingerprint == record.Inputs().Fingerprint
	if err == nil || record.Current == nil || !r.engine.Joined() || ctx.Err() != nil || sameConfig && isDiskFault(err) {
		return err
	}

	problems := r.Problems
	if lastErr := r.applyLastGood(ctx); lastErr != nil {
		r.Problems = problems
		r.warn(fault.CodeOf(lastErr), "the last good config failed too: "+lastErr.Error())
		return err
	}
	if sameConfig && len(in.Problems.Errors()) == 0 && fault.CodeOf(err) == fault.ConfigInvalid {
		return nil // the machine changed, not the config; the features have said what gave way
	}
	r.Problems, r.Outcome = append(problems.Errors(), r.Problems...), report.LastGood
	return fmt.Errorf("%w; the last good config stays in force", err)
}

// applyLastGood renders the current generation's config against today's facts.
func (r *run) applyLastGood(ctx context.Context) error {
	in, opts := lastGood(r.engine.Record().Inputs()), pipeline.Options{Lenient: true}
	res, err := r.compile(ctx, in, opts)
	if err != nil {
		return err
	}
	return r.converge(ctx, in, res, converging{Commit: engine.Commit{KeepHold: true}, Options: opts})
}

// rescueDisks mounts a joined node's disks when all else has failed, because its services require them.
func (r *run) rescueDisks(ctx context.Context, in *input) {
	disks := r.engine.Record().Ledger().Disks
	if r.engine.Record().Current == nil {
		if res := pipeline.Compile(reload(in.stored).Loaded, gather.Offline(r.agent.Stated), pipeline.Options{}); len(res.Problems.Errors()) == 0 {
			disks = res.Node.Disks
		}
	}
	if _, err := r.engine.MountDisks(ctx, disks); err != nil {
		r.warn(fault.CodeOf(err), err.Error())
	}
}
