package agent_test

import (
	"strings"
	"testing"
	"time"

	"github.com/nodeagent/nodeagent/internal/agent/report"
	"github.com/nodeagent/nodeagent/internal/format/unitconf"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/fault"
	"github.com/nodeagent/nodeagent/systemd"
)

// The clock is the test's own, so no real time is measured.
func TestBootEndsBeforeSystemdGivesUp(t *testing.T) {
	unit := unitconf.Parse(facts.File{Content: systemd.File(desired.Nodeagent).Content})
	delivered, err := time.ParseDuration(unit.Get("TimeoutStartSec").Text + "s")
	if err != nil {
		t.Fatal(err)
	}
	for name, tt := range map[string]struct {
		fill     time.Duration
		code     fault.Code
		extended bool
	}{
		"a normal boot":     {5 * time.Second, "", false},
		"pre-pulled images": {200 * time.Second, "", true},
		"a dead disk":       {time.Hour, fault.Deadline, true},
	} {
		t.Run(name, func(t *testing.T) {
			onVM(t, func(t *testing.T, v *vm) {
				began, limit := time.Now(), delivered
				v.node.Intercept = func(op, arg string) (err error) {
					if op == "extend" && time.Since(began) < limit {
						limit, err = time.ParseDuration(strings.TrimPrefix(arg, desired.Nodeagent+" "))
					}
					return err
				}
				v.node.Attached[1], v.node.FillTime = true, tt.fill
				v.configure("disks: {data: [{lun: 1, label: d, mountPoint: /var/lib/containerd}]}\n")
				outcome := report.Changed
				if tt.code != "" {
					outcome = report.Failed
				}
				v.want(v.boot(), outcome, tt.code)
				if took := time.Since(began); took+30*time.Second > limit || took > 240*time.Second || (limit != delivered) != tt.extended {
					t.Errorf("the boot took %s, and systemd allows %s", took, limit)
				}
			})
		})
	}
}

func TestRefusedExtensionIsNamed(t *testing.T) {
	onVM(t, func(t *testing.T, v *vm) {
		v.node.Intercept = func(op, _ string) error {
			if op == "extend" {
				return fault.New(fault.Systemd, "no answer")
			}
			return nil
		}
		v.node.Attached[1], v.node.FillTime = true, 100*time.Second
		v.configure("disks: {data: [{lun: 1, label: d, mountPoint: /var/lib/containerd}]}\n")
		run := v.boot()
		if v.want(run, report.Changed, ""); !strings.Contains(text(run.Warnings), "more time: no answer") {
			t.Errorf("warnings: %s", text(run.Warnings))
		}
	})
}
