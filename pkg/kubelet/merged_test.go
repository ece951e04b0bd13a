package kubelet

import (
	"testing"

	"github.com/nodeagent/nodeagent/internal/feature"
	"github.com/nodeagent/nodeagent/internal/format/kubeletconf"
	"github.com/nodeagent/nodeagent/internal/format/kubeletflags"
	"github.com/nodeagent/nodeagent/internal/model/facts"
)

// base is kubeadm's config.yaml, with some of the zero values that kubeadm writes.
func base(more string) option {
	return withFile(kubeletflags.MainConfig, `kind: KubeletConfiguration
healthzPort: 10248
logging: {flushFrequency: 0, options: {json: {infoBufferSize: "0"}}, verbosity: 0}
memorySwap: {}
shutdownGracePeriod: 0s
`+more)
}

func TestClashesWithKubeadmsConfig(t *testing.T) {
	const byPriority = "shutdownGracePeriodByPodPriority: [{priority: 0, shutdownGracePeriodSeconds: 45}]"
	for _, c := range []struct{ theirs, ours, at, field, lastGood string }{
		{"kubeReservedCgroup: /k", `{"config": {"reservedSystemCPUs": "0", "podPidsLimit": 900}}`, "config.reservedSystemCPUs", "reservedSystemCPUs", "null"},
		{"maxParallelImagePulls: 3", `{"config": {"serializeImagePulls": true}}`, "config.serializeImagePulls", "serializeImagePulls", "false"},
		{"serverTLSBootstrap: true", `{"featureGates": {"AllBeta": false}}`, "featureGates", "featureGates.AllBeta", "false"},
		{byPriority, `{"shutdownGracePeriod": "1m"}`, "shutdownGracePeriod", "shutdownGracePeriod", `"0s"`},
		{"imageMinimumGCAge: 2h", `{"imageMaximumGCAge": "1h"}`, "imageMaximumGCAge", "imageMaximumGCAge", "null"},
		{"imageMaximumGCAge: 1h", `{"imageMinimumGCAge": "2h"}`, "imageMinimumGCAge", "imageMinimumGCAge", "null"},
	} {
		render(t, c.ours, base("")).expect()
		render(t, c.ours, base(c.theirs)).expect("error: kubelet." + c.at + ": ")
		equal(t, render(t, c.ours, base(c.theirs), lastGood).expect("warning: kubelet."+c.at).setting(c.field), c.lastGood)
	}
	equal(t, render(t, `{}`, base(byPriority)).expect().setting("shutdownGracePeriod"), `"0s"`)
	equal(t, render(t, `{"config": {"shutdownGracePeriodByPodPriority": []}}`, base(byPriority)).expect().setting("shutdownGracePeriod"), `"300s"`)
	render(t, `{"config": {"podPidsLimit": 900}}`, base("enableSystemLogQuery: true")).expect()
}

func TestPolicyAgainstCheckpoint(t *testing.T) {
	state := func(file, policy string) option { return withFile(file, `{"policyName":"`+policy+`","checksum":1}`) }
	running := func(in *feature.Input) { in.Facts.MountsFrozen = true }
	const static = `{"config": {"cpuManagerPolicy": "static"}}`
	none, wasStatic := state(kubeletconf.CPUCheckpoint, "none"), state(kubeletconf.CPUCheckpoint, "static")
	render(t, `{}`, none, state(kubeletconf.MemoryCheckpoint, "None")).expect()
	render(t, static, wasStatic).expect()
	render(t, static, none).expect()
	render(t, static, none, running).expect("error: kubelet.config.cpuManagerPolicy")
	render(t, static, none, running, lastGood).expect("warning: kubelet.config.cpuManagerPolicy")
	render(t, `{"config": {"memoryManagerPolicy": "None"}}`, state(kubeletconf.MemoryCheckpoint, "Static"), running).expect("drain the node and reboot it")

	render(t, `{}`, wasStatic, running, withFile(kubeletflags.ConfigFile, `{"cpuManagerPolicy": "static"}`)).expect("error: kubelet.config.cpuManagerPolicy")
	render(t, `{}`, wasStatic).expect("warning: kubelet.config.cpuManagerPolicy")
	for _, other := range []option{
		base("cpuManagerPolicy: static"),
		imageFlags("--cpu-manager-policy=static"),
		withFile(facts.KubeadmFlags, "KUBELET_KUBEADM_ARGS=--cpu-manager-policy=static"),
		withFile(kubeletflags.ConfigDir+"/10-cpu.conf", "cpuManagerPolicy: static"),
	} {
		render(t, `{}`, wasStatic, other).expect()
	}
}

func TestOtherDropIns(t *testing.T) {
	file := func(name, content string) option {
		return withFile(kubeletflags.ConfigDir+"/"+name, "kind: KubeletConfiguration\n"+content)
	}
	render(t, `{}`, file("10-early.conf", "maxPods: 5"), file("90-same.conf", "shutdownGracePeriod: 5m\npodPidsLimit: 9")).expect()
	render(t, `{"imageMaximumGCAge": "1h"}`, base(""), file("10-early.conf", "imageMinimumGCAge: 2h")).expect("error: kubelet.imageMaximumGCAge")
}
