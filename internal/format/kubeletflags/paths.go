package kubeletflags

import (
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/paths"
)

// The files through which the kubelet gets its settings.
const (
	// EnvFile holds the rendered flags.
	EnvFile = "/etc/default/nodeagent-kubelet"
	// StartEnvFile holds what StartEnv returned when the kubelet last started, and is read after EnvFile.
	StartEnvFile = "/run/nodeagent/kubelet.env"
	// UnitDropIn names both. It sorts late, because the last EnvironmentFile wins.
	UnitDropIn = desired.UnitDir + "/" + desired.Kubelet + ".d/90-nodeagent.conf"

	// MainConfig is kubeadm's KubeletConfiguration. The files in ConfigDir are merged over it.
	MainConfig = paths.KubeletConfig
	ConfigDir  = "/etc/kubernetes/kubelet.conf.d"
	ConfigFile = ConfigDir + "/50-nodeagent.conf"
)

// Tighten lists the files of kubeadm and the image that the CIS benchmark wants closed to others. The CA
// certificate is not among them: it is public, and pods that do not run as root mount it.
func Tighten() []desired.Tighten {
	var list []desired.Tighten
	for _, path := range []string{
		facts.KubeletKubeconfig,
		desired.UnitDir + "/" + desired.Kubelet,
		desired.UnitDir + "/" + desired.Kubelet + ".d/10-kubeadm.conf",
		MainConfig,
	} {
		list = append(list, desired.Tighten{Path: path, Max: 0o600})
	}
	return list
}
