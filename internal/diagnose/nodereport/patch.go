package nodereport

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/nodeagent/nodeagent/internal/host/kubeapi"
)

// ownAnnotations are all that a report may set or remove. Others may have the same prefix.
var ownAnnotations = []string{prefix + "config-hash", prefix + "generation", prefix + "secrets-revision", prefix + "outcome", prefix + "version"}

// patchFor returns what takes the Node to the state, and whether that is anything.
func (s state) patchFor(node kubeapi.Node, now time.Time) (patch kubeapi.Node, needed bool) {
	annotations := ownAnnotations
	if s.labels != nil || s.reason == "" {
		annotations = append(slices.Clip(annotations), labelsKey)
	}
	patch.Metadata.Annotations = changes(node.Metadata.Annotations, s.annotations, annotations)
	if s.labels != nil {
		ours := slices.Collect(maps.Keys(s.labels))
		if earlier := node.Metadata.Annotations[labelsKey]; earlier != nil {
			ours = append(ours, strings.Split(*earlier, ",")...)
		}
		patch.Metadata.Labels = changes(node.Metadata.Labels, s.labels, ours)
	}

	var old kubeapi.Condition
	if i := slices.IndexFunc(node.Status.Conditions, func(c kubeapi.Condition) bool { return c.Type == conditionType }); i >= 0 {
		old = node.Status.Conditions[i]
	}
	next := kubeapi.Condition{Type: conditionType, Status: "True", Reason: s.reason, Message: s.message, LastHeartbeatTime: now}
	if s.reason == noProblem {
		next.Status = "False"
	}
	if next.Status != old.Status {
		next.LastTransitionTime = now
	}
	switch {
	case s.reason == "" && old.Type != "":
		patch.Status.Conditions = []kubeapi.Condition{{Type: conditionType, Directive: "delete"}}
	case s.reason != "" && (next.Status != old.Status || next.Reason != old.Reason || next.Message != old.Message):
		patch.Status.Conditions = []kubeapi.Condition{next}
	}
	return patch, len(patch.Metadata.Annotations)+len(patch.Metadata.Labels)+len(patch.Status.Conditions) > 0
}

// changes compares only the given keys.
func changes(have map[string]*string, want map[string]string, keys []string) map[string]*string {
	patch := map[string]*string{}
	for _, key := range keys {
		switch value, wanted := want[key]; {
		case wanted && (have[key] == nil || *have[key] != value):
			patch[key] = &value
		case !wanted && have[key] != nil:
			patch[key] = nil
		}
	}
	return patch
}

func (s state) event(now time.Time) kubeapi.Event {
	if s.reason == noProblem {
		return kubeapi.Event{Type: "Normal", Reason: "NodeagentApplied", Message: s.message, Time: now}
	}
	return kubeapi.Event{Type: "Warning", Reason: "Nodeagent" + s.reason, Message: s.message, Time: now}
}
