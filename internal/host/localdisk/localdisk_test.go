package localdisk

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/nodeagent/nodeagent/internal/host/mountinfo"
	"github.com/nodeagent/nodeagent/internal/host/tree"
	"github.com/nodeagent/nodeagent/internal/host/treetest"
	"github.com/nodeagent/nodeagent/internal/model/facts"
)

func TestRead(t *testing.T) {
	dir := t.TempDir()
	for name, model := range map[string]string{
		"nvme0n1":   "MSFT NVMe Accelerator v1.0              \n",
		"nvme1n1":   "Microsoft NVMe Direct Disk              \n",
		"nvme2n1":   "Microsoft NVMe Direct Disk v2           \n",
		"nvme2c2n1": "Microsoft NVMe Direct Disk v2           \n",
		"nvme3n1":   "Microsoft NVMe Direct Disk Cache\n",
		"sdb":       "Microsoft NVMe Direct Disk\n",
	} {
		treetest.Write(t, dir, "/sys/block/"+name+"/device/model", 0o444, model)
	}
	got, err := Read(tree.New(dir), []mountinfo.Mount{
		{Root: "/", Point: "/var/lib/containerd"},
		{Root: "/nodeagent-local/pods", Point: "/var/lib/kubelet/pods"},
		{Root: "/nodeagent-local/pods/1/volumes/a", Point: "/var/lib/kubelet/pods/1/volume-subpaths/a/0"},
	})
	want := facts.LocalDisks{Devices: []string{"/dev/nvme1n1", "/dev/nvme2n1"}, MountPoints: []string{"/var/lib/kubelet/pods"}}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}
