package agent_test

import (
	"errors"
	"testing"

	"github.com/nodeagent/nodeagent/internal/agent/report"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

func TestReportsAreQueued(t *testing.T) {
	onVM(t, func(t *testing.T, v *vm) {
		const reporting = "report: {node: true}\n"
		queued := 0
		var refusal error
		v.QueueReport = func() error { queued++; return refusal }
		after := func(what string, want int) {
			t.Helper()
			if queued != want {
				t.Errorf("%s queued %d reports, want %d", what, queued, want)
			}
			queued = 0
		}

		v.join("")
		v.apply()
		after("a node without the key", 0)
		v.configure(reporting)
		v.want(v.apply(), report.Changed, "")
		after("adding the key", 1)
		v.want(v.boot(), report.Changed, "")
		after("a boot", 1)
		v.configure(reporting + poisoned)
		v.want(v.apply(), report.RolledBack, fault.Unhealthy)
		after("a change that is undone", 1)
		v.configure("kubelt: {}")
		v.want(v.apply(), report.Refused, fault.ConfigInvalid)
		after("a refusal", 1)

		v.configure("")
		refusal = errors.New("no bus")
		run := v.apply()
		v.want(run, report.Changed, "")
		if len(run.Warnings) != 1 || run.Warnings[0].Code != fault.NotReported {
			t.Errorf("warnings: %v", run.Warnings)
		}
		after("dropping the key", 1)
		v.apply()
		after("the run after that", 0)
	})
}
