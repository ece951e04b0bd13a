package agent

import (
	"context"
	"errors"

	"github.com/nodeagent/nodeagent/internal/agent/report"
	"github.com/nodeagent/nodeagent/internal/engine"
	"github.com/nodeagent/nodeagent/internal/format/kubeletflags"
	"github.com/nodeagent/nodeagent/internal/host/tree"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

// BeforeKubelet runs at each start of the kubelet, when kubeadm has written its files. It needs neither
// the config nor the state, so that neither can keep the kubelet down.
func (a *Agent) BeforeKubelet(context.Context) *report.Run {
	r := a.begin("pre-kubelet", engine.Manual)
	r.Outcome = report.Unchanged
	var files [2][]byte
	for i, name := range []string{kubeletflags.EnvFile, facts.KubeadmFlags} {
		var err error
		if files[i], err = a.Root.ReadFile(name); err != nil && !tree.Absent(err) {
			return r.end(fault.FromOS(err))
		}
	}
	return r.end(errors.Join(
		r.engine.WriteScratch(kubeletflags.StartEnvFile, kubeletflags.StartEnv(files[0], files[1])),
		r.engine.Tighten(kubeletflags.Tighten()),
	))
}
