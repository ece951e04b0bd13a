package agent

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/nodeagent/nodeagent/internal/agent/report"
	"github.com/nodeagent/nodeagent/internal/engine"
	"github.com/nodeagent/nodeagent/internal/format/kubeletapi"
	"github.com/nodeagent/nodeagent/internal/format/kubeletconf"
	"github.com/nodeagent/nodeagent/internal/format/kubeletflags"
	"github.com/nodeagent/nodeagent/internal/host/tree"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/fault"
	"github.com/nodeagent/nodeagent/internal/model/paths"
)

// podTasks has a directory for each of the kubelet's containers that exists.
const podTasks = paths.ContainerdState + "/io.containerd.runtime.v2.task/k8s.io"

// BeforeKubelet runs at each start of the kubelet, when kubeadm has written its files. Each step goes on
// whatever became of the others, and only the first needs the state.
func (a *Agent) BeforeKubelet(ctx context.Context) *report.Run {
	// It starts and stops nothing, and does not wait for a lock whose holder may be waiting for the kubelet.
	files := a.withoutLiveState()
	files.LockTimeout = 0
	r := files.begin("pre-kubelet", engine.Amend)
	r.Live = a.Live != nil
	r.Outcome = report.Unchanged
	defer r.engine.Close()
	f := a.readFacts(ctx)
	r.stamp(errors.Join(
		r.followUpgrade(ctx, f),
		r.writeStartEnv(f),
		r.dropStaleCheckpoints(f),
		r.engine.Tighten(kubeletflags.Tighten()),
	))
	if len(r.Changes) > 0 {
		r.journal()
	}
	return r.Run
}

func (r *run) writeStartEnv(f facts.Facts) error {
	ours, err := r.agent.Root.ReadFile(kubeletflags.EnvFile)
	if err != nil && !tree.Absent(err) {
		return fault.FromOS(err)
	}
	kubeadms, err := r.agent.Root.ReadFile(facts.KubeadmFlags)
	if err != nil && !tree.Absent(err) {
		return fault.FromOS(err)
	}
	var removed []string
	if !f.Kubelet.Assumed {
		removed = kubeletapi.For(f.Kubelet.Version).RemovedFlags()
	}
	// Swap goes off only after the files have changed, and a run may be killed in between.
	if f.Memory.Swap.On && !r.agent.kubeletSettings().Is("failSwapOn", false) {
		ours = kubeletflags.WithExtraFlag(ours, kubeletflags.New("fail-swap-on", "false"))
	}
	return r.engine.WriteScratch(kubeletflags.StartEnvFile, kubeletflags.StartEnv(ours, kubeadms, removed...))
}

// kubeletSettings returns those of our drop-in, and none if it cannot be read.
func (a *Agent) kubeletSettings() (settings kubeletapi.Object) {
	content, _ := a.Root.ReadFile(kubeletflags.ConfigFile)
	_ = json.Unmarshal(content, &settings)
	return settings
}

// dropStaleCheckpoints removes a manager's checkpoint that may stop the kubelet: one for another policy or size of
// machine, or from before its settings changed. While containers exist, it says which CPUs and memory are theirs.
func (r *run) dropStaleCheckpoints(f facts.Facts) error {
	root := r.agent.Root
	if tasks, err := root.ReadDir(podTasks); len(tasks) > 0 {
		return nil
	} else if err != nil && !tree.Absent(err) {
		return fault.FromOS(err)
	}
	settings, settingsErr := root.Stat(kubeletflags.ConfigFile)
	for _, manager := range []struct{ checkpoint, policy string }{
		{kubeletconf.CPUCheckpoint, "cpuManagerPolicy"}, {kubeletconf.MemoryCheckpoint, "memoryManagerPolicy"},
	} {
		name := manager.checkpoint
		content, readErr := root.ReadFile(name)
		info, statErr := root.Stat(name)
		if readErr != nil || statErr != nil {
			continue
		}
		checkpoint := kubeletconf.ParseCheckpoint(content)
		outdated := checkpoint.Static() && settingsErr == nil && info.ModTime().Before(settings.ModTime())
		policy := r.agent.kubeletSettings().Text(manager.policy)
		if checkpoint.Fits(f) && !outdated && (policy == "" || policy == checkpoint.PolicyName) {
			continue
		}
		if err := r.engine.RemoveScratch(name); err != nil {
			return err
		}
		r.note(name + " may not fit this machine or these settings, and is removed; no container depends on it")
	}
	return nil
}
