package agent

import (
	"context"

	"github.com/nodeagent/nodeagent/internal/agent/report"
	"github.com/nodeagent/nodeagent/internal/engine"
	"github.com/nodeagent/nodeagent/internal/feature"
	"github.com/nodeagent/nodeagent/internal/feature/apihosts"
	"github.com/nodeagent/nodeagent/internal/host/gather"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/facts"
)

// BeforeKubeadm waits until containerd can serve kubeadm. It also brings /etc/hosts up to date, because
// the operator's commands may have edited kubeadm's config since the boot. It may run more than once.
func (a *Agent) BeforeKubeadm(ctx context.Context) *report.Run {
	r := a.begin("pre-kubeadm", engine.Amend)
	if err := r.engine.Await(ctx, containerd, containerdStartWait); err != nil {
		_ = r.engine.Inspect() // only to learn which secrets the logs must not show
		return r.end(err)
	}
	return r.updateHosts(ctx)
}

// AfterKubeadm adds the /etc/hosts lines that had to wait for the join.
func (a *Agent) AfterKubeadm(ctx context.Context) *report.Run {
	return a.begin("post-kubeadm", engine.Amend).updateHosts(ctx)
}

// updateHosts amends the generation that the boot made. It touches no other file, so that what the
// operator's commands did stays. With nothing to do it takes no lock and keeps the boot's report.
func (r *run) updateHosts(ctx context.Context) *report.Run {
	r.Outcome = report.Unchanged
	if err := r.engine.Inspect(); err != nil {
		return r.end(err)
	}
	if p, err := r.planHosts(); err != nil || p == nil {
		return r.end(err)
	}
	if err := r.open(ctx); err != nil {
		return r.publish(err)
	}
	p, err := r.planHosts() // another run may have held the lock
	if err != nil || p == nil {
		return r.publish(err)
	}
	r.recordPlan(p)
	return r.publish(r.engine.Apply(ctx, p, engine.Commit{Inputs: r.engine.Record().Inputs()}))
}

// planHosts returns nil when there is nothing to change.
func (r *run) planHosts() (*engine.Plan, error) {
	in := loadStored(r.engine.Record().Inputs())
	c := &in.Config
	if len(in.Problems.Errors()) > 0 || !apihosts.Applies(c.Cluster, c.Node) {
		return nil, nil
	}
	f := facts.Facts{Joined: r.agent.joined()}
	if err := gather.Answer(r.agent.Root, &f, apihosts.Needs()); err != nil {
		return nil, err
	}
	var want desired.State
	problems := diag.NewReport()
	apihosts.Render(feature.Input{Cluster: c.Cluster, Node: c.Node, Facts: f, Proxy: c.Proxy.Env(c.Cluster)}, &want, problems.At("cluster"))
	if len(problems.Problems().Errors()) > 0 {
		return nil, nil // the lines stay as they are, and the boot has said why
	}
	p, err := r.engine.PlanHosts(want.Hosts)
	if err != nil || p.Empty() {
		return nil, err
	}
	r.ConfigHash = in.stored.Hash
	r.Problems = in.Locate(problems.Problems())
	return p, nil
}
