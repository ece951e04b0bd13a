package agent

import (
	"context"
	"fmt"

	"github.com/nodeagent/nodeagent/internal/agent/report"
	"github.com/nodeagent/nodeagent/internal/engine"
	"github.com/nodeagent/nodeagent/internal/host/gather"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

// Boot is the run of nodeagent.service. A node that is yet to join fails on anything wrong, which keeps
// kubeadm from running. A joined node reports the failure and goes on with its last good config.
func (a *Agent) Boot(ctx context.Context) *report.Run {
	ctx, cancel := context.WithTimeoutCause(ctx, bootTimeout, fmt.Errorf("the boot has used up its %s", bootTimeout))
	defer cancel()
	r := a.begin("boot", engine.Boot)
	stop := r.extendWhenSlow(ctx)
	in := a.readConfig(nil)
	r.phase("config")
	err := r.open(ctx)
	r.phase("lock")
	if err == nil {
		err = r.bootWith(ctx, in)
	}
	if err != nil && r.agent.joined() && r.Outcome != report.LastGood && !isDiskFault(err) {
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
	a := r.agent
	record := r.engine.Record()
	if hold := record.Hold; hold != nil && in.Parsed && a.holds(hold) {
		held := fault.New(fault.Held, "the config on disk is not applied, because it was rolled back (%s)", hold.Reason)
		if record.Current == nil || !r.agent.joined() {
			return held
		}
		r.warn(held.Code, held.Error())
		return r.fallBack(ctx)
	}

	a.readSecrets(in, record.Inputs().Overrides, nil)
	res, err := r.compile(ctx, in)
	if err == nil {
		err = r.converge(ctx, in, res)
	}
	sameConfig := in.stored.Fingerprint == record.Inputs().Fingerprint
	if err == nil || record.Current == nil || !r.agent.joined() || ctx.Err() != nil || sameConfig && isDiskFault(err) {
		return err
	}

	problems := r.Problems
	if lastErr := r.fallBack(ctx); lastErr != nil {
		r.Problems = problems
		r.warn(fault.CodeOf(lastErr), "the last good config failed too: "+lastErr.Error())
		return err
	}
	if fault.CodeOf(err) == fault.ConfigInvalid && r.runsOn(in) {
		r.warnRefused(err.Error())
		return nil
	}
	r.Problems = append(problems.Errors(), r.Problems...)
	r.Outcome = report.LastGood
	return fmt.Errorf("%w; the last good config stays in force", err)
}

// fallBack renders the current generation's config against today's facts.
func (r *run) fallBack(ctx context.Context) error {
	r.engine.FallBack()
	in := loadStored(r.engine.Record().Inputs())
	res, err := r.compile(ctx, in)
	if err != nil {
		return err
	}
	return r.converge(ctx, in, res)
}

// rescueDisks mounts a joined node's disks when all else has failed, because its services require them.
func (r *run) rescueDisks(ctx context.Context, in *input) {
	disks := r.engine.Record().Ledger().Disks
	local := r.engine.Record().Ledger().Local
	if r.engine.Record().Current == nil && in.Parsed {
		lenient := reload(in.stored) // an error in another section must not cost the node its disks
		lenient.fromState = true
		node := r.agent.compileWith(lenient, gather.Offline(r.agent.Stated)).Node
		disks = node.Disks
		local = node.Local.Dirs
	}
	_, err := r.engine.MountDisks(ctx, disks)
	if err == nil && len(local) > 0 {
		err = r.mountLocalDisks(ctx, desired.LocalDisks{Dirs: local, Deferred: r.defersLocalDisks(r.agent.readFacts(ctx))})
	}
	if err != nil {
		r.warn(fault.CodeOf(err), err.Error())
	}
}
