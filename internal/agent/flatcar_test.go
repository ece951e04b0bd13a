package agent_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/nodeagent/nodeagent/internal/agent/report"
	"github.com/nodeagent/nodeagent/internal/host/treetest"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/fault"
	"github.com/nodeagent/nodeagent/systemd"
)

func TestSELinuxModeFollowsTheTransaction(t *testing.T) {
	const enforcing = "hardening: {selinux: enforcing}\n"
	onVM(t, func(t *testing.T, v *vm) {
		wantMode := func(when, want string) {
			t.Helper()
			if got, _ := v.node.Sysctl(desired.SELinuxEnforce); facts.SELinuxMode(got) != want || !strings.Contains(v.read("/etc/selinux/config"), "SELINUX="+want) {
				t.Fatalf("%s the kernel has %q, and the file:\n%s", when, got, v.read("/etc/selinux/config"))
			}
		}
		treetest.Write(t, v.dir, "/etc/selinux/config", 0o644, "SELINUX=permissive\nSELINUXTYPE=mcs\n")
		v.join(enforcing)
		wantMode("after the first boot", "enforcing")

		v.configure("")
		v.want(v.apply(), report.Changed, "")
		wantMode("without the key", "permissive")

		v.configure(enforcing + poisoned)
		v.want(v.apply(), report.RolledBack, fault.Unhealthy)
		wantMode("after a failed apply", "permissive")

		v.configure(enforcing)
		v.want(v.apply(), report.Changed, "")
		wantMode("after an apply", "enforcing")
		v.want(v.Rollback(t.Context(), false), report.Changed, "")
		wantMode("after a rollback", "permissive")
	})
}

func TestEnforcingThatStopsTheKubeletIsUndone(t *testing.T) {
	onVM(t, func(t *testing.T, v *vm) {
		v.join("")
		v.node.Intercept = func(op, name string) error {
			if op == "sysctl" && name == desired.SELinuxEnforce {
				delete(v.node.Running, desired.Kubelet)
			}
			return nil
		}
		v.configure("hardening: {selinux: enforcing}\n")
		v.want(v.apply(), report.RolledBack, fault.Unhealthy)
		if got := v.node.Sysctls[desired.SELinuxEnforce]; got != "0" {
			t.Errorf("the mode is %q", got)
		}
	})
}

func TestGroupThatTheImageKeepsIsNotClaimed(t *testing.T) {
	onVM(t, func(t *testing.T, v *vm) {
		v.write("/etc/group", "wheel:x:10:root,core\nrkt:x:251:core\n")
		v.write(facts.ImageGroups, "wheel:x:10:root,core\n")
		v.configure("")
		plan := text(v.Inspect(t.Context(), nil).Plan)
		if strings.Contains(plan, "core leaves wheel") || !strings.Contains(plan, "core stays in wheel") || !strings.Contains(plan, "core leaves rkt") {
			t.Error(plan)
		}
	})
}

func TestFirstReleasesTeleportUnitIsReplacedWithoutARestart(t *testing.T) {
	unit := systemd.File("teleport.service")
	old := strings.Replace(string(unit.Content), "/opt/bin/nodeagent hook teleport-reload", "/usr/bin/kill -HUP $MAINPID", 1)
	onVM(t, func(t *testing.T, v *vm) {
		treetest.Write(t, v.dir, unit.Path, 0o644, old) // as render delivered it
		v.join(teleport)
		v.wantIn(unit.Path, "teleport-reload")

		for content, want := range map[string][]string{
			old:                     {"daemon-reload"},
			old + "# someone's own": {"daemon-reload", "queue restart teleport.service"},
		} {
			treetest.Write(t, v.dir, unit.Path, 0o644, content)
			v.node.Calls = nil
			if v.want(v.apply(), report.Changed, ""); !slices.Equal(v.node.Calls, want) {
				t.Errorf("did %q, want %q", v.node.Calls, want)
			}
		}

		v.configure("")
		v.want(v.apply(), report.Changed, "")
		if left := v.read(unit.Path); left != "" {
			t.Errorf("switching Teleport off leaves:\n%s", left)
		}
	})
}

func TestTeleportIsReloadedDuringAReload(t *testing.T) {
	onVM(t, func(t *testing.T, v *vm) {
		v.join(teleport)
		v.node.States["teleport.service"] = "reloading/reload"
		v.node.Calls = nil
		v.write(tokenFile, "second-token")
		if v.want(v.apply(), report.Changed, ""); !slices.Equal(v.node.Calls, []string{"queue reload teleport.service"}) {
			t.Errorf("did %q", v.node.Calls)
		}
	})
}
