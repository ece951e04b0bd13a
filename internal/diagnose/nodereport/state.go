package nodereport

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/nodeagent/nodeagent/internal/agent"
	"github.com/nodeagent/nodeagent/internal/agent/report"
	"github.com/nodeagent/nodeagent/internal/diagnose/verify"
	"github.com/nodeagent/nodeagent/internal/format/kubeletflags"
	"github.com/nodeagent/nodeagent/internal/model/buildinfo"
	"github.com/nodeagent/nodeagent/internal/model/diag"
)

const (
	prefix        = "nodeagent.io/"
	conditionType = "NodeagentProblem"
	// labelsKey lists the labels that are ours to remove.
	labelsKey = prefix + "labels"

	noProblem = "AsConfigured"
)

// state is what the Node should say. The zero value says nothing.
type state struct {
	annotations map[string]string
	// labels is nil where they are to stay as they are.
	labels          map[string]string
	reason, message string
}

// stateOf holds no time and no count that a run without a change would move, so such a run costs no write.
func stateOf(n *agent.Snapshot, verified *verify.Report) state {
	s := state{annotations: map[string]string{
		prefix + "config-hash": n.State.ConfigHash,
		prefix + "generation":  strconv.Itoa(n.State.Generation),
		prefix + "outcome":     "applied",
		prefix + "version":     buildinfo.Get().Version,
	}}
	if n.State.SecretsRevision != "" {
		s.annotations[prefix+"secrets-revision"] = n.State.SecretsRevision
	}
	if env, err := n.Root.ReadFile(kubeletflags.EnvFile); err == nil {
		list, _ := kubeletflags.Lookup(kubeletflags.FromEnv(env, kubeletflags.ExtraArgs), kubeletflags.LabelsFlag)
		s.labels = map[string]string{}
		maps.Copy(s.labels, kubeletflags.Pairs(list))
		s.annotations[labelsKey] = strings.Join(slices.Sorted(maps.Keys(s.labels)), ",")
	}
	var failure *report.Error
	if last := n.LastRun; last != nil && last.Error != nil {
		failure = last.Error
		s.annotations[prefix+"outcome"] = string(last.Outcome)
	} else if n.State.Hold != nil {
		s.annotations[prefix+"outcome"] = string(report.RolledBack)
	}

	failure = cmp.Or(failure, n.ConfigError)
	switch {
	case n.State.Hold != nil:
		s.reason, s.message = "Held", "the config on disk was rolled back: "+n.State.Hold.Reason
	case failure != nil:
		s.reason, s.message = "Failed", fmt.Sprintf("%s: %s", failure.Code, failure.Message)
	case verified.Differs():
		s.reason, s.message = "Drifted", differences(verified)
	case verified.Error != nil:
		s.reason, s.message = "Unverified", fmt.Sprintf("%s: %s", verified.Error.Code, verified.Error.Message)
	default:
		s.reason, s.message = noProblem, "the node runs config "+n.State.ConfigHash
	}
	s.message = n.Line(s.message)
	return s
}

// differences names what differs, and never how: more people may read a Node than its files.
func differences(verified *verify.Report) string {
	const named = 3
	var list []string
	for _, f := range verified.Findings {
		if f.Severity == diag.Error && len(list) < named {
			list = append(list, fmt.Sprintf("%s %s", f.Code, f.Subject))
		}
	}
	if more := verified.Count(diag.Error) - len(list); more > 0 {
		list = append(list, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(list, ", ")
}
