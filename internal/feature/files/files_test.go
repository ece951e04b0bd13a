package files_test

import (
	"io/fs"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/nodeagent/nodeagent/internal/feature"
	"github.com/nodeagent/nodeagent/internal/feature/featuretest"
	"github.com/nodeagent/nodeagent/internal/feature/files"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/spec"
)

const motd = "/etc/motd.d/50-shop.conf"

func render(c files.Config) featuretest.Result {
	machine := featuretest.Machine(c.Needs(), map[string]string{
		"/etc/passwd":                  "shipper:x:1001:1001::/home/shipper:/bin/sh\n",
		"/usr/share/baselayout/passwd": "core:x:500:500::/home/core:/bin/bash\nshipper:x:7:7:::\n",
		facts.ImageGroups:              "docker:x:233:core\n",
	})
	return featuretest.Render(func(in feature.Input, out *desired.State, r diag.Report) {
		out.Files = []desired.File{{Path: "/etc/audit/rules.d/99-default.rules"}}
		c.Render(in, out, r)
	}, feature.Input{Facts: machine})
}

func TestFiles(t *testing.T) {
	const text = "50% of $HOME, \"quoted\" {{ x }}\r\nno last newline"
	got := render(files.Config{
		motd:                 {Content: new(text)},
		"/etc/empty":         {Content: new(""), Mode: "755", Owner: "core"},
		"/etc/shipper/token": {Secret: spec.NewSecret("hunter2\n"), Owner: "shipper:docker", Restart: []string{"shipper.service"}},
	})
	got.Expect(t)
	want := []desired.File{
		{Path: "/etc/empty", Mode: 0o755, Content: []byte{}, Owner: desired.Owner{UID: 500}, Custom: true},
		{Path: motd, Mode: 0o644, Content: []byte(text), Custom: true},
		{
			Path: "/etc/shipper/token", Mode: 0o600, Content: []byte("hunter2\n"), Display: []byte(desired.AllSecret), Custom: true,
			Owner: desired.Owner{UID: 1001, GID: 233}, Effects: []desired.Effect{{Action: desired.Restart, Unit: "shipper.service"}},
		},
	}
	if diff := cmp.Diff(want, got.Files[1:]); diff != "" {
		t.Error(diff)
	}
}

func TestRefusedPaths(t *testing.T) {
	for name, want := range map[string]string{
		"etc/x":                                   "clean, absolute",
		"/etc/x/":                                 "clean, absolute",
		"/etc/../usr/x":                           "clean, absolute",
		"/etc/a\nb":                               "clean, absolute",
		"/usr/local/bin/x":                        "read-only image…/opt/bin",
		"/run/x":                                  "does not survive a boot",
		"/etc/nodeagent/config.d/x.yaml":          "nodeagent's",
		"/opt/bin/nodeagent":                      "nodeagent's",
		"/etc/containerd/certs.d/a/hosts.toml":    "nodeagent's…containerd section",
		"/etc/containerd":                         "is a directory",
		"/etc/hosts":                              "line by line",
		"/etc/kubeadm.yml":                        "Cluster API's",
		"/etc/kubernetes/pki/ca.key":              "Cluster API's",
		"/etc/kubernetes/super-admin.conf":        "kubeadm's",
		"/var/lib/kubelet/config.yaml":            "kubeadm's…kubelet section",
		"/etc/systemd/system/a.service":           "units section",
		"/etc/systemd/system/a.service.d/10.conf": "units section",
		"/etc/audit/rules.d/99-default.rules":     "another section",
		"/etc/audit/rules.d":                      "in the way of",
		motd + "/x":                               "below the file",
	} {
		t.Run(name, func(t *testing.T) {
			render(files.Config{name: {Content: new("")}, motd: {Content: new("")}}).Expect(t, "error: …"+want)
		})
	}
	for _, name := range []string{
		"/etc/kubernetes/pki/oidc-ca.crt", "/etc/kubernetes/manifests/kube-vip.yaml", "/etc/hosts.allow", "/usrdata/x",
		"/etc/systemd/system/service.d/10-all.conf", "/var/lib/kubelet/seccomp/audit.json", "/etc/a b/[c]*",
	} {
		render(files.Config{name: {Content: new("")}}).Expect(t)
	}
}

func TestModes(t *testing.T) {
	for text, want := range map[string]fs.FileMode{"0644": 0o644, "644": 0o644, "0o750": 0o750, "0420": 0o420, "0000": 0} {
		got := render(files.Config{motd: {Content: new(""), Mode: text}})
		if got.Expect(t); got.File(motd).Mode != want {
			t.Errorf("%s gives %o", text, got.File(motd).Mode)
		}
	}
	for text, hint := range map[string]string{"420": `"0644"`, "493": `"0755"`, "256": `"0400"`, "4755": "like 0644", "rw-r--r--": "like 0644"} {
		render(files.Config{motd: {Content: new(""), Mode: text}}).Expect(t, "error: …mode…"+hint)
	}
}

func TestProblems(t *testing.T) {
	secret := spec.NewSecret("hunter2")
	for want, file := range map[string]files.File{
		"error: …neither content":          {},
		"error: …both content":             {Content: new(""), Secret: secret},
		"error: …read from the file":       {Secret: spec.Secret{File: motd}},
		"warning: …every user":             {Secret: secret, Mode: "0644"},
		"error: …no user nobody2":          {Secret: secret, Owner: "nobody2"},
		"error: …no group wheel":           {Secret: secret, Owner: "0:wheel"},
		"error: …not an owner":             {Secret: secret, Owner: "core:"},
		`error: …did you mean "a.service"`: {Secret: secret, Restart: []string{"a"}},
		"error: …wait for the run":         {Secret: secret, Restart: []string{desired.Nodeagent}},
		"error: …joins the node":           {Secret: secret, Restart: []string{"kubeadm.service"}},
		"error: …a mount unit":             {Secret: secret, Restart: []string{"data.mount"}},
	} {
		render(files.Config{motd: file}).Expect(t, want)
	}
}

func TestOfflineOwnerIsNotJudged(t *testing.T) {
	c := files.Config{motd: {Content: new(""), Owner: "shipper"}}
	featuretest.Render(c.Render, feature.Input{Facts: facts.Facts{Offline: true}}).Expect(t)
}
