//go:build e2e

package e2e

import (
	"testing"

	"github.com/nodeagent/nodeagent/internal/agent/report"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/fault"
	"github.com/nodeagent/nodeagent/test/lab"
)

const newPassword = `second "pass\word" $HOME`

func testWrongPassword(t *testing.T, n node) {
	writes, invocations := n.writes("/etc"), n.invocations()
	run := decode[report.Run](t, n, 2, "echo mistyped | nodeagent apply -o json --probe --set-secret "+passwordFile+"=-")
	equal(t, "code", errorCode(run), fault.ProbeFailed)
	sameLines(t, "files", n.writes("/etc"), writes)
	equal(t, "services", n.invocations(), invocations)
}

// testRotation leaves the mirror and the node with newPassword.
func testRotation(t *testing.T, n node) {
	bystander := n.runPod(t, "bystander", appImage)
	n.Registry.SetPassword(newPassword)
	n.Put(lab.File{Path: "/run/new-password", Content: newPassword, Mode: 0o600})
	equal(t, "outcome", n.nodeagent(t, "apply --probe --set-secret "+passwordFile+"=/run/new-password").Outcome, report.Changed)
	equal(t, "starts of containerd", n.starts(t).count(desired.Containerd), 2)
	n.keptRunning(t, "bystander", bystander)
	n.pulls(t, "rotated")
}
