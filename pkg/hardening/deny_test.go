package hardening

import (
	"testing"

	"github.com/nodeagent/nodeagent/internal/feature"
	"github.com/nodeagent/nodeagent/internal/feature/featuretest"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/paths"
)

func TestDeniedModules(t *testing.T) {
	got := render(Config{DenyModules: []string{"usb-storage", "usb_storage"}}, nil)
	got.Expect(t)
	if f := got.File(paths.DeniedModules); !f.Deliver || string(f.Content) != desired.Header+"blacklist usb_storage\ninstall usb_storage /bin/false\nsoftdep usb_storage pre:\n" {
		t.Errorf("delivered: %v\n%s", f.Deliver, f.Content)
	}

	render(Config{KernelModules: []string{"ip_vs"}, DenyModules: []string{"ip-vs", "overlay", "br-netfilter", "sctp\ninstall", "*", "udf", "squashfs"}}, nil).Expect(t,
		"error: denyModules[0]…in kernelModules too", "error: denyModules[1]…containerd", "error: denyModules[2]…kubeadm",
		"error: denyModules[3]…not a kernel module's name", "error: denyModules[4]…not a kernel module's name",
		"warning: denyModules[5]…Azure", "warning: denyModules[6]…system extensions")

	featuretest.Render(func(in feature.Input, out *desired.State, r diag.Report) {
		out.Disks = []desired.Disk{{Filesystem: "xfs"}}
		Config{DenyModules: []string{"squashfs", "xfs"}}.Render(in, out, r)
	}, feature.Input{Facts: facts.Facts{OS: "Flatcar Container Linux by Kinvolk 4152.2.1"}}).Expect(t, "error…system extensions", "error…a data disk")
}
