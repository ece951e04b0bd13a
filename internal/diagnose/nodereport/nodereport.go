// Package nodereport writes a node's state to its Node: annotations, labels, one condition, and an Event for each change.
package nodereport

import (
	"context"
	"time"

	"github.com/nodeagent/nodeagent/internal/agent"
	"github.com/nodeagent/nodeagent/internal/agent/report"
	"github.com/nodeagent/nodeagent/internal/diagnose"
	"github.com/nodeagent/nodeagent/internal/diagnose/verify"
	"github.com/nodeagent/nodeagent/internal/host/kubeapi"
	"github.com/nodeagent/nodeagent/internal/model/fault"
	"github.com/nodeagent/nodeagent/internal/model/wait"
)

const (
	firstPause   = time.Second
	longestPause = 30 * time.Second
)

// Send tries until ctx ends, since the node may be yet to join, or the API server away. It reports whether it wrote.
// On a node that has no report.node, it takes away what earlier reports have written, except the labels.
func Send(ctx context.Context, a *agent.Agent) (written bool, err error) {
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		wrote, failure := attempt(ctx, a)
		if failure == nil || wrote {
			return wrote, notReported(failure)
		}
		if err == nil || ctx.Err() == nil { // the last attempt may only say that time is up
			err = notReported(failure)
		}
		if !wait.For(ctx, pause) {
			return false, err
		}
	}
}

func notReported(err error) error {
	if err == nil {
		return nil
	}
	return &fault.Error{Code: fault.NotReported, Err: err}
}

func attempt(ctx context.Context, a *agent.Agent) (written bool, err error) {
	client, err := kubeapi.AsKubelet(a.Root)
	if err != nil {
		return false, err
	}
	defer client.Close()
	node, err := client.Node(ctx)
	if err != nil {
		return false, err
	}
	var s state
	if a.Reports() {
		s = look(ctx, a)
	}
	now := time.Now().UTC()
	patch, needed := s.patchFor(node, now)
	if !needed {
		return false, nil
	}
	if err := client.Patch(ctx, patch); err != nil {
		return false, err
	}
	if len(patch.Status.Conditions) == 0 || s.reason == "" {
		return true, nil
	}
	return true, client.Record(ctx, s.event(now))
}

func look(ctx context.Context, a *agent.Agent) state {
	// Services that a boot is still starting are no drift. If they stay down, verify says so.
	if last := report.Last(a.Root); last == nil || last.Error == nil {
		_ = a.AwaitServices(ctx)
	}
	ctx, cancel := context.WithTimeout(ctx, diagnose.Timeout)
	defer cancel()
	n := a.Snapshot(ctx, agent.FilesAndLiveState)
	return stateOf(n, verify.Run(ctx, n, false))
}
