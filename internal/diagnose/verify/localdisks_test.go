package verify

import (
	"slices"
	"testing"

	"github.com/nodeagent/nodeagent/internal/diagnose/diagnosetest"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

func TestADirectoryOffTheLocalDisks(t *testing.T) {
	n := diagnosetest.New(t, "disks: {local: {use: [containerd, logs]}}\n")
	want := func(dirs ...string) {
		t.Helper()
		var got []string
		for _, f := range Run(t.Context(), n.Snapshot(), false).Findings {
			if f.Code == fault.MountMissing {
				got = append(got, f.Subject)
			}
		}
		if !slices.Equal(got, dirs) {
			t.Errorf("missing are %v, want %v", got, dirs)
		}
	}
	want()
	n.Local.Devices = []string{"/dev/nvme1n1"}
	n.Local.MountPoints = []string{"/var/lib/containerd"}
	want("/var/log/pods")
}
