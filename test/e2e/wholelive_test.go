//go:build e2e

package e2e

import (
	"fmt"
	"testing"

	"github.com/nodeagent/nodeagent/internal/agent/report"
	"github.com/nodeagent/nodeagent/test/lab"
)

// wholeLiveChanges need a joined node withEverything. None of them may restart containerd, the kubelet or Teleport.
func wholeLiveChanges(t *testing.T, n node) {
	for _, change := range []struct {
		name string
		test func(*testing.T, node)
	}{
		{"a changed file restarts its unit", testFileRestartsUnit},
		{"a file that breaks its unit is rolled back", func(t *testing.T, n node) {
			testBreaksShipper(t, n, "files: {/etc/shipper/level: {content: nonsense}}\n")
		}},
		{"a unit that breaks is rolled back", func(t *testing.T, n node) {
			testBreaksShipper(t, n, `units: {`+shipper+`: {content: "[Service]\nExecStart=/bin/false\n[Install]\nWantedBy=multi-user.target\n"}}`)
		}},
		{"a secret file is in no plan or bundle", testSecretFile},
		{"chrony gets another server", testOtherTimeServer},
	} {
		n.Step(t, change.name, func(t *testing.T) {
			before := n.invocations()
			t.Cleanup(func() { equal(t, "services", n.invocations(), before) })
			change.test(t, n)
		})
	}
}

func testFileRestartsUnit(t *testing.T, n node) {
	n.layer(t, "files: {/etc/shipper/level: {content: debug}}\n")
	contains(t, "plan", n.Run("nodeagent plan 2>&1"), "/etc/shipper/level", shipper)
	equal(t, "what the unit has read", n.Run("cat /run/shipper-level"), "info")
	n.nodeagent(t, "apply")
	equal(t, "what the unit has read after apply", n.Run("cat /run/shipper-level"), "debug")
}

// testBreaksShipper applies a layer that breaks the unit, together with a harmless change that must go too.
func testBreaksShipper(t *testing.T, n node, layer string) {
	const files = "cd /etc; stat -c '%n %a %U:%G' shipper/*; cat shipper/level systemd/system/shipper.service; sysctl net.core.somaxconn"
	before := n.Run(files)
	n.layer(t, layer+"\nhardening: {sysctls: {net.core.somaxconn: 8888}}\n")
	run := decode[report.Run](t, n, 1, "nodeagent apply -o json")
	equal(t, "outcome", run.Outcome, report.RolledBack)
	contains(t, "the error", fmt.Sprint(run.Error), shipper)
	sameLines(t, "files", n.Run(files), before)
	equal(t, "the unit", n.unitState(shipper), "loaded active")
	equal(t, "what it runs", n.program(shipper), "/usr/bin/sleep")
}

func testSecretFile(t *testing.T, n node) {
	const rotated = "Vb5nX-rotated-9hLc4T"
	n.mendWith(t, "printf %s "+shipperToken+" >"+shipperTokenFile+"; nodeagent apply")
	n.Put(lab.File{Path: shipperTokenFile, Content: rotated, Mode: 0o600})
	invocation := n.property(shipper, "InvocationID")

	shown := n.Run("nodeagent plan 2>&1; nodeagent plan -o json; nodeagent verify 2>&1 || true")
	contains(t, "plan", shown, "/etc/shipper/token")
	shown += n.Run("nodeagent apply 2>&1; nodeagent rollback --dry-run 2>&1")
	equal(t, "the file", n.Run("cat /etc/shipper/token"), rotated)
	lacks(t, "the unit's invocation", n.property(shipper, "InvocationID"), invocation)

	bundle := n.Run("nodeagent bundle --file /run/bundle.tar.gz >/dev/null; tar -xzOf /run/bundle.tar.gz")
	contains(t, "the bundle", bundle, "/etc/shipper/token")
	lacks(t, "plan, verify, apply and rollback", shown, shipperToken, rotated)
	lacks(t, "the bundle", bundle, shipperToken, rotated)
	lacks(t, "the journal", n.Run("journalctl -b -o export SYSLOG_IDENTIFIER=nodeagent"), shipperToken, rotated)
}

func testOtherTimeServer(t *testing.T, n node) {
	n.layer(t, "time: {servers: [files.lab.test]}\n")
	n.nodeagent(t, "apply")
	sources := n.Run("chronyc -N sources -a")
	contains(t, "chrony's sources", sources, "files.lab.test")
	lacks(t, "chrony's sources", sources, lab.TimeServer)
}
