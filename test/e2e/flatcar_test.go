//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"testing"

	"github.com/nodeagent/nodeagent/internal/diagnose/verify"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/fault"
	"github.com/nodeagent/nodeagent/test/lab"
)

const groupKept fault.Code = "GROUP_KEPT"

// findings runs verify, and leaves out what it says on every Flatcar node; testGroups checks that.
func (n node) findings(t *testing.T, exitCode int) []verify.Finding {
	t.Helper()
	return withoutKeptGroups(decode[verify.Report](t, n, exitCode, "nodeagent verify -o json").Findings)
}

func withoutKeptGroups(findings []verify.Finding) []verify.Finding {
	return slices.DeleteFunc(findings, func(f verify.Finding) bool { return f.Code == groupKept })
}

func testGroups(t *testing.T, n node) {
	contains(t, "core's groups", n.Run("id -Gn core"), "docker", "wheel")
	plan := n.Run("nodeagent plan 2>&1")
	contains(t, "plan", plan, "core stays in docker and wheel: the read-only /usr/share/baselayout/group")
	lacks(t, "what plan and the boot said", plan+n.Run("journalctl -b -u nodeagent"), "core leaves")

	var kept []string
	for _, f := range decode[verify.Report](t, n, 0, "nodeagent verify -o json").Findings {
		if f.Code == groupKept && f.Severity == diag.Warning {
			kept = append(kept, f.Subject)
		}
	}
	equal(t, "verify's warnings", kept, []string{"core in docker", "core in wheel"})
}

func testFloodingWatch(t *testing.T, n node) {
	const rules = "/etc/audit/rules.d/containerd.rules"
	n.mendWith(t, "rm "+rules)
	n.Put(lab.File{Path: rules, Content: "-w /var/lib/containerd/ -p rwxa -k containerd\n", Mode: 0o640})
	contains(t, "plan", n.Run("nodeagent plan 2>&1"), rules, "floods the log")
}

// testAudit41 orders the units as audit 4.1 does: auditd wants the rules, and comes before them.
func testAudit41(t *testing.T, n node) {
	const unit = "/run/systemd/system/auditd.service"
	n.layer(t, "auditd: {enabled: false}\n")
	n.nodeagent(t, "apply")
	n.mendWith(t, "rm "+unit+"; systemctl daemon-reload")
	n.Run(`sed -e '/^After=/s/ audit-rules.service//' -e 's/^Requires=audit-rules.service/Wants=audit-rules.service\nBefore=audit-rules.service/' \
		/usr/lib/systemd/system/auditd.service >` + unit + "; rm " + layerFile)

	empty(t, "warnings", n.nodeagent(t, "apply").Warnings)
	contains(t, "what auditd comes before", n.property("auditd", "Before"), "audit-rules.service")
	equal(t, "audit-rules' result", n.property("audit-rules", "Result"), "success")
	equal(t, "rules that are loaded twice", n.Run("auditctl -l | sort | uniq -d"), "")
	empty(t, "findings", n.findings(t, 0))
}

func testSELinuxWithoutPolicy(t *testing.T, n node) {
	n.layer(t, withEnforcing)
	contains(t, "apply", said(n.nodeagent(t, "apply")), "SELinux is not enforcing, because the kernel has loaded no policy")
	contains(t, "findings", fmt.Sprint(n.findings(t, 3)), "SELINUX_DIFFERS", "no policy is loaded")
}

// testEnforcing needs a first boot with SELinux in the kernel, withEnforcing and auditd.
func testEnforcing(t *testing.T, n node) {
	equal(t, "the mode", n.Run("getenforce"), "Enforcing")
	contains(t, "the boot's log", n.Run("journalctl -b -u nodeagent"), "SELinux mode (permissive -> enforcing)")
	n.Run("! dmesg --console-off")
	n.waitAudited("avc:  denied  { syslog_console }")

	n.mendWith(t, "nodeagent apply; grep -x 1 /sys/fs/selinux/enforce")
	n.Run("setenforce 0")
	contains(t, "findings", fmt.Sprint(n.findings(t, 3)), "SELINUX_DIFFERS", "permissive")
}

// testTeleportSession reloads Teleport twice while its first process drains.
func testTeleportSession(t *testing.T, n node) {
	n.Run("systemd-run --quiet --unit=session /opt/bin/teleport session")
	n.WaitFor("journalctl -b -q -o cat _SYSTEMD_UNIT=session.service | grep -q .")
	first := n.Run("cat /run/teleport.pid")
	n.layer(t, "")
	for _, value := range []string{"one", "two"} {
		n.putLayer("teleport: {labels: {change: " + value + "}}\n")
		n.nodeagent(t, "apply")
		n.waitTeleport(t, "the label "+value, func(s lab.TeleportStart) bool { return s.Reload && s.Labels["change"] == value })
	}
	equal(t, "the session", n.property("session", "ActiveState"), "active")
	n.Run("kill -0 " + first + "; systemctl stop session")

	n.WaitFor("! kill -0 " + first)
	n.WaitFor(`[ "$(systemctl show --value -p MainPID teleport)" = "$(cat /run/teleport.pid)" ]`)
	equal(t, "Teleport", n.property("teleport", "ActiveState"), "active")
}

// testOldTeleportUnit gives the running node the first release's unit, which signals the draining process.
func testOldTeleportUnit(t *testing.T, n node) {
	const unit = "/etc/systemd/system/teleport.service"
	n.Run(`sed -i 's|^ExecReload=.*|ExecReload=/usr/bin/kill -HUP $MAINPID|' ` + unit + "; systemctl daemon-reload")
	equal(t, "changed files", changed(n.nodeagent(t, "apply"), "file"), []string{unit})
	reloadsThroughHook(t, n)
}

func reloadsThroughHook(t *testing.T, n node) {
	t.Helper()
	contains(t, "Teleport's ExecReload", n.property("teleport", "ExecReload"), "nodeagent hook teleport-reload")
}
