package pipeline

import (
	"slices"

	"github.com/nodeagent/nodeagent/internal/config"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/diag"
)

// A stored config was accepted once, and a node runs on it. If a later nodeagent refuses it, the files that it
// gave are still on that node. So a feature that refuses it renders nothing, the state is Partial, and those
// files stay. No feature has to take care of this.

// Partial reports whether a stored config could be rendered only in part.
func (res *Result) Partial() bool { return res.Node.Partial || res.Teleport.Partial }

// finish turns a stored config's errors into warnings.
func (opts Options) finish(l *config.Loaded, res *Result) *Result {
	if !opts.Lenient {
		return res
	}
	// Any feature may have read a value that did not decode, or the proxy's.
	spoilsAll := func(p diag.Problem) bool { return len(p.Path) == 0 || p.Path[0] == "proxy" }
	if len(l.Problems.Errors()) > 0 || slices.ContainsFunc(res.Problems.Errors(), spoilsAll) {
		discard(&res.Node, desired.State{})
		discard(&res.Teleport, desired.State{})
	}
	for i, p := range res.Problems {
		if p.Severity == diag.Error {
			res.Problems[i].Severity = diag.Warning
			res.Problems[i].Message += "; the files that depend on this stay as they are"
		}
	}
	// A kernel update may have taken a key away, which must not cost the node its other settings. Nor must
	// huge pages or swap that cannot be had.
	for i, s := range res.Node.Sysctls {
		res.Node.Sysctls[i].Optional = true
		res.Node.Sysctls[i].BestEffort = s.IsCapacity()
	}
	return res
}

// discard takes back what was added to out since it was before. The sysctls that are only ever raised stay, and
// so do huge pages and swap, because no file carries them across a boot.
func discard(out *desired.State, before desired.State) {
	for _, s := range out.Sysctls[len(before.Sysctls):] {
		if s.Floor || s.IsCapacity() && s.Value != "0" || s.Key == desired.TransparentHugePages {
			before.Sysctls = append(before.Sysctls, s)
		}
	}
	*out = before
	out.Partial = true
}
