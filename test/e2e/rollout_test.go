//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nodeagent/nodeagent/internal/cli"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/test/lab"
)

const (
	rolloutSet   = "daemonset/nodeagent-payments"
	withReport   = "report: {node: true}\n"
	withMorePods = "kubelet: {maxPods: 60}\n"
)

// fleet follows docs/fleet.md for a pool of one node.
type fleet struct {
	node
	// overview is the guide's kubectl line.
	overview string
}

func (f fleet) kubectl(stdin string, args ...string) string {
	return f.Cluster.Kubectl(stdin, append(args, "--namespace=kube-system")...)
}

// rollOut applies a revision, and returns the hash that it shows.
func (f fleet) rollOut(t *testing.T, secret string, layers ...string) (hash string) {
	t.Helper()
	configs := deliveryFlags(t, nil, append([]string{asWorker, withReport}, layers...))
	manifests := onHost(t, binaryPath(thisVersion), slices.Concat([]string{"render", "rollout", "--secret-name", secret}, configs)...)
	var validated cli.Validation
	must(t, json.Unmarshal([]byte(onHost(t, binaryPath(thisVersion), append([]string{"validate", "-o", "json"}, configs...)...)), &validated))
	hash = validated.Configs[0].ConfigHash
	contains(t, "the manifests", manifests, fmt.Sprintf("nodeagent.io/config-hash: %q", hash))
	f.kubectl(manifests, "apply", "--filename=-")
	return hash
}

func (f fleet) addSecret(t *testing.T, name, password string) {
	t.Helper()
	f.kubectl("", "create", "secret", "generic", name, "--from-literal=mirror-password="+password,
		"--from-literal=teleport-token="+teleportToken, "--from-literal=mirror-ca.pem="+f.CA)
}

func (f fleet) done() { f.kubectl("", "rollout", "status", rolloutSet, "--timeout=3m") }

// halted waits for a pod that says why, and whose probe says the same.
func (f fleet) halted(t *testing.T, why string) {
	t.Helper()
	lab.Eventually(t, 4*time.Minute, "the probe to fail", func() error {
		if events := f.kubectl("", "get", "events", "--field-selector=reason=Unhealthy"); !strings.Contains(events, why) {
			return fmt.Errorf("the Events are:\n%s\n%s", events, f.kubectl("", "get", "pods"))
		}
		return nil
	})
	contains(t, "the pod's log", f.kubectl("", "logs", rolloutSet), why)
	equal(t, "ready pods", f.kubectl("", "get", rolloutSet, "--output=jsonpath={.status.numberReady}"), "0")
}

func (f fleet) shows(t *testing.T, hash, secrets, state string) {
	t.Helper()
	f.reportEnded()
	rows := strings.Split(f.kubectl("", "get", "nodes", "-o", f.overview), "\n")
	equal(t, "the overview", strings.Fields(rows[1]), []string{lab.NodeName, hash, secrets, state})
}

// TestRollout has the real controller manager, scheduler and kubectl. Its steps build on each other.
func TestRollout(t *testing.T) {
	l := lab.New(t, newest)
	manifests := inject(t, l, "worker.yaml", []string{asWorker, withReport})
	f := fleet{node: node{l, l.Boot(lab.Machine{Files: imageBuilderFiles, Ignition: []string{l.BootstrapData(manifests)}})}}
	contains(t, "status --wait", f.Run("until test -x /opt/bin/nodeagent; do sleep 1; done; nodeagent status --wait"), "joined")
	f.waitReady()
	l.Cluster.StartControllers()
	guide, err := os.ReadFile("../../docs/fleet.md")
	must(t, err)
	f.overview = regexp.MustCompile(`kubectl get nodes -o '(.*)'`).FindStringSubmatch(string(guide))[1]
	f.addSecret(t, "shop-node-1", lab.RegistryPassword)
	bystander := f.runPod(t, "bystander", appImage)
	booted := f.lastRun(t).ConfigHash

	var good string
	steps := []struct {
		name string
		test func(*testing.T)
	}{
		{"a new DaemonSet changes nothing", func(t *testing.T) {
			before := f.invocations()
			f.rollOut(t, "shop-node-1", withBadCA)
			f.halted(t, "all nodes at once")
			f.shows(t, booted, "bootstrap", "AsConfigured")
			hash := f.rollOut(t, "shop-node-1")
			f.done()
			f.shows(t, hash, "shop-node-1", "AsConfigured")
			equal(t, "services", f.invocations(), before)
		}},
		{"a good change and a new password", func(t *testing.T) {
			l.Registry.SetPassword(newPassword)
			f.addSecret(t, "shop-node-2", newPassword)
			good = f.rollOut(t, "shop-node-2", withMorePods)
			f.done()
			f.shows(t, good, "shop-node-2", "AsConfigured")
			equal(t, "maxPods", f.configz().MaxPods, 60)
			equal(t, "starts of containerd", f.starts(t).count(desired.Containerd), 2)
			f.keptRunning(t, "bystander", bystander)
			f.pulls(t, "rotated")
		}},
		{"a bad config is undone, and halts until rollout undo", func(t *testing.T) {
			f.rollOut(t, "shop-node-2", withBadCA)
			f.halted(t, "rolled-back: SERVICE_UNHEALTHY")
			f.shows(t, good, "shop-node-2", "Held")
			f.kubectl("", "rollout", "undo", rolloutSet)
			f.done()
			f.shows(t, good, "shop-node-2", "AsConfigured")
			f.keptRunning(t, "bystander", bystander)
		}},
		{"a wrong password is refused", func(t *testing.T) {
			f.rollOut(t, "shop-node-1", withMorePods)
			f.halted(t, "refused: PROBE_FAILED")
			f.shows(t, good, "shop-node-2", "Failed")
		}},
		{"a change that needs a reboot is done only after it", func(t *testing.T) {
			hash := f.rollOut(t, "shop-node-2", withMorePods, "kubelet: {config: {cpuManagerPolicy: static}}\n")
			f.halted(t, "needs a reboot")
			f.Reboot()
			f.waitReady()
			f.done()
			f.shows(t, hash, "shop-node-2", "AsConfigured")
			kubelet := f.configz()
			equal(t, "the kubelet's settings", fmt.Sprint(kubelet.MaxPods, " ", kubelet.CPUManagerPolicy), "60 static")
			f.pulls(t, "rebooted")
		}},
	}
	for _, step := range steps {
		if !f.Step(t, step.name, step.test) {
			return
		}
	}
	lacks(t, "the Node and the Events", f.Cluster.Kubectl("", "get", "nodes,events", "--all-namespaces", "--output=yaml"), lab.RegistryPassword, `second "pass`, `second \"pass`)
}
