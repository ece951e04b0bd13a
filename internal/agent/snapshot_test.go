package agent_test

import (
	"testing"

	"github.com/nodeagent/nodeagent/internal/agent"
	"github.com/nodeagent/nodeagent/internal/agent/report"
)

func TestSnapshotCompilesEachConfigOnce(t *testing.T) {
	v := newVM(t)
	endpoint, requests := mockMetadata(t)
	azure := "azure: {endpoint: '" + endpoint + "'}\n"
	v.configure(azure)
	v.want(v.apply(), report.Changed, "")
	for _, c := range []struct {
		name, config  string
		hangs, stored bool
		compiles      int
	}{
		{"healthy", azure, false, false, 1},
		{"systemd hangs", azure + "hardening: {maskUnits: {x.service: true}}", true, false, 1},
		{"invalid on disk", azure + "kubelet: {maxPods: -1}", false, true, 2},
	} {
		v.configure(c.config)
		v.node.SystemdHangs = c.hangs
		v.Compiles()
		requests.Store(0)
		n := v.Snapshot(t.Context(), agent.FilesAndLiveState)
		if n.Plan.Error != nil || (n.LiveError != nil) != c.hangs || (n.Stored != "") != c.stored || (n.OnDisk.Plan.Error != nil) != c.stored {
			t.Errorf("%s: live error %v, stored %q, plan %s", c.name, n.LiveError, n.Stored, text(n.Plan))
		}
		if compiles := v.Compiles(); compiles != c.compiles || requests.Load() != 1 {
			t.Errorf("%s: compiled %d times, and asked for the metadata %d times", c.name, compiles, requests.Load())
		}
	}
}
