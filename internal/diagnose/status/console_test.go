package status

import (
	"slices"
	"testing"

	"github.com/nodeagent/nodeagent/internal/agent/report"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

func TestTheConsoleGetsEachFailureOnce(t *testing.T) {
	d := Diagnosis{Code: fault.DiskMissing, Cause: "no disk", Fix: "Attach it."}
	all := []string{"nodeagent: DISK_MISSING: no disk", "  fix: Attach it."}
	for name, c := range map[string]struct {
		last *report.Run
		want []string
	}{
		"no run":             {nil, all},
		"a boot that passed": {&report.Run{Command: "boot"}, all},
		"another failure":    {&report.Run{Command: "boot", Error: &report.Error{Code: fault.Audit}}, all},
		"an apply":           {&report.Run{Command: "apply", Error: &report.Error{Code: d.Code}}, all},
		"the boot's own":     {&report.Run{Command: "boot", Error: &report.Error{Code: d.Code}}, all[1:]},
	} {
		if got := LinesAfter(d, c.last); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
