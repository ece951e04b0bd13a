package kubelet

import (
	"maps"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/nodeagent/nodeagent/internal/config/yamldoc"
	"github.com/nodeagent/nodeagent/internal/format/kubeletapi"
	"github.com/nodeagent/nodeagent/internal/format/kubeletflags"
	"github.com/nodeagent/nodeagent/internal/model/facts"
)

// checkKubeadm warns of what kubeadm has given the kubelet, or is about to, against this config. It returns
// those flags.
func (r *renderer) checkKubeadm(settings kubeletapi.Object) (given sourced) {
	f := r.in.Facts
	if content, ok := f.File(facts.KubeadmFlags); ok {
		given = sourced{facts.KubeadmFlags, kubeletflags.FromEnv(content, kubeletflags.KubeadmArgs)}
		r.checkKubeadmFlags(given, settings)
		return given
	}
	for _, name := range facts.KubeadmConfigs() {
		content, _ := f.File(name)
		registration, ok := readRegistration(content)
		if !ok {
			continue
		}
		given = sourced{name, registration.flags()}
		r.checkKubeadmFlags(given, settings)
		if r.in.Node.IsControlPlane() && r.in.Node.Taints != nil && registration.Taints == nil {
			r.report.Top().At("node", "taints").Warnf("%s lists no taints, so kubeadm adds its own control-plane taint", name).
				Hintf("write the list to nodeRegistration.taints too, as nodeagent render capi does")
		}
	}
	return given
}

func (r *renderer) checkKubeadmFlags(s sourced, settings kubeletapi.Object) {
	r.warnOfOverrides(s, settings)
	for _, f := range s.flags {
		if slices.Contains(r.release.RemovedFlags(), f.Name) {
			r.drop(f, s.file, "kubelet "+r.release.String()+" no longer has it")
		}
	}
}

// nodeRegistration is that part of kubeadm's InitConfiguration or JoinConfiguration.
type nodeRegistration struct {
	// KubeletExtraArgs is a map in kubeadm's v1beta3, and a list from v1beta4.
	KubeletExtraArgs yaml.Node   `yaml:"kubeletExtraArgs"`
	Taints           []yaml.Node `yaml:"taints"`
}

func readRegistration(content []byte) (nodeRegistration, bool) {
	type document struct {
		Kind             string           `yaml:"kind"`
		NodeRegistration nodeRegistration `yaml:"nodeRegistration"`
	}
	for d := range yamldoc.Documents[document](content) {
		if d.Kind == "InitConfiguration" || d.Kind == "JoinConfiguration" {
			return d.NodeRegistration, true
		}
	}
	return nodeRegistration{}, false
}

func (n nodeRegistration) flags() []kubeletflags.Flag {
	var flags []kubeletflags.Flag
	var byName map[string]string
	var list []struct{ Name, Value string }
	switch {
	case n.KubeletExtraArgs.Decode(&byName) == nil:
		for _, name := range slices.Sorted(maps.Keys(byName)) {
			flags = append(flags, kubeletflags.New(name, byName[name]))
		}
	case n.KubeletExtraArgs.Decode(&list) == nil:
		for _, arg := range list {
			flags = append(flags, kubeletflags.New(arg.Name, arg.Value))
		}
	}
	return flags
}
