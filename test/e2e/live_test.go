//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/nodeagent/nodeagent/internal/agent/report"
	"github.com/nodeagent/nodeagent/internal/model/fault"
	"github.com/nodeagent/nodeagent/test/lab"
)

// liveChanges need a joined node with auditd on. None of them may restart a service.
func liveChanges(t *testing.T, n node) {
	for _, change := range []struct {
		name string
		test func(*testing.T, node)
	}{
		{"a mirror is added", testMirrorChange},
		{"a label changes", testLabelChange},
		{"a watch on a missing path is named", testMissingWatch},
		{"auditd goes off and on", testAuditSwitch},
		{"auditd starts in audit 4.1's order", testAudit41},
		{"a watch that floods the log is named", testFloodingWatch},
		{"SELinux cannot enforce without a policy", testSELinuxWithoutPolicy},
		{"rollback restores a sysctl and a unit", testRollback},
		{"a rotated Teleport token is kept", testTeleportToken},
		{"a Teleport session outlives two reloads", testTeleportSession},
		{"an old Teleport unit is corrected", testOldTeleportUnit},
		{"the binary is replaced", testUpgrade},
	} {
		n.Step(t, change.name, func(t *testing.T) {
			before := n.invocations()
			t.Cleanup(func() { equal(t, "services", n.invocations(), before) })
			change.test(t, n)
		})
	}
}

func testMirrorChange(t *testing.T, n node) {
	n.layer(t, `containerd:
  registries:
    added.lab.test:
      mirrors: [{endpoint: "https://`+lab.RegistryHost+`/v2/added", ca: {file: `+caFile+`}}]
`)
	run := decode[report.Run](t, n, 0, "SUDO_USER=alice nodeagent apply -o json")
	empty(t, "effects", run.Effects)
	record := n.record(t, "apply")
	equal(t, "record", []string{record.Outcome, record.User, record.ConfigHash}, []string{"changed", "alice", run.ConfigHash})
	contains(t, "changed paths", record.Changed, "/etc/containerd/certs.d/added.lab.test/hosts.toml")

	n.runPod(t, "added", "added.lab.test/app:1")
	if !slices.ContainsFunc(n.Registry.Requests(), func(r lab.RegistryRequest) bool {
		return r.Authorized && r.Path == "/v2/added/app/manifests/1"
	}) {
		t.Errorf("the pull did not use the new mirror: %+v", n.Registry.Requests())
	}
}

func testLabelChange(t *testing.T, n node) {
	n.layer(t, "node: {labels: {team: search}}\n")
	contains(t, "plan", n.Run("nodeagent plan 2>&1"), "team=search", "only when a node registers", "restart nothing")
	run := n.nodeagent(t, "apply")
	equal(t, "outcome", run.Outcome, report.Changed)
	empty(t, "effects", run.Effects)
}

func testMissingWatch(t *testing.T, n node) {
	n.layer(t, "auditd: {rules: ['-w /no/such/file -p wa -k missing', '-w /etc/hosts -p wa -k hosts']}\n")
	run := n.nodeagent(t, "apply")
	if len(run.Warnings) != 1 || run.Warnings[0].Code != fault.Audit {
		t.Fatalf("warnings: got %+v, want one about the rule", run.Warnings)
	}
	contains(t, "the warning", run.Warnings[0].Message, "/no/such/file")
	contains(t, "the loaded rules", n.Run("auditctl -l"), "-k hosts", "key=auditing", "-k kubelet")
}

func testAuditSwitch(t *testing.T, n node) {
	n.layer(t, "auditd: {enabled: false}\n")
	empty(t, "warnings", n.nodeagent(t, "apply").Warnings)
	equal(t, "auditd", n.unitState("auditd"), "masked inactive")
	rules := n.Run("auditctl -l")
	lacks(t, "the loaded rules", rules, "auditing")
	contains(t, "the image's rules", rules, "exclude -F msgtype>0", "exclude -F msgtype>=AVC")

	n.Run("rm " + layerFile)
	empty(t, "warnings", n.nodeagent(t, "apply").Warnings)
	equal(t, "auditd", n.unitState("auditd"), "loaded active")
	n.Run("/bin/true audited-again")
	n.waitAudited(`a1="audited-again"`)
}

func testRollback(t *testing.T, n node) {
	n.Put(lab.File{Path: "/run/systemd/system/bystander.service", Content: "[Service]\nExecStart=/usr/bin/sleep infinity\n"})
	n.Run("systemctl start bystander; sysctl -w net.core.somaxconn=777")
	const files = "cat /etc/sysctl.d/*; ls -A /etc/systemd/system"
	before := n.Run(files)

	n.layer(t, "hardening: {sysctls: {net.core.somaxconn: 8888}, maskUnits: {bystander.service: true}}\n")
	n.nodeagent(t, "apply")
	n.nodeagent(t, "rollback --dry-run")
	equal(t, "the sysctl", n.Run("sysctl -n net.core.somaxconn"), "8888")
	equal(t, "the unit", n.unitState("bystander"), "masked inactive")

	n.nodeagent(t, "rollback")
	equal(t, "the sysctl after rollback", n.Run("sysctl -n net.core.somaxconn"), "777")
	equal(t, "the unit after rollback", n.unitState("bystander"), "loaded active")
	sameLines(t, "files", n.Run(files), before)
	contains(t, "the record's changes", n.record(t, "rollback").Changed, "net.core.somaxconn")
}

// waitTeleport waits until Teleport has last started or reloaded with what is wanted.
func (n node) waitTeleport(t *testing.T, what string, wanted func(lab.TeleportStart) bool) {
	t.Helper()
	lab.Eventually(t, time.Minute, "Teleport to have "+what, func() error {
		if all := n.TeleportStarts(); len(all) == 0 || !wanted(all[len(all)-1]) {
			return fmt.Errorf("its starts are %+v", all)
		}
		return nil
	})
}

func testTeleportToken(t *testing.T, n node) {
	const inUse = "/etc/teleport-join-token"
	n.mendWith(t, "echo "+teleportToken+" >"+tokenFile+"; rm "+inUse+"; nodeagent apply")
	n.Run("echo second-token >" + tokenFile + "; nodeagent apply")
	n.waitTeleport(t, "the config's new token", func(s lab.TeleportStart) bool { return s.Reload && s.Token == "second-token" })

	n.Run("echo rotated-token >" + inUse + "; echo third-token >" + tokenFile + "; nodeagent apply; nodeagent hook teleport-init")
	equal(t, "the token", n.Run("cat "+inUse), "rotated-token")
}

func testUpgrade(t *testing.T, n node) {
	const managed = "/etc /var/lib/nodeagent"
	before := n.writes(managed)
	for _, version := range []string{nextVersion, thisVersion} {
		url := n.Files.AddFile(binaryPath(version)).URL
		n.Run("cd /opt/bin; curl -fsS -o nodeagent.new " + url + "; chmod 755 nodeagent.new; mv nodeagent.new nodeagent")
		run := n.nodeagent(t, "apply")
		equal(t, "version", run.Version, version)
		equal(t, "outcome", run.Outcome, report.Unchanged)
		sameLines(t, "files", n.writes(managed), before)
	}
}
