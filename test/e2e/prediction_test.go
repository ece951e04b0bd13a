//go:build e2e

package e2e

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	kubeletconfig "k8s.io/kubelet/config/v1beta1"

	"github.com/nodeagent/nodeagent/internal/format/kubeletplan"
	"github.com/nodeagent/nodeagent/test/lab"
)

// matchesPlan compares the Node and the running kubelet with what plan says of them. The Node also has
// Cluster API's taint, and otherTaints.
func (n node) matchesPlan(t *testing.T, object lab.Node, otherTaints ...string) {
	t.Helper()
	plan := n.nodeagent(t, "plan --exit-code").Kubelet
	sameResources(t, "capacity", object.Status.Capacity, plan.Capacity)
	sameResources(t, "allocatable", object.Status.Allocatable, plan.Allocatable)

	labels := maps.Clone(object.Metadata.Labels)
	maps.DeleteFunc(labels, func(key, _ string) bool { // the kubelet's own
		return strings.HasPrefix(key, "kubernetes.io/") || strings.HasPrefix(key, "beta.kubernetes.io/")
	})
	equal(t, "labels", labels, plan.Labels)
	equal(t, "the label team", labels["team"], "payments")
	equal(t, "the label ip", labels["ip"], lab.GuestIP)

	var taints []string
	for _, taint := range object.Spec.Taints {
		taints = append(taints, taint.String())
	}
	slices.Sort(taints)
	equal(t, "the plan's taints", plan.Taints, []string{ownTaint})
	equal(t, "taints", taints, slices.Sorted(slices.Values(append(otherTaints, ownTaint, lab.UninitializedTaint))))

	n.kubeletRunsWith(t, plan)
}

func sameResources(t *testing.T, what string, got lab.Resources, plan kubeletplan.Resources) {
	t.Helper()
	want := lab.Resources{CPU: plan.CPU, Memory: plan.Memory, Pods: plan.Pods, EphemeralStorage: plan.EphemeralStorage}
	if plan.EphemeralStorage == "" { // plan leaves out what it cannot know
		got.EphemeralStorage = ""
	}
	want.GPUs = got.GPUs // a device plugin's
	want.HugePages2Mi = cmp.Or(plan.HugePages["2Mi"], "0")
	equal(t, what, got, want)
}

func (n node) configz() (config kubeletconfig.KubeletConfiguration) {
	n.Cluster.Configz(&config)
	return config
}

// kubeletRunsWith fails unless /configz has the planned reservations, and every value of the drop-in.
func (n node) kubeletRunsWith(t *testing.T, plan *kubeletplan.Summary) {
	t.Helper()
	running, overlaid := n.configz(), n.configz()
	equal(t, "reserved CPU", running.KubeReserved["cpu"], plan.KubeReserved.CPU)
	equal(t, "reserved memory", running.KubeReserved["memory"], plan.KubeReserved.Memory)
	equal(t, "containerLogMaxSize", running.ContainerLogMaxSize, "50Mi")

	must(t, json.Unmarshal([]byte(n.Run("cat "+kubeletDropIn)), &overlaid))
	overlaid.TypeMeta = running.TypeMeta
	got, err := json.MarshalIndent(running, "", " ")
	must(t, err)
	want, err := json.MarshalIndent(overlaid, "", " ")
	must(t, err)
	sameLines(t, "from the drop-in to /configz, something", string(got), string(want))
}
