package agent

import (
	"context"
	"slices"
	"time"

	"github.com/nodeagent/nodeagent/internal/format/charset"
	"github.com/nodeagent/nodeagent/internal/format/override"
	"github.com/nodeagent/nodeagent/internal/host/gather"
	"github.com/nodeagent/nodeagent/internal/model/desired"
)

// findOverrides learns where someone else's settings meet the compiled ones, and warns of them.
func (r *run) findOverrides(ctx context.Context, res *Resolved) {
	if res.Partial() {
		return // the refused settings' files would pass for someone else's
	}
	res.Others = override.Find(r.agent.Root, r.liveState(ctx, res), res.Node, res.Teleport)
	if res.Others.ContainerdIgnoresUs() {
		r.Registries = nil // nothing will be pulled that way
	}
	problems := slices.Clone(res.Others.Remarks)
	for _, o := range res.Others.Overrides {
		problems = append(problems, o.Problem())
	}
	if len(problems) == 0 {
		return
	}
	redactor := r.redactor()
	for i, p := range problems {
		problems[i].Message = charset.Printable(redactor.Own(p.Message), "")
		problems[i].Hint = charset.Printable(redactor.Own(p.Hint), "")
	}
	r.Problems = slices.Concat(r.Problems, problems)
}

// liveState leaves a boot out, whose services are about to start.
func (r *run) liveState(ctx context.Context, res *Resolved) override.Live {
	a := r.agent
	if a.Live == nil || r.engine.Mode().AtBoot() {
		return override.Live{}
	}
	live := override.Live{Now: time.Now(), Started: func(unit string) time.Time { return gather.Started(a.Root, unit) }}
	// Until auditd starts, auditing is off as a matter of course. verify reports an auditctl that fails.
	if res.Config.Config.Auditd.Enabled && !live.Started(desired.Auditd).IsZero() {
		enabled, err := a.Live.AuditEnabled(ctx)
		live.AuditOff = err == nil && !enabled
	}
	return live
}
