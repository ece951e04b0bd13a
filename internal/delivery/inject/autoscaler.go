package inject

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/nodeagent/nodeagent/internal/delivery/kubeadmspec"
	"github.com/nodeagent/nodeagent/internal/delivery/yamledit"
	"github.com/nodeagent/nodeagent/internal/feature"
	"github.com/nodeagent/nodeagent/internal/format/kubeletflags"
	"github.com/nodeagent/nodeagent/internal/format/kubeletplan"
	"github.com/nodeagent/nodeagent/internal/format/vmsize"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/spec"
)

// To scale a pool from zero, the cluster autoscaler takes these annotations for a node's allocatable. They are read
// in cloudprovider/clusterapi/clusterapi_unstructured.go.
const capacityPrefix = "capacity.cluster-autoscaler.kubernetes.io/"

const nvidiaGPU = "nvidia.com/gpu"

// annotation has its key without capacityPrefix. An empty value removes it.
type annotation struct{ key, value string }

// annotatePools tells the autoscaler what the nodes of each pool that uses the target will be like.
func (r *run) annotatePools(t *target, own *kubeadmspec.Spec, id identity) {
	for _, ref := range t.references {
		pool := ref.from
		if !slices.Contains([]string{"MachineDeployment", "MachineSet", "MachinePool"}, pool.kind) {
			continue
		}
		size, ok := r.sizeOfPool(pool)
		if !ok {
			continue
		}
		machine := r.Facts
		if size.Name != "" {
			machine.CPUs = size.CPUs
			machine.MemoryBytes = size.LeastMemTotal()
		}
		_, compiled := r.compile(t, *r.configOf(t).Loaded, id, machine)
		annotations := mapAt(pool.node, "metadata", "annotations")
		if annotations == nil {
			r.report(pool.problem(diag.Error, pool.node.Get("metadata"), "metadata.annotations is not a map"))
			continue
		}
		node := compiled.Kubelet
		labels := labelsOf(node, own, id, size)
		r.warnOfLostLabels(pool, annotations.Get(capacityPrefix+"labels"), labels)
		values := []annotation{
			{"cpu", node.Allocatable.CPU}, {"memory", node.Allocatable.Memory}, {"maxPods", node.Allocatable.Pods},
			{"labels", joinLabels(labels)}, {"taints", strings.Join(taintsOf(node, own), ",")},
		}
		// Another type stands for slices of a GPU, which only the operator can count.
		if size.Name != "" && cmp.Or(annotations.Text(capacityPrefix+"gpu-type"), nvidiaGPU) == nvidiaGPU {
			gpuType, count := "", ""
			if size.NvidiaGPUs > 0 {
				gpuType = nvidiaGPU
				count = strconv.Itoa(size.NvidiaGPUs)
			}
			values = append(values, annotation{"gpu-type", gpuType}, annotation{"gpu-count", count})
		}
		for _, v := range values {
			switch old := annotations.Get(capacityPrefix + v.key); {
			case v.value != "" && old.Text() != v.value:
				annotations.Set(capacityPrefix+v.key, yamledit.Text(v.value))
			case v.value == "" && old != nil:
				old.Remove()
			}
		}
	}
}

// sizeOfPool returns the zero Size where --cpus and --memory stand in for one that the manifests do not tell.
func (r *run) sizeOfPool(pool *object) (size vmsize.Size, ok bool) {
	ref := pool.machineSpec().Get("infrastructureRef")
	at := pool.problem(diag.Error, ref, "")
	why := "its " + cmp.Or(ref.Text("kind"), "infrastructure") + " is not in the input, or names no vmSize"
	if machines := r.stream.resolve(pool, ref); machines != nil {
		template := machines.node.Get("spec", "template")
		if name := cmp.Or(template.Get("spec", "vmSize"), template.Get("vmSize")); name != nil {
			size, err := vmsize.Parse(name.Text())
			if err == nil {
				return size, true
			}
			at = machines.problem(diag.Error, name, "")
			why = err.Error()
			if yamledit.HasVariable(name.Text()) {
				why = "vmSize is still a variable"
			}
		}
	}
	if r.Size.Name != "" || r.Facts.CPUs > 0 && r.Facts.MemoryBytes > 0 {
		return r.Size, true
	}
	at.Message = "--autoscaler needs the size of " + pool.name + ": " + why
	r.report(withHint(at, "state it with --vm-size, or with --cpus and --memory; --only chooses the pools"))
	return size, false
}

// labelsOf leaves out the node's address, which differs from node to node.
func labelsOf(node kubeletplan.Summary, own *kubeadmspec.Spec, id identity, size vmsize.Size) map[string]string {
	labels := map[string]string{}
	for _, flag := range own.Flags {
		if flag.Name == kubeletflags.LabelsFlag {
			maps.Copy(labels, kubeletflags.Pairs(flag.Value))
		}
	}
	maps.Copy(labels, node.Labels)
	delete(labels, "ip")
	if value, ok := labels[feature.PoolLabel]; ok {
		// The config was compiled with stand-ins for the variables.
		if name := strings.TrimPrefix(id.cluster+"-"+id.pool, "-"); strings.HasSuffix(value, yamledit.Resolve(name)) {
			labels[feature.PoolLabel] = strings.TrimSuffix(value, yamledit.Resolve(name)) + name
		}
	}
	if size.Name != "" {
		labels["kubernetes.io/arch"] = size.Arch
		labels["node.kubernetes.io/instance-type"] = size.Name
	}
	return labels
}

func joinLabels(labels map[string]string) string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		pairs = append(pairs, key+"="+labels[key])
	}
	return strings.Join(pairs, ",")
}

func (r *run) warnOfLostLabels(pool *object, old *yamledit.Node, labels map[string]string) {
	lost := kubeletflags.Pairs(old.Text())
	maps.DeleteFunc(lost, func(key, _ string) bool { _, kept := labels[key]; return kept || key == "" })
	if len(lost) > 0 {
		r.report(withHint(pool.problem(diag.Warning, old, "the autoscaler no longer expects the labels %s", strings.Join(slices.Sorted(maps.Keys(lost)), ", ")),
			"put those that the nodes should have into node.labels"))
	}
}

func taintsOf(node kubeletplan.Summary, own *kubeadmspec.Spec) []string {
	var lists []string
	for _, taint := range own.Node.Items("joinConfiguration", "nodeRegistration", "taints") {
		lists = append(lists, spec.Taint{Key: taint.Text("key"), Value: taint.Text("value"), Effect: taint.Text("effect")}.String())
	}
	// These last only until a controller has seen the node.
	return slices.DeleteFunc(kubeletflags.MergeTaints(append(lists, node.Taints...)...), func(taint string) bool {
		return strings.HasPrefix(taint, "node.cluster.x-k8s.io/uninitialized") || strings.HasPrefix(taint, "node.cloudprovider.kubernetes.io/uninitialized")
	})
}
