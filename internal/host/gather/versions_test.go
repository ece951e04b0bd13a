package gather

import (
	"context"
	"errors"
	"os"
	"runtime/debug"
	"testing"
	"time"

	"github.com/nodeagent/nodeagent/internal/model/facts"
)

func TestLocate(t *testing.T) {
	const (
		stock   = "/usr/lib/systemd/system/containerd.service"
		dropIns = "/etc/systemd/system/containerd.service.d/"
		runsUsr = "[Service]\nExecStartPre=/opt/bin/containerd x\nExecStart=/usr/bin/containerd --config x\n#ExecStart=/opt/bin/containerd\n"
		runsOpt = "[Service]\nExecStart=\nExecStart = -/opt/bin/containerd \\\n --config x\n"
	)
	tests := []struct {
		name  string
		units files
		want  string
	}{
		{"no unit", nil, "/opt/bin/containerd"},
		{"the stock unit", files{stock: runsUsr, dropIns + "10-limits.conf": "[Service]\nLimitNOFILE=1\n"}, "/usr/bin/containerd"},
		{"the image's drop-in", files{stock: runsUsr, dropIns + "10-opt.conf": runsOpt}, "/opt/bin/containerd"},
		{"the last drop-in", files{dropIns + "10-opt.conf": runsOpt, stock + ".d/20-usr.conf": runsUsr}, "/usr/bin/containerd"},
		{"a masked drop-in", files{stock: runsUsr, stock + ".d/10-opt.conf": runsOpt, dropIns + "10-opt.conf": "-> /dev/null"}, "/usr/bin/containerd"},
		{"our own drop-in", files{stock: runsUsr, dropIns + "50-nodeagent.conf": runsOpt}, "/usr/bin/containerd"},
		{"a wrapper", files{stock: "[Service]\nExecStart=/usr/bin/env containerd\n", "/usr/bin/env": "e"}, "/opt/bin/containerd"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			root := files{"/opt/bin/containerd": "a", "/usr/bin/containerd": "b"}.tree(t)
			tt.units.write(t, root)
			if got := containerd.locate(root); got != tt.want {
				t.Errorf("got %q, want %q", got, tt.want)
			}
		})
	}
}

func TestAStatedVersionIsNotAskedFor(t *testing.T) {
	m := node(t, nil)
	m.run = func(context.Context, time.Duration, string, ...string) ([]byte, error) {
		return nil, errors.New("it was started")
	}
	stated := sized
	stated.Containerd = &facts.Version{Major: 2, Minor: 2}
	_, err := m.gather(t.Context(), Options{Stated: stated})
	wantUnknown(t, err, "cannot read the version of kubelet: it was started")

	stated.Kubelet = &facts.Version{Major: 1, Minor: 35}
	f, err := m.gather(t.Context(), Options{Stated: stated})
	if want := (facts.Program{Path: "/opt/bin/kubelet", Version: *stated.Kubelet}); err != nil || f.Kubelet != want {
		t.Errorf("got %+v, %v", f.Kubelet, err)
	}
}

func TestANodeNeedsBothPrograms(t *testing.T) {
	m := node(t, nil)
	if err := os.Remove(m.root.Host("/opt/bin/kubelet")); err != nil {
		t.Fatal(err)
	}
	f, err := m.gather(t.Context(), Options{Stated: sized})
	wantUnknown(t, err, "kubelet is not installed")
	if !f.Kubelet.Assumed || f.Containerd.Version.Major != 2 || len(f.MountPoints) == 0 {
		t.Errorf("the other facts are missing: %+v", f)
	}
}

func TestNothingRunsBelowARoot(t *testing.T) {
	m := node(t, nil)
	m.live = false
	f, err := m.gather(t.Context(), Options{Stated: sized})
	want := facts.Program{Path: "/opt/bin/kubelet", Version: facts.DefaultKubelet, Assumed: true}
	if err != nil || f.Kubelet != want {
		t.Errorf("got %+v, %v", f.Kubelet, err)
	}
}

func TestVersionInBuildInfo(t *testing.T) {
	const v2 = "github.com/containerd/containerd/v2"
	tests := []struct {
		program                        program
		module, version, ldflags, want string
	}{
		{containerd, v2, "(devel)", "-X " + v2 + "/version.Version=v2.1.5 -X " + v2 + "/version.Revision=1.2", "2.1.5"},
		{containerd, v2, "v2.1.4", "-X=" + v2 + "/version.Version=2.1.5+azure", "2.1.5"},
		{containerd, v2, "v2.2.1+dirty", "", "2.2.1"},
		{containerd, v2, "v2.0.0-20250101000000-abcdefabcdef", "", ""},
		{containerd, "example.com/wrapper", "v1.2.3", "", ""},
		{kubelet, "k8s.io/kubernetes", "(devel)", "-X 'k8s.io/component-base/version.gitVersion=v1.30.3'", "1.30.3"},
		{kubelet, "k8s.io/kubernetes", "(devel)", "-X 'k8s.io/component-base/version.gitVersion=v0.0.0-master'", ""},
		{kubelet, "k8s.io/kubernetes", "(devel)", "", ""},
	}
	for _, tt := range tests {
		version, ok := tt.program.versionIn(&debug.BuildInfo{
			Main:     debug.Module{Path: tt.module, Version: tt.version},
			Settings: []debug.BuildSetting{{Key: "-ldflags", Value: tt.ldflags}},
		})
		if ok != (tt.want != "") || ok && version.String() != tt.want {
			t.Errorf("%s %s %s: got %v, %t; want %q", tt.module, tt.version, tt.ldflags, version, ok, tt.want)
		}
	}
}

func FuzzVersionText(f *testing.F) {
	f.Add("containerd github.com/containerd/containerd 1.6.20~ds1 1.6.20~ds1-1+b1")
	f.Add("-X 'k8s.io/component-base/version.gitVersion=v1.30.3'")
	f.Fuzz(func(t *testing.T, text string) {
		printed, printedOK := firstVersion(text)
		built, builtOK := kubelet.versionIn(&debug.BuildInfo{
			Main:     debug.Module{Path: kubelet.module},
			Settings: []debug.BuildSetting{{Key: "-ldflags", Value: text}},
		})
		if printedOK != (printed.Major > 0) || builtOK != (built.Major > 0) {
			t.Errorf("got %v, %t and %v, %t", printed, printedOK, built, builtOK)
		}
	})
}
