//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/nodeagent/nodeagent/internal/agent/report"
	"github.com/nodeagent/nodeagent/test/lab"
)

func (n node) reportEnded() {
	n.WaitFor("test $(systemctl show -P LoadState nodeagent-report) = not-found")
}

// reported waits for the report under way, and checks the Node that it leaves.
func (n node) reported(t *testing.T, outcome, reason string) lab.Node {
	t.Helper()
	n.reportEnded()
	object, err := n.Cluster.Node()
	must(t, err)
	said := object.Metadata.Annotations
	equal(t, "the outcome", said["nodeagent.io/outcome"], outcome)
	equal(t, "the generation", said["nodeagent.io/generation"], fmt.Sprint(n.lastRun(t).Generation))
	contains(t, "verify's report", n.Try("nodeagent verify -o json").Stdout, fmt.Sprintf(`"appliedHash": %q`, said["nodeagent.io/config-hash"]))
	status := "True"
	if reason == "AsConfigured" {
		status = "False"
	}
	contains(t, "the conditions", fmt.Sprint(object.Status.Conditions), "{NodeagentProblem "+status+" "+reason, "{Ready True")
	return object
}

func (n node) events(t *testing.T) (reasons []string) {
	t.Helper()
	var list struct{ Items []struct{ Reason string } }
	must(t, n.Cluster.Do(http.MethodGet, "/api/v1/namespaces/default/events?fieldSelector=source%3Dnodeagent,involvedObject.kind%3DNode", "", &list))
	for _, event := range list.Items {
		reasons = append(reasons, event.Reason)
	}
	return reasons
}

// testReports needs a joined node withEverything. The API server has the Node authorizer and NodeRestriction.
func testReports(t *testing.T, n node) {
	n.Step(t, "a run without a change writes nothing", func(t *testing.T) {
		n.reported(t, "applied", "AsConfigured")
		n.nodeagent(t, "apply")
		n.reportEnded()
		equal(t, "the report", n.Run("journalctl -b -o cat _SYSTEMD_UNIT=nodeagent-report.service + SYSLOG_IDENTIFIER=nodeagent | grep 'he Node' | tail -1"), "The Node is up to date.")
	})
	n.Step(t, "labels change in place, once the API server is back", func(t *testing.T) {
		const conf = " /etc/kubernetes/kubelet.conf" // the kubelet has read it already
		n.Run("sed -i s/:6443/:6444/" + conf)
		n.layer(t, "node: {labels: {team: null, tier: gold}}\n")
		empty(t, "warnings", n.nodeagent(t, "apply").Warnings)
		equal(t, "the report", n.unitState("nodeagent-report.service"), "loaded active")
		n.nodeagent(t, "apply") // starts it over
		n.Run("sed -i s/:6444/:6443/" + conf)
		labels := n.reported(t, "applied", "AsConfigured").Metadata.Labels
		equal(t, "the labels team, tier and os", []string{labels["team"], labels["tier"], labels["kubernetes.io/os"]}, []string{"", "gold", "linux"})
	})
	n.Step(t, "a timed verify reports drift", func(t *testing.T) {
		n.layer(t, "verify: {enabled: true}\n")
		n.nodeagent(t, "apply")
		n.reportEnded()
		n.Run("echo edited >/etc/motd.d/50-shop.conf; systemctl start nodeagent-verify")
		contains(t, "the Node", fmt.Sprint(n.reported(t, "applied", "Drifted")), "/etc/motd.d/50-shop.conf")
		n.Run("rm -r /var/lib/node_exporter")
	})
	n.Step(t, "a change that is undone", func(t *testing.T) {
		n.layer(t, "files: {/etc/shipper/level: {content: nonsense}}\n")
		decode[report.Run](t, n, 1, "nodeagent apply -o json")
		contains(t, "the Node", fmt.Sprint(n.reported(t, "rolled-back", "Held")), shipper)
	})
	equal(t, "the label team", n.reported(t, "applied", "AsConfigured").Metadata.Labels["team"], "payments")
	contains(t, "the Events", fmt.Sprint(n.events(t)), "NodeagentApplied", "NodeagentDrifted", "NodeagentHeld")
}
