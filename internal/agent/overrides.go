package agent

import (
	"context"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/nodeagent/nodeagent/internal/engine/state"
	"github.com/nodeagent/nodeagent/internal/format/charset"
	"github.com/nodeagent/nodeagent/internal/format/override"
	"github.com/nodeagent/nodeagent/internal/host/gather"
	"github.com/nodeagent/nodeagent/internal/host/tree"
	"github.com/nodeagent/nodeagent/internal/model/desired"
)

// findOverrides learns where someone else's settings meet the compiled ones, and warns of them.
func (r *run) findOverrides(ctx context.Context, res *Resolved) {
	if res.Partial() {
		return // the refused settings' files would pass for someone else's
	}
	res.Others = override.Find(r.afterDropping(res), r.liveState(ctx, res), res.Node, res.Teleport)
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

// remaining is the machine's files once those that the config has dropped are gone.
type remaining struct {
	tree.Root
	// dropped holds what returns to each path.
	dropped map[string]state.Entry
}

func (r *run) afterDropping(res *Resolved) remaining {
	root := remaining{r.agent.Root, map[string]state.Entry{}}
	for _, owned := range r.engine.Record().Ledger().Files {
		// What a link will lead to is not worked out.
		if strings.HasPrefix(owned.Sum, string(state.File)+":") && !owned.Seed && owned.Original.Kind != state.Link {
			root.dropped[owned.Path] = owned.Original
		}
	}
	for _, f := range res.Node.Files {
		delete(root.dropped, f.Path)
	}
	return root
}

func (r remaining) isGone(name string) bool {
	original, dropped := r.dropped[name]
	return dropped && original.Kind != state.File
}

func (r remaining) ReadFile(name string) ([]byte, error) {
	if r.isGone(name) {
		return nil, fs.ErrNotExist
	} else if original, dropped := r.dropped[name]; dropped {
		return original.Content, nil
	}
	return r.Root.ReadFile(name)
}

func (r remaining) Glob(pattern string) ([]string, error) {
	names, err := r.Root.Glob(pattern)
	return slices.DeleteFunc(names, r.isGone), err
}

func (r remaining) Walk(dir string) []string { return slices.DeleteFunc(r.Root.Walk(dir), r.isGone) }
