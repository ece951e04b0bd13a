package disks

import (
	"slices"
	"strings"
	"testing"

	"github.com/coreos/go-systemd/v22/unit"
	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/nodeagent/nodeagent/internal/feature"
	"github.com/nodeagent/nodeagent/internal/feature/featuretest"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/spec"
)

const kubeletDropIn = desired.UnitDir + "/kubelet.service.d/" + dropIn

func render(c Config, f facts.Facts) featuretest.Result {
	return featuretest.Render(c.Render, feature.Input{Node: spec.Node{Role: spec.RoleControlPlane}, Facts: f})
}

func TestNoDisks(t *testing.T) {
	if diff := cmp.Diff(desired.State{}, render(Config{}, facts.Facts{}).State); diff != "" {
		t.Error(diff)
	}
}

func TestUnits(t *testing.T) {
	got := render(Config{ControlPlane: true, Data: []Disk{
		{LUN: 9, Label: "b", MountPoint: "/srv"},
		{LUN: 5, Label: "data", MountPoint: "/mnt/my-data/", Filesystem: "xfs", Options: []string{"noatime", "logbufs=8"}},
	}}, facts.Facts{})
	got.Expect(t)
	users := []string{"containerd.service", "kubelet.service"}
	if diff := cmp.Diff([]desired.Disk{
		{LUN: 0, Label: "etcd_disk", Filesystem: "ext4", MountPoint: "/var/lib/etcddisk", Users: users},
		{LUN: 1, Label: "containerd_disk", Filesystem: "ext4", MountPoint: "/var/lib/containerd", Users: users},
		{LUN: 2, Label: "kubelet_disk", Filesystem: "ext4", MountPoint: "/var/lib/kubelet", Users: users},
		{LUN: 5, Label: "data", Filesystem: "xfs", MountPoint: "/mnt/my-data", Options: []string{"noatime", "logbufs=8"}, Users: users},
		{LUN: 9, Label: "b", Filesystem: "ext4", MountPoint: "/srv", Users: users},
	}, got.Disks); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff(`[Unit]
Description=Data disk data
DefaultDependencies=no
After=nodeagent.service
Conflicts=umount.target
Before=umount.target

[Mount]
What=/run/nodeagent/disks/data
Where=/mnt/my-data
Type=xfs
Options=noatime,logbufs=8
`, got.Text(desired.UnitDir+`/mnt-my\x2ddata.mount`)); diff != "" {
		t.Error(diff)
	}
	const mounts = `var-lib-etcddisk.mount var-lib-containerd.mount var-lib-kubelet.mount mnt-my\x2ddata.mount srv.mount`
	for _, service := range users {
		if text := got.Text(desired.UnitDir + "/" + service + ".d/" + dropIn); text != "[Unit]\nRequires="+mounts+"\nAfter="+mounts+"\n" {
			t.Errorf("%s:\n%s", service, text)
		}
	}
	for _, f := range got.Files {
		if !f.Deliver || len(f.Effects) > 0 {
			t.Errorf("%s: Deliver %v, Effects %v", f.Path, f.Deliver, f.Effects)
		}
	}
}

func TestNewDiskWaitsForTheNextBoot(t *testing.T) {
	c := Config{ControlPlane: true}
	got := render(c, facts.Facts{MountsFrozen: true, MountPoints: []string{"/var/lib/kubelet", "/", "/var/lib/etcddisk"}})
	got.Expect(t, "note: controlPlane: the disk at LUN 1 waits for the next boot")
	if len(got.Disks) != 2 || len(got.Files) != 4 || strings.Contains(got.Text(kubeletDropIn), "containerd") {
		t.Errorf("got %+v, %d files and %s", got.Disks, len(got.Files), got.Text(kubeletDropIn))
	}
	if got := render(c, facts.Facts{MountsFrozen: true}); len(got.Files) > 0 {
		t.Errorf("no disk, but %s", got.Files[0].Path)
	}
}

