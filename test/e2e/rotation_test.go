//go:build e2e

package e2e

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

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

// testRotation follows the recipe, and leaves the mirror and the node with newPassword.
func testRotation(t *testing.T, n node) {
	busybox, err := base64.StdEncoding.DecodeString(n.Run("base64 -w0 /usr/bin/busybox"))
	must(t, err)
	// This build's shell has the other programs built in.
	n.Registry.AddImage("busybox",
		lab.File{Path: "/bin/sh", Content: string(busybox), Mode: 0o755},
		lab.File{Path: "/bin/sleep", Content: string(busybox), Mode: 0o755})
	// The recipe wants an image that does not need the old password, and the lab has only one registry.
	bystander := n.runPod(t, "bystander", "images.lab.test/library/busybox:1.37")

	n.Registry.SetPassword(newPassword)
	must(t, n.Cluster.Do(http.MethodPost, "/api/v1/namespaces/default/secrets",
		fmt.Sprintf("{metadata: {name: mirror-password}, stringData: {password: %q}}", newPassword), nil))
	must(t, n.Cluster.Do(http.MethodPost, "/api/v1/namespaces/default/pods", recipePod(t, "rotate"), nil))
	n.Cluster.WaitPod("rotate")
	n.Cluster.DeletePod("rotate")

	records := n.journal(t, "NODEAGENT_USER=rotate-mirror-password")
	if len(records) != 1 || records[0].Outcome != string(report.Changed) {
		t.Errorf("the recipe's runs: got %+v, want one that changed the node", records)
	}
	equal(t, "starts of containerd", n.starts(t).count(desired.Containerd), 2)
	n.keptRunning(t, "bystander", bystander)
	n.pulls(t, "rotated")
}

// recipePod does the work of the DaemonSet controller and the scheduler, which the lab lacks.
func recipePod(t *testing.T, name string) string {
	t.Helper()
	recipe, err := os.ReadFile("../../examples/kubernetes/rotate-password.yaml")
	must(t, err)
	var daemonSet struct {
		Spec struct {
			Template struct{ Spec map[string]yaml.Node }
		}
	}
	must(t, yaml.Unmarshal([]byte(strings.ReplaceAll(string(recipe), "registry.example.com", "images.lab.test")), &daemonSet))
	pod := daemonSet.Spec.Template
	delete(pod.Spec, "nodeSelector")
	pod.Spec["nodeName"] = yaml.Node{Kind: yaml.ScalarNode, Value: lab.NodeName}
	spec, err := yaml.Marshal(pod)
	must(t, err)
	return "metadata: {name: " + name + "}\n" + string(spec)
}
