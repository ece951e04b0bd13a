//go:build fleet

// Package fleet rolls configs out to many simulated nodes, behind a real API server, controller manager, scheduler and kubectl.
package fleet

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nodeagent/nodeagent/test/lab"
)

var (
	size           = flag.Int("nodes", 200, "the number of nodes")
	maxUnavailable = flag.Int("max-unavailable", 20, "the number of nodes that change at a time")
	binary         = filepath.Join(lab.CacheDir(), "e2e", "nodeagent-fleet")
)

func TestMain(m *testing.M) {
	lab.Main(m, func() error {
		return exec.Command("go", "build", "-o", binary, "github.com/nodeagent/nodeagent/cmd/nodeagent").Run()
	})
}

const (
	daemonSet = "daemonset/nodeagent-payments"
	base      = "apiVersion: nodeagent/v1\nkind: NodeConfig\ncluster: {name: shop}\nnode: {pool: payments}\nreport: {node: true}\n"
	good      = base + "kubelet: {maxPods: 60}\n"
	// Only a node can tell that this does not fit it.
	bad = base + "kubelet: {kubeReserved: {formula: fixed, cpu: 100m, memory: 64Gi}}\n"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestFleet(t *testing.T) {
	cluster := lab.New(t, lab.Options{Kubernetes: "1.34.3"}).Cluster
	cluster.StartControllers()
	nodes := joinNodes(t, cluster, *size)
	kubectl := func(stdin string, args ...string) string {
		return cluster.Kubectl(stdin, append(args, "--namespace=kube-system")...)
	}
	apply := func(config string) {
		file := filepath.Join(t.TempDir(), "config.yaml")
		must(t, os.WriteFile(file, []byte(config), 0o600))
		manifests, err := exec.Command(binary, "render", "rollout", "--config", file, "--max-unavailable", fmt.Sprint(*maxUnavailable)).Output()
		must(t, err)
		kubectl(string(manifests), "apply", "--filename=-")
	}
	done := func() {
		kubectl("", "rollout", "status", daemonSet, "--timeout=8m")
		nodes.idle(time.Second)
	}
	// states counts the Nodes by the reason of their condition, and by their generation.
	states := func() map[string]int {
		counts := map[string]int{}
		for line := range strings.Lines(kubectl("", "get", "nodes",
			`--output=jsonpath={range .items[*]}{.status.conditions[?(@.type=="NodeagentProblem")].reason} {.metadata.annotations.nodeagent\.io/generation}{"\n"}{end}`)) {
			counts[strings.TrimSpace(line)]++
		}
		return counts
	}
	step := func(name string, act func(), want map[string]int) {
		before, began := cluster.NodeRequests("nodeagent"), time.Now()
		act()
		took, requests := time.Since(began).Round(time.Second), cluster.NodeRequests("nodeagent")
		for kind := range requests {
			requests[kind] -= before[kind]
		}
		got := states()
		t.Logf("%s: %v; pods started and deleted: %d and %d; requests of nodeagent: %v; Nodes: %v", name, took, nodes.started.Swap(0), nodes.deleted.Swap(0), requests, got)
		if fmt.Sprint(got) != fmt.Sprint(want) {
			t.Fatalf("want %v", want)
		}
	}
	// Longer than minReadySeconds, after which a rollout that is not halted would go on.
	halted := func() { nodes.idle(20 * time.Second) }

	step("a new DaemonSet with a bad config", func() { apply(bad); halted() }, map[string]int{"AsConfigured 1": *size})
	step("the config that the nodes run", func() { apply(base); done() }, map[string]int{"AsConfigured 1": *size})
	step("a good change", func() { apply(good); done() }, map[string]int{"AsConfigured 2": *size})
	step("a bad change", func() { apply(bad); halted() }, map[string]int{"AsConfigured 2": *size - *maxUnavailable, "Failed 2": *maxUnavailable})
	step("rollout undo", func() { kubectl("", "rollout", "undo", daemonSet); done() }, map[string]int{"AsConfigured 2": *size})
}
