//go:build fleet

package fleet

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/nodeagent/nodeagent/internal/host/treetest"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/paths"
	"github.com/nodeagent/nodeagent/internal/model/wait"
	"github.com/nodeagent/nodeagent/test/lab"
)

const namespace = "/api/v1/namespaces/kube-system/"

// nodes stands in for every node's kubelet and systemd. It runs each pod's command and probe once, with the real
// nodeagent on that node's own directory, and then the report that systemd would have been asked for.
type nodes struct {
	cluster *lab.Cluster
	dir     string

	started, deleted atomic.Int64
	// busyUntil is when a pod was last seen to, in Unix milliseconds.
	busyUntil atomic.Int64
}

type pod struct {
	Metadata struct {
		Name, UID, DeletionTimestamp string
		Labels                       map[string]string
	}
	Spec struct {
		NodeName   string
		Containers []struct{ Command []string }
		Volumes    []struct {
			Projected struct {
				Sources []struct{ ConfigMap struct{ Name string } }
			}
		}
	}
	Status struct{ Phase string }
}

func joinNodes(t *testing.T, cluster *lab.Cluster, count int) *nodes {
	n := &nodes{cluster: cluster, dir: t.TempDir()}
	var joins errgroup.Group
	joins.SetLimit(2 * runtime.NumCPU())
	for i := range count {
		name := fmt.Sprintf("node-%03d", i)
		treetest.Write(t, filepath.Join(n.dir, name), paths.Config, 0o600, base)
		treetest.Write(t, filepath.Join(n.dir, name), facts.KubeletKubeconfig, 0o600, cluster.Kubeconfig("system:node:"+name, "system:nodes"))
		joins.Go(func() error {
			return errors.Join(cluster.Do(http.MethodPost, "/api/v1/nodes", `metadata: {name: `+name+`, labels: {giantswarm.io/machine-pool: shop-payments}}
status: {capacity: {cpu: 4, memory: 16Gi, pods: 110}, conditions: [{type: Ready, status: "True"}]}`, nil),
				n.nodeagent(name, nil, "apply"), n.nodeagent(name, nil, "hook", "report"))
		})
	}
	must(t, joins.Wait())

	ended := make(chan struct{})
	go func() {
		defer close(ended)
		for wait.For(t.Context(), 500*time.Millisecond) {
			if err := n.syncPods(); err != nil {
				t.Error(err)
			}
		}
	}()
	t.Cleanup(func() { <-ended })
	return n
}

func (n *nodes) nodeagent(node string, env []string, args ...string) error {
	cmd := exec.Command(binary, append(args, "--root", filepath.Join(n.dir, node), "--cpus=4", "--memory=16Gi")...)
	cmd.Env = env
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %v: %w: %s", node, args, err, out)
	}
	return nil
}

// idle returns once no pod has needed anything for this long.
func (n *nodes) idle(d time.Duration) {
	for n.busyUntil.Store(time.Now().UnixMilli()); time.Since(time.UnixMilli(n.busyUntil.Load())) < d; {
		time.Sleep(100 * time.Millisecond)
	}
}

func (n *nodes) syncPods() error {
	var list struct{ Items []pod }
	if err := n.cluster.Do(http.MethodGet, namespace+"pods", "", &list); err != nil {
		return err
	}
	var work errgroup.Group
	work.SetLimit(2 * runtime.NumCPU())
	for _, p := range list.Items {
		if p.Spec.NodeName == "" || p.Status.Phase == "Running" && p.Metadata.DeletionTimestamp == "" {
			continue
		}
		work.Go(func() error {
			defer func() { n.busyUntil.Store(time.Now().UnixMilli()) }()
			if p.Metadata.DeletionTimestamp == "" {
				return n.start(p)
			}
			n.deleted.Add(1)
			return n.cluster.Do(http.MethodDelete, namespace+"pods/"+p.Metadata.Name+"?gracePeriodSeconds=0", "", nil)
		})
	}
	return work.Wait()
}

func (n *nodes) start(p pod) error {
	n.started.Add(1)
	var configMap struct{ Data map[string]string }
	volume := filepath.Join(n.dir, p.Metadata.UID)
	if err := errors.Join(os.Mkdir(volume, 0o700),
		n.cluster.Do(http.MethodGet, namespace+"configmaps/"+p.Spec.Volumes[len(p.Spec.Volumes)-1].Projected.Sources[0].ConfigMap.Name, "", &configMap)); err != nil {
		return err
	}
	for name, content := range configMap.Data {
		if err := os.WriteFile(filepath.Join(volume, name), []byte(content), 0o600); err != nil {
			return err
		}
	}
	// The node's directory takes the place of the host, and a later --from wins.
	args := slices.DeleteFunc(slices.Clone(p.Spec.Containers[0].Command[1:]), func(arg string) bool { return strings.HasPrefix(arg, "--host=") })
	args = slices.Clip(append(args, "--from="+volume))
	env := []string{"NODEAGENT_POD=" + p.Metadata.UID, "NODEAGENT_POD_GENERATION=" + p.Metadata.Labels["pod-template-generation"]}
	node := p.Spec.NodeName
	if err := errors.Join(n.nodeagent(node, env, append(args, "--once")...), n.nodeagent(node, nil, "hook", "report")); err != nil {
		return err
	}
	ready := "True"
	if n.nodeagent(node, env, append(args, "--check")...) != nil {
		ready = "False"
	}
	return n.cluster.Do(http.MethodPatch, namespace+"pods/"+p.Metadata.Name+"/status", fmt.Sprintf(
		`{"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": %q, "lastTransitionTime": %q}]}}`, ready, time.Now().UTC().Format(time.RFC3339)), nil)
}
