package kubelet

import (
	"strings"

	"github.com/nodeagent/nodeagent/internal/format/kubeletflags"
	"github.com/nodeagent/nodeagent/internal/format/unitfile"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/paths"
	"github.com/nodeagent/nodeagent/systemd"
)

const slice = "kubereserved.slice"

func (r *renderer) writeUnits() {
	service := func(name, value string) unitfile.Option {
		return unitfile.Option{Section: "Service", Name: name, Value: value}
	}
	// Each "-" keeps the kubelet starting if nodeagent's binary or files have gone.
	options := []unitfile.Option{
		{Section: "Unit", Name: "After", Value: desired.Containerd},
		service("Slice", slice),
		service("ExecStartPre", "-"+systemd.Binary+" hook pre-kubelet"),
	}
	if len(r.in.Proxy) > 0 {
		options = append(options, service("EnvironmentFile", "-"+paths.ProxyEnv))
	}
	options = append(options, service("EnvironmentFile", "-"+kubeletflags.EnvFile), service("EnvironmentFile", "-"+kubeletflags.StartEnvFile))
	dropIn := unitfile.File(strings.TrimPrefix(kubeletflags.UnitDropIn, desired.UnitDir+"/"), options...)
	dropIn.Effects = restartKubelet()

	// The slice only accounts. A limit would have the kernel kill the daemons that the reservation protects.
	r.out.Files = append(r.out.Files, dropIn, unitfile.File(slice,
		unitfile.Option{Section: "Unit", Name: "Description", Value: "The kubelet and containerd"},
		unitfile.Option{Section: "Unit", Name: "Before", Value: "slices.target"},
		unitfile.Option{Section: "Slice", Name: "MemoryAccounting", Value: "yes"},
		unitfile.Option{Section: "Slice", Name: "TasksAccounting", Value: "yes"},
	))
}
