package disks

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/facts"
)

func use(names ...string) Local { return Local{Use: names} }

func TestLocalDependsOnNoFactAndNoOrder(t *testing.T) {
	want := render(Config{Local: use("containerd", "pods", "logs")}, facts.Facts{Offline: true})
	want.Expect(t)
	running := facts.Facts{MountsFrozen: true, LocalDisks: facts.LocalDisks{Devices: []string{"/dev/nvme1n1"}}}
	if diff := cmp.Diff(want.State, render(Config{Local: use("logs", "pods", "containerd")}, running).State); diff != "" || len(want.Local.Dirs) != 3 {
		t.Error(want.Local, diff)
	}
}

func TestLocalMountsAreOrderedButNotRequired(t *testing.T) {
	got := render(Config{Local: use("logs"), Data: []Disk{{LUN: 1, Label: "d", MountPoint: "/mnt/d"}}}, facts.Facts{})
	got.Expect(t)
	file := got.File(desired.UnitDir + "/kubelet.service.d/" + dropIn)
	if want := "[Unit]\nRequires=mnt-d.mount\nAfter=mnt-d.mount var-log-pods.mount\n"; string(file.Content) != want || !file.Deliver {
		t.Errorf("got %q", file.Content)
	}
}

func TestLocalProblems(t *testing.T) {
	data := func(dir string) []Disk { return []Disk{{LUN: 4, Label: "d", MountPoint: dir}} }
	for want, c := range map[string]Config{
		`error: local.use[0]: "log" is not…"logs"`:                  {Local: use("log")},
		"error: local.use[0]:…cannot rejoin…use pods":               {Local: use("kubelet")},
		"error: local.use[1]: logs is listed twice":                 {Local: use("logs", "logs")},
		"error: local.use[0]: /var/lib/containerd overlaps…LUN 4":   {Local: use("containerd"), Data: data("/var/lib/containerd/")},
		"error: local.use[1]: /var/lib/kubelet/pods overlaps…LUN 4": {Local: use("containerd", "pods"), Data: data("/var/lib/kubelet")},
		"error: local.use[0]: /var/log/pods overlaps…LUN 4":         {Local: use("logs"), Data: data("/var/log/pods/big")},
		"warning: local.use:…no pod is evicted when they fill up":   {Local: use("pods")},
	} {
		render(c, facts.Facts{}).Expect(t, want)
	}
	render(Config{ControlPlane: true, Local: use("containerd", "logs")}, facts.Facts{}).Expect(t, "error: local.use[0]:…LUN 1")
}

func TestADataDiskWaitsForTheLocalDisksToLeave(t *testing.T) {
	dirs := []string{"/var/lib/containerd"}
	got := render(Config{Data: []Disk{{LUN: 1, Label: "d", MountPoint: dirs[0]}}},
		facts.Facts{MountsFrozen: true, MountPoints: dirs, LocalDisks: facts.LocalDisks{MountPoints: dirs}})
	if len(got.Disks) > 0 || len(got.DeferredDisks) != 1 {
		t.Errorf("got %+v", got.State)
	}
}
