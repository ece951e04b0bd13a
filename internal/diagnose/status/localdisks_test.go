package status

import (
	"testing"

	"github.com/nodeagent/nodeagent/internal/diagnose/diagnosetest"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

func TestFailedLocalDisksAreNamedButHideNoOtherFault(t *testing.T) {
	n := diagnosetest.New(t, "disks: {local: {use: [logs]}}\n")
	diagnose := func() *Diagnosis { return Run(t.Context(), n.Snapshot(), Options{Offline: true}).Diagnosis }
	if d := diagnose(); d != nil {
		t.Fatalf("a size without local disks gives %+v", d)
	}
	n.Local.Devices = []string{"/dev/nvme1n1"}
	n.Journal[desired.Nodeagent] = []string{"warning: DISK_NOT_BLANK: the local disk at /dev/nvme1n1 has a gpt partition table"}
	if d := diagnose(); d == nil || d.Link != linkDisk || d.Code != fault.DiskNotBlank || len(d.Logs) != 1 {
		t.Errorf("got %+v", d)
	}
	n.States[desired.Containerd] = "failed/failed"
	if d := diagnose(); d == nil || d.Link != linkContainerd {
		t.Errorf("got %+v", d)
	}
}
