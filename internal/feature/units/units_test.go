package units_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/nodeagent/nodeagent/internal/feature"
	"github.com/nodeagent/nodeagent/internal/feature/featuretest"
	"github.com/nodeagent/nodeagent/internal/feature/units"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/systemd"
)

const (
	install = "\n[Install]\nWantedBy=multi-user.target\n"
	command = "[Service]\nExecStart=/usr/bin/true\n"
)

func render(c units.Config) featuretest.Result {
	in := feature.Input{Facts: featuretest.Machine(c.Needs(), map[string]string{
		"/usr/lib/systemd/system/iscsid.service": command + "Type=notify\n" + install + "Also=iscsid.socket\n",
		"/usr/lib/systemd/system/fsck.service":   command + "Type=oneshot\n",
		"/usr/lib/systemd/system/getty@.service": command + "[Install]\nWantedBy=getty.target\n",
	})}
	c.Share(&in)
	return featuretest.Render(func(in feature.Input, out *desired.State, r diag.Report) {
		systemd.Render(out)
		out.Units = append(out.Units, desired.Unit{Name: "update-engine.service", Masked: true})
		c.Render(in, out, r)
	}, in)
}

func enabled(text string) units.Unit { return units.Unit{Content: &text, Enabled: new(true)} }

func dropIn(text string) units.Unit {
	return units.Unit{DropIns: map[string]string{"50-shop.conf": text}}
}

func TestEnabling(t *testing.T) {
	multiUser := []string{"multi-user.target.wants"}
	for name, test := range map[string]struct {
		unit units.Unit
		want desired.Unit
	}{
		"script.service": {enabled(command + install), desired.Unit{LinkedIn: multiUser}},
		"crlf.service":   {enabled(strings.ReplaceAll("\ufeff# why\n\n"+command+install, "\n", "\r\n")), desired.Unit{LinkedIn: multiUser}},
		"daemon.service": {enabled(command + "Restart=always\n" + install), desired.Unit{LinkedIn: multiUser, Running: true}},
		"maybe.service":  {enabled("[Unit]\nConditionPathExists=/x\n" + command + "Restart=always\n" + install), desired.Unit{LinkedIn: multiUser}},
		"daily.timer": {
			enabled("[Timer]\nOnCalendar=daily\n[Install]\nWantedBy=timers.target\n"),
			desired.Unit{LinkedIn: []string{"timers.target.wants"}, Running: true},
		},
		"setup.service": {
			enabled(command + "[Install]\nWantedBy=a.target\nWantedBy=\nWantedBy=b.target \\\n c.target\nRequiredBy=kubelet.service\n"),
			desired.Unit{LinkedIn: []string{"b.target.wants", "c.target.wants", "kubelet.service.requires"}},
		},
		"getty@tty2.service": {units.Unit{Enabled: new(true)}, desired.Unit{LinkedIn: []string{"getty.target.wants"}}},
		"getty@tty1.service": {units.Unit{Enabled: new(false)}, desired.Unit{LinkedIn: []string{"getty.target.wants"}, Disabled: true}},
	} {
		got := render(units.Config{name: test.unit})
		got.Expect(t)
		test.want.Name, test.want.Custom, test.want.NoBootWait = name, true, true
		if diff := cmp.Diff(test.want, got.Units[len(got.Units)-1]); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
		if text := test.unit.Content; text != nil && got.Text(desired.UnitDir+"/"+name) != *text {
			t.Errorf("%s is not written as it was given", name)
		}
	}
}

func TestRestarts(t *testing.T) {
	nice := dropIn("[Service]\nNice=5\n")
	got := render(units.Config{
		"iscsid.service": nice, desired.Containerd: nice, "fsck.service": nice, "dbus.service": nice, desired.Nodeagent: nice,
		"getty@.service": nice, "getty@tty2.service": {Enabled: new(true)}, "system.slice": dropIn("[Slice]\nMemoryMin=1G\n"),
	})
	got.Expect(t, "note: dbus.service: …next starts", "note: nodeagent.service: …next starts", "note: system.slice: …next starts")
	for unit, want := range map[string]string{
		"iscsid.service": "iscsid.service", desired.Containerd: desired.Containerd, "getty@.service": "getty@tty2.service",
		"fsck.service": "", "dbus.service": "", desired.Nodeagent: "", "system.slice": "",
	} {
		file := got.File(desired.UnitDir + "/" + unit + ".d/50-shop.conf")
		var restarted string
		for _, effect := range file.Effects {
			restarted += effect.Unit
		}
		if file.Path == "" || restarted != want {
			t.Errorf("the drop-in %q of %s restarts %q", file.Path, unit, restarted)
		}
	}
}

func TestProblems(t *testing.T) {
	for want, c := range map[string]units.Config{
		`error: …did you mean "a.service"`:   {"a": enabled(command + install)},
		"error: …not a unit's name":          {"../a.service": enabled(command + install)},
		"error: …only dropIns":               {desired.Kubelet: enabled(command + install)},
		"error: …kubeadm.service is set up":  {"kubeadm.service": {Enabled: new(false)}},
		"error: …is masked…maskUnits":        {"update-engine.service": {Enabled: new(true)}},
		"error: …has no unit":                {"iscsi.service": {Enabled: new(true)}},
		"error: …nothing would start":        {"a.service": enabled(command)},
		"error: …a@one.service":              {"a@.service": enabled(command + install)},
		"error: …no ExecStart":               {"a.service": enabled("[Service]\nExecstart=/x\n" + install)},
		"error: …sets nothing":               {"a.service": {Content: new("")}},
		"error: …not a unit's text":          {"a.service": enabled(command + "echo two\n" + install)},
		`error: …did you mean "Service"`:     {"a.service": dropIn("[service]\nNice=1\n")},
		`error: …ignores the section "Timer`: {"a.service": dropIn("[Timer]\nOnCalendar=daily\n")},
		"error: …not a drop-in's name":       {"a.service": {DropIns: map[string]string{"50-shop": command}}},
		"error: …is nodeagent's":             {desired.Kubelet: {DropIns: map[string]string{"50-nodeagent.conf": command}}},
		"warning: …changes nothing":          {"a.service": {}},
		"note: …give iscsid.socket an entry": {"iscsid.service": {Enabled: new(true)}},
	} {
		render(c).Expect(t, want)
	}
}

func TestOrderingCycles(t *testing.T) {
	ordered := func(lines string) units.Unit { return enabled("[Unit]\n" + lines + "\n" + command + install) }
	for _, lines := range []string{
		"After=containerd.service", "After=containerd.service\nBefore=kubelet.service", "Before=nodeagent.service",
		"After=multi-user.target kubeadm.service", "DefaultDependencies=no\nBefore=sysinit.target", "After=a.service",
	} {
		render(units.Config{"a.service": ordered(lines)}).Expect(t)
	}
	for lines, want := range map[string]string{
		"After=containerd.service\nBefore=nodeagent.service": "nodeagent.service starts before containerd.service starts before a.service",
		"After=multi-user.target\nBefore=kubelet.service":    "kubelet.service starts before multi-user.target",
		"Before=sysinit.target":                              "basic.target starts before a.service",
	} {
		render(units.Config{"a.service": ordered(lines)}).Expect(t, "error: a.service: …wait for itself…"+want)
	}
	render(units.Config{"a.service": ordered("After=kubelet.service"), desired.Containerd: dropIn("[Unit]\nAfter=a.service\n")}).
		Expect(t, "error: a.service: …wait for itself")
}