func TestProblems(t *testing.T) {
	expect := func(change func(*Disk), want ...string) {
		t.Helper()
		d := Disk{LUN: 3, Label: "data", MountPoint: "/mnt/data"}
		change(&d)
		render(Config{ControlPlane: true, Data: []Disk{d}}, facts.Facts{}).Expect(t, want...)
	}
	for want, change := range map[string]func(*Disk){
		"error: data[0].lun: 64":             func(d *Disk) { d.LUN = 64 },
		"error: data[0].lun: -1":             func(d *Disk) { d.LUN = -1 },
		`error…also that of the disk "etcd_`: func(d *Disk) { d.LUN = 0 },
		"error…also the label":               func(d *Disk) { d.Label = "etcd_disk" },
		"error…16 characters":                func(d *Disk) { d.Label = strings.Repeat("a", 17) },
		"error…12 characters":                func(d *Disk) { d.Label, d.Filesystem = strings.Repeat("a", 13), "xfs" },
		`error…"" is not a usable label`:     func(d *Disk) { d.Label = "" },
		`error…".." is not a usable label`:   func(d *Disk) { d.Label = ".." },
		"error…one of the system's":          func(d *Disk) { d.Label = "ROOT" },
		"error: data[0].filesystem":          func(d *Disk) { d.Filesystem = "btrfs" },
		"error…is mounted on":                func(d *Disk) { d.MountPoint = "/var/lib/kubelet/" },
		"error…lies inside":                  func(d *Disk) { d.MountPoint = "/var/lib/kubelet/pods/x" },
		`error…"data" is not a plain`:        func(d *Disk) { d.MountPoint = "data" },
		`error…"/mnt/../etc" is not a plain`: func(d *Disk) { d.MountPoint = "/mnt/../etc" },
		"error…has a character":              func(d *Disk) { d.MountPoint = "/mnt/%h" },
		"error…too long":                     func(d *Disk) { d.MountPoint = "/mnt/" + strings.Repeat("-", 70) },
		"error: data[0].options[0]: …is not": func(d *Disk) { d.Options = []string{"noatime,ro"} },
		"error…does not apply":               func(d *Disk) { d.Options = []string{"nofail"} },
	} {
		expect(change, want)
	}
	expect(func(d *Disk) { d.MountPoint, d.Label = "/var/lib/kubelet2", strings.Repeat("a", 16) })
	for _, dir := range []string{"/", "/usr", "/usr/local", "/etc", "/run/x", "/var", "/var/lib", "/var/lib/nodeagent", "/var/log", "/opt", "/teleport"} {
		render(Config{Data: []Disk{{Label: "a", MountPoint: dir}}}, facts.Facts{}).Expect(t, "error: data[0].mountPoint: …would hide")
	}
	featuretest.Render(Config{ControlPlane: true}.Render, feature.Input{}).Expect(t, "warning…this worker")
}

func TestOptions(t *testing.T) {
	for _, tt := range []struct {
		filesystem, dir, options string
		want                     []string
	}{
		{"ext4", "/srv", "errors=remount-ro commit=30 noexec", nil},
		{"xfs", "/var/lib/containerd", "prjquota allocsize=64k users exec", nil},
		{"xfs", "/srv", "errors=remount-ro", []string{`error: data[0].options[0]: xfs has no mount option "errors"…another filesystem`}},
		{"ext4", "/srv", "noatiem", []string{`error…did you mean "noatime"`}},
		{"ext4", "/srv", "commit=30s noatime=1", []string{"error…the value is wrong", "error…not wanted"}},
		{"ext4", "/srv", "data=journal delalloc", []string{"error: data[0].options[1]: …both"}},
		{"ext4", "/srv", "prjquota", []string{"warning…may not mount"}},
		{"ext4", "/var/lib/containerd", "nodev noexec", []string{"error: data[0].options[1]: …cannot be noexec"}},
		{"ext4", "/opt/cni", "user", []string{"error…network plugins"}},
		{"ext4", "/var/lib/kubelet", "noexec", []string{"warning…emptyDir"}},
		{"ext4", "/var/lib/kubelet", "nodev nosymfollow", []string{"warning: data[0].options[1]: …symbolic links"}},
		{"ext4", "/srv", "nosymfollow", nil},
	} {
		c := Config{Data: []Disk{{Label: "a", MountPoint: tt.dir, Filesystem: tt.filesystem, Options: strings.Fields(tt.options)}}}
		render(c, facts.Facts{}).Expect(t, tt.want...)
	}
}

func TestAcceptedDisksReadBack(t *testing.T) {
	text := rapid.OneOf(rapid.StringMatching(`[a-z][a-z._-]{0,5}`), rapid.StringMatching(`a[ -~\n]{1,2}`))
	featuretest.Property(t, func(t *rapid.T) {
		d := Disk{Label: text.Draw(t, "label"), MountPoint: "/mnt/" + text.Draw(t, "dir") + "x", Options: []string{"comment=" + text.Draw(t, "option")}}
		got := render(Config{Data: []Disk{d}}, facts.Facts{})
		if len(got.Problems) > 0 {
			return
		}
		options, err := unit.DeserializeOptions(strings.NewReader(string(got.Files[0].Content)))
		for name, value := range map[string]string{"What": desired.DiskLinkDir + "/" + d.Label, "Where": d.MountPoint, "Options": d.Options[0]} {
			if strings.Contains(value, "%") || !slices.ContainsFunc(options, unit.NewUnitOption("Mount", name, value).Match) {
				t.Fatalf("%s=%s does not read back from %s (%v)", name, value, got.Files[0].Content, err)
			}
		}
	})
}
