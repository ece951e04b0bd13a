package compare_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/nodeagent/nodeagent/internal/compile/compare"
	"github.com/nodeagent/nodeagent/internal/config"
	"github.com/nodeagent/nodeagent/internal/host/gather"
)

func side(t *testing.T, body string) compare.Side {
	t.Helper()
	loaded := config.Load([]config.Source{{Name: "a", Data: []byte("apiVersion: nodeagent/v1\nkind: NodeConfig\n" + body)}})
	s := compare.Compile(loaded, gather.Offline(gather.Stated{CPUs: 4, MemoryBytes: 16 << 30}))
	if errs := s.Compiled.Problems.Errors(); len(errs) > 0 {
		t.Fatal(errs)
	}
	return s
}

func TestNeeds(t *testing.T) {
	const (
		disk   = "disks: {data: [{lun: 0, label: a, mountPoint: /var/lib/a}]}"
		static = "kubelet: {config: {cpuManagerPolicy: static}"
	)
	for _, c := range []struct {
		old, next string
		needs     compare.Need
		effect    string
	}{
		{"", "node: {role: worker}", compare.Nothing, ""},
		{"node: {taints: ['a:NoSchedule', 'b:NoSchedule']}", "node: {taints: ['a:NoSchedule', 'b:NoSchedule']}\n", compare.Nothing, ""},
		{"", "kubelet: {maxPods: 50}", compare.InPlace, "restart kubelet.service"},
		{"", "memory: {transparentHugePages: never}", compare.InPlace, ""},
		{"memory: {hugePages: {2Mi: 1Gi}}", "", compare.InPlace, "restart kubelet.service"},
		{"", "hardening: {maskUnits: {a.service: true}}", compare.InPlace, "stop a.service"},
		{"", "azure: {}", compare.InPlace, ""},
		{"trust: {certificates: {a: {file: /a}}}", "trust: {certificates: {a: {file: /b}}}", compare.InPlace, ""},
		{"", "report: {node: true}\nnode: {labels: {a: b}}", compare.InPlace, "reload systemd's units"},
		{"", "disks: {local: {use: [logs]}}", compare.Reboot, "reload systemd's units"},
		{disk, "", compare.Reboot, "reload systemd's units"},
		{"", static + "}", compare.Reboot, "restart kubelet.service"},
		{static + "}", static + ", maxPods: 50}", compare.InPlace, "restart kubelet.service"},
		{static + "}", static + ", systemReserved: {cpu: '1'}}", compare.Reboot, "restart kubelet.service"},
		{"", disk, compare.NewNodes, "reload systemd's units"},
		{"", "node: {labels: {a: b}}", compare.NewNodes, ""},
		{"", "report: {node: true}\nnode: {taints: ['a:NoSchedule']}", compare.NewNodes, "reload systemd's units"},
		{"profile: upstream\nnode: {pool: a}", "profile: upstream\nnode: {pool: b}", compare.NewNodes, ""},
	} {
		old, next := side(t, c.old), side(t, c.next)
		d := compare.Between(old, next)
		needs := compare.Nothing
		if len(d.Changes) > 0 {
			needs = compare.InPlace
		}
		for _, reason := range compare.Reasons(old, next) {
			needs = compare.Most(needs, reason.Needs)
		}
		if effects := fmt.Sprint(d.Effects); needs != c.needs || !strings.Contains(effects, c.effect) || c.effect == "" && effects != "[]" {
			t.Errorf("from %q to %q: got %s with %s, want %s with %q", c.old, c.next, needs, effects, c.needs, c.effect)
		}
	}
}
