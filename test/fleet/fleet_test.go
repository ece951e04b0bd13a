//go:build fleet

// Package fleet rolls configs out to many simulated nodes, behind a real API server, controller manager, scheduler and kubectl.
package fleet

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strconv"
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

// outcome counts the nodes on which a pod was started, the pods that are ready, and the Nodes by their state.
type outcome struct {
	reached, ready int
	states         map[string]int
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
	step := func(name string, act func(), want outcome) {
		before, began := cluster.NodeRequests("nodeagent"), time.Now()
		act()
		took, requests := time.Since(began).Round(time.Second), cluster.NodeRequests("nodeagent")
		for kind := range requests {
			requests[kind] -= before[kind]
		}
		ready, err := strconv.Atoi(kubectl("", "get", daemonSet, "--output=jsonpath={.status.numberReady}"))
		must(t, err)
		got := outcome{reached: int(nodes.started.Swap(0)), ready: ready, states: states()}
		t.Logf("%s: %v; %+v; pods deleted: %d; requests of nodeagent: %v", name, took, got, nodes.deleted.Swap(0), requests)
		if !reflect.DeepEqual(got, want) {
			t.Fatalf("want %+v", want)
		}
	}
	// Longer than minReadySeconds, after which a rollout that is not halted would go on.
	halted := func() { nodes.idle(20 * time.Second) }
	all, batch := *size, *maxUnavailable
	first, second := map[string]int{"AsConfigured 1": all}, map[string]int{"AsConfigured 2": all}

	step("a new DaemonSet with a bad config", func() { apply(bad); halted() }, outcome{all, 0, first})
	step("the config that the nodes run", func() { apply(base); done() }, outcome{all, all, first})
	step("a good change", func() { apply(good); done() }, outcome{all, all, second})
	// Only a running node keeps a record of a refusal, so no Node shows this one.
	step("a bad change", func() { apply(bad); halted() }, outcome{batch, all - batch, second})
	step("rollout undo", func() { kubectl("", "rollout", "undo", daemonSet); done() }, outcome{batch, all, second})
}
