package inject

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/nodeagent/nodeagent/internal/format/vmsize"
)

func scaledPool(cluster, size, spec string) string {
	return join(worker("t", ignition+spec), user("MachineDeployment", cluster+"-a", cluster, "KubeadmConfigTemplate", "t"),
		"apiVersion: infrastructure.cluster.x-k8s.io/v1beta1\nkind: AzureMachineTemplate\nmetadata: {name: vm}\nspec:\n  template:\n    spec:\n      vmSize: "+size+"\n")
}

func scaling(layer string) Options {
	opts := options(layer)
	opts.Autoscaler = true
	return opts
}

func capacityOf(t *testing.T, output string) map[string]string {
	got := map[string]string{}
	for _, annotation := range objectsOf(t, output)[1].node.Items("metadata", "annotations") {
		got[strings.TrimPrefix(annotation.Key, capacityPrefix)] = annotation.Text()
	}
	return got
}

func TestAutoscaler(t *testing.T) {
	const (
		fixed = "kubelet: {maxPods: 58, kubeReserved: {formula: fixed, cpu: 100m, memory: 1Gi}, eviction: {hard: {memory.available: 200Mi}}}\n"
		own   = "joinConfiguration:\n  nodeRegistration:\n    kubeletExtraArgs: {node-labels: 'team=a'}\n" +
			"    taints: [{key: own, effect: NoSchedule}, {key: node.cluster.x-k8s.io/uninitialized, effect: NoSchedule}]\n"
	)
	opts := scaling(fixed + "node: {labels: {team: a}, taints: ['gpu=true:NoSchedule']}")
	out, _ := mustInject(t, scaledPool("${CLUSTER_NAME}", "Standard_NC4as_T4_v3", own), opts)
	want := map[string]string{
		// 28Gi less 2% and 128Mi is 27970Mi.
		"cpu": "3900m", "memory": "26746Mi", "maxPods": "58", "gpu-type": "nvidia.com/gpu", "gpu-count": "1",
		"labels": "giantswarm.io/machine-pool=${CLUSTER_NAME}-a,kubernetes.io/arch=amd64,node.kubernetes.io/instance-type=Standard_NC4as_T4_v3,role=worker,team=a",
		"taints": "own:NoSchedule,gpu=true:NoSchedule",
	}
	if diff := cmp.Diff(want, capacityOf(t, out)); diff != "" {
		t.Error(diff)
	}
	has(t, out, `maxPods: "58"`) // an annotation must be a string
	if again := Inject(sources(out), opts); string(again.Output) != out || len(again.Changes) > 0 {
		t.Errorf("a second run changes %v", again.Changes)
	}

	// Another size and config leave nothing of the first.
	resize := strings.NewReplacer("vmSize: Standard_NC4as_T4_v3", "vmSize: Standard_D4ps_v5", "{key: own, effect: NoSchedule}, ", "")
	out, problems := mustInject(t, resize.Replace(out), scaling(fixed+"profile: upstream"))
	want = map[string]string{
		"cpu": "3900m", "memory": "14704Mi", "maxPods": "58",
		"labels": "kubernetes.io/arch=arm64,node.kubernetes.io/instance-type=Standard_D4ps_v5,team=a",
	}
	if diff := cmp.Diff(want, capacityOf(t, out)); diff != "" {
		t.Error(diff)
	}
	has(t, problems, "no longer expects the labels giantswarm.io/machine-pool, role")
}

func TestAutoscalerNeverGuessesASize(t *testing.T) {
	for size, want := range map[string]string{"${SIZE}": "still a variable", "Standard_D6s_v5": "Standard_D6s_v5 is not known"} {
		manifests := scaledPool("shop", size, "")
		opts := scaling("")
		has(t, Inject(sources(manifests), opts).Problems.Errors(), "AzureMachineTemplate vm: --autoscaler needs the size of shop-a", want)

		opts.Size, _ = vmsize.Parse("Standard_D8s_v5")
		out, _ := mustInject(t, manifests, opts)
		has(t, capacityOf(t, out)["labels"], "instance-type=Standard_D8s_v5")
	}
}

func TestAutoscalerRefusesAConfigThatDoesNotFitTheSize(t *testing.T) {
	opts := scaling("kubelet: {kubeReserved: {formula: fixed, cpu: 100m, memory: 8Gi}}")
	if result := Inject(sources(scaledPool("shop", "Standard_D2s_v5", "")), opts); len(result.Problems.Errors()) == 0 {
		t.Errorf("got %s", result.Output)
	}
}
