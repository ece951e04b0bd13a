package verify

import (
	"context"
	"fmt"
	"slices"

	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

const logLines = 5

// services finds those that are down. A plan takes one that keeps exiting for running.
func (v verifier) services(ctx context.Context) {
	n := v.node
	names := []string{desired.Containerd}
	if n.Root.Exists(facts.KubeletKubeconfig) {
		names = append(names, desired.Kubelet)
	} else {
		v.skip("the kubelet's health", "the node has not joined; see `nodeagent status`")
	}
	if n.Compiled() {
		for _, u := range slices.Concat(n.Resolved.Node.Units, n.Resolved.Teleport.Units) {
			// An operator's unit may have run to its end.
			if u.Running || u.Custom && !u.Disabled && n.Units[u.Name].Crashed() {
				names = append(names, u.Name)
			}
		}
	}
	for _, name := range names {
		var actual string
		switch u := n.Units[name]; {
		case u.Active != "" && !u.Up():
			actual = fmt.Sprintf("%s (%s)", u.Active, u.Sub)
			if u.Load != "loaded" {
				actual += ", " + u.Load
			}
		case fault.CodeOf(u.Health) == fault.Unhealthy:
			actual = u.Health.Error()
		}
		if actual != "" {
			v.add(Finding{
				Code: fault.ServiceDown, Subject: name, Expected: "running and healthy", Actual: actual, Logs: n.Lines(n.Observer.Logs(ctx, name, logLines)),
				Fix: fmt.Sprintf("Read `journalctl -u %s`, remove the cause, and run `systemctl restart %[1]s`.", name),
			})
		}
	}
}
