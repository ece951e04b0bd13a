package kubelet

import (
	"bytes"
	"maps"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/nodeagent/nodeagent/internal/diag"
	"github.com/nodeagent/nodeagent/internal/facts"
	"github.com/nodeagent/nodeagent/internal/kubeletapi"
	"github.com/nodeagent/nodeagent/internal/kubeletflags"
)

// checkKubeadm warns of what kubeadm has given the kubelet, or is about to, against this config.
func (r *renderer) checkKubeadm(settings kubeletapi.Object) {
	f := r.in.Facts
	if content, ok := f.File(facts.KubeadmFlags); ok {
		r.checkKubeadmFlags(sourced{facts.KubeadmFlags, kubeletflags.FromEnv(content, kubeletflags.KubeadmArgs)}, settings)
		return
	}
	for _, name := range facts.KubeadmConfigs() {
		content, _ := f.File(name)
		registration, ok := readRegistration(content)
		if !ok {
			continue
		}
		r.checkKubeadmFlags(sourced{name, registration.flags()}, settings)
		if r.in.Node.IsControlPlane() && r.in.Node.Taints != nil && registration.Taints == nil {
			r.report.Top().At("node", "taints").Warnf("%s lists no taints, so kubeadm adds its own control-plane taint", name).
				Hintf("write the list to nodeRegistration.taints too, as nodeagent render capi does")
		}
	}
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

// readRegistration passes over a file that it cannot read: that is kubeadm's to report, and a parser's
// message might quote the join token.
func readRegistration(content []byte) (nodeRegistration, bool) {
	if len(content) == 0 {
		return nodeRegistration{}, false
	}
	for decoder := yaml.NewDecoder(bytes.NewReader(content)); ; {
		var document struct {
			Kind             string           `yaml:"kind"`
			NodeRegistration nodeRegistration `yaml:"nodeRegistration"`
		}
		if decoder.Decode(&document) != nil {
			return nodeRegistration{}, false
		}
		if document.Kind == "InitConfiguration" || document.Kind == "JoinConfiguration" {
			return document.NodeRegistration, true
		}
	}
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

// kubeadmReserved returns the reservations in kubeadm's config.yaml, which count wherever we set none.
func (r *renderer) kubeadmReserved() (kube, system reserved) {
	content, _ := r.in.Facts.File(kubeletflags.MainConfig)
	var config struct {
		Kube   map[string]string `yaml:"kubeReserved"`
		System map[string]string `yaml:"systemReserved"`
	}
	// Few clusters have any, so most runs skip the parser.
	if !bytes.Contains(content, []byte("Reserved")) || yaml.Unmarshal(content, &config) != nil {
		return kube, system
	}
	read := func(m map[string]string) reserved {
		return readReserved(Reserved{m["cpu"], m["memory"], m["ephemeral-storage"], m["pid"]}, diag.NewReport())
	}
	return read(config.Kube), read(config.System)
}

func (r *renderer) warnOfKubeadmReserved() {
	r.report.Warnf("%s reserves resources that this config does not name, and they count against allocatable", kubeletflags.MainConfig).
		Hintf("give each an amount here, 0 included, or take it out of kubeadm's KubeletConfiguration and patches")
}
