package kubelet

import (
	"fmt"
	"strings"
	"testing"

	"github.com/nodeagent/nodeagent/internal/feature"
	"github.com/nodeagent/nodeagent/internal/format/kubeletflags"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/spec"
)

const (
	dropInDir = "/etc/systemd/system/kubelet.service.d/"
	ourFlags  = "--config-dir=/etc/kubernetes/kubelet.conf.d --pod-infra-container-image=example.com/pause:3.9 --node-labels=role=worker"
)

var kubeadmUnit = withFile(dropInDir+"10-kubeadm.conf", `[Service]
EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env
EnvironmentFile=-/etc/sysconfig/kubelet
EnvironmentFile=-/etc/default/kubelet
ExecStart=
ExecStart=/opt/bin/kubelet $KUBELET_KUBEADM_ARGS \
  $KUBELET_EXTRA_ARGS
`)

func imageFlags(line string) option {
	return withFile("/etc/sysconfig/kubelet", "KUBELET_EXTRA_ARGS="+line+"\n")
}

func tainted(text string) option {
	return func(in *feature.Input) { in.Node.Taints = []spec.Taint{spec.ParseTaint(text)} }
}

func dropped(r result) (flags []string) {
	for _, d := range r.summary.DroppedFlags {
		flags = append(flags, d.Flag)
	}
	return flags
}

func TestImageFlagsSurvive(t *testing.T) {
	const config = `{"featureGates": {"NodeSwap": true}, "config": {"podPidsLimit": 4096}}`
	image := []option{kubeadmUnit, minor(31), tainted("ours:NoSchedule"), imageFlags("--cloud-provider external --system-reserved=cpu=1 " +
		"--pod-max-pids=9 --iptables-drop-bit=3 --pod-infra-container-image=other/pause --feature-gates=NodeSwap=false,B=true " +
		"--node-labels=disk=ssd,role=old,kubernetes.io/role=x --register-with-taints=image:NoExecute")}
	first := render(t, config, image...).expect()
	equal(t, first.env(kubeletflags.ExtraArgs), "--cloud-provider=external --feature-gates=B=true --config-dir=/etc/kubernetes/kubelet.conf.d "+
		"--pod-infra-container-image=example.com/pause:3.9 --node-labels=disk=ssd,role=worker --register-with-taints=image:NoExecute,ours:NoSchedule")
	equal(t, dropped(first), []string{
		"--system-reserved=cpu=1", "--pod-max-pids=9", "--iptables-drop-bit=3", "--pod-infra-container-image=other/pause",
		"--feature-gates=NodeSwap=false", "--node-labels=kubernetes.io/role=x",
	})

	for _, f := range first.state.Files {
		image = append(image, withFile(f.Path, string(f.Content)))
	}
	second := render(t, config, image...).expect()
	equal(t, second.state, first.state)
	equal(t, second.summary, first.summary)
}

func TestImageFlagsFollowSystemdPrecedence(t *testing.T) {
	environment := withFile(dropInDir+"20-env.conf", "[Service]\nEnvironment=A=b \"KUBELET_EXTRA_ARGS=--v=1 --node-ip=::\"\n")
	args := func(options ...option) string {
		return render(t, `{}`, options...).expect().env(kubeletflags.ExtraArgs)
	}
	equal(t, args(kubeadmUnit, environment), "--v=1 --node-ip=:: "+ourFlags)
	equal(t, args(kubeadmUnit, environment, imageFlags("--v=2")), "--v=2 "+ourFlags)
	equal(t, args(kubeadmUnit, imageFlags("--v=2"), withFile("/etc/default/kubelet", "KUBELET_EXTRA_ARGS=\n")), ourFlags)
	equal(t, args(imageFlags("--v=2")), "--v=2 "+ourFlags)
}

func TestPauseFlagIsFatalFrom135(t *testing.T) {
	const kubeadm = `KUBELET_KUBEADM_ARGS="--pod-infra-container-image=a --node-ip=::"`
	r := render(t, `{}`, minor(35), imageFlags("--pod-infra-container-image=b"), withFile(facts.KubeadmFlags, kubeadm)).expect()
	equal(t, dropped(r), []string{"--pod-infra-container-image=b", "--pod-infra-container-image=a"})
	equal(t, string(kubeletflags.StartEnv(r.file(kubeletflags.EnvFile).Content, []byte(kubeadm))),
		"KUBELET_EXTRA_ARGS=\"--config-dir=/etc/kubernetes/kubelet.conf.d --node-labels=role=worker\"\nKUBELET_KUBEADM_ARGS=\"--node-ip=::\"\n")
}

func TestACRFlagIsFatalFrom130(t *testing.T) {
	const flag = "--azure-container-registry-config=/etc/kubernetes/azure.json"
	equal(t, dropped(render(t, `{}`, minor(29), imageFlags(flag))), nil)
	equal(t, dropped(render(t, `{}`, minor(30), imageFlags(flag))), []string{flag})
}

func TestCredentialsInImageFlagsStayHidden(t *testing.T) {
	r := render(t, `{}`, imageFlags("--manifest-url-header=Authorization:hunter2"))
	file := r.file(kubeletflags.EnvFile)
	equal(t, file.Mode, 0o600)
	equal(t, strings.Contains(string(file.Content), "hunter2"), true)
	equal(t, strings.Contains(fmt.Sprint(string(file.Display), r.summary, r.problems), "hunter2"), false)
	equal(t, render(t, `{}`).file(kubeletflags.EnvFile).Mode, 0o644)
}

func TestLabelsAndTaintsRestartNothing(t *testing.T) {
	before := render(t, `{}`).file(kubeletflags.EnvFile)
	joined := []option{withFile(before.Path, string(before.Content)), func(in *feature.Input) { in.Facts.Joined = true }}
	render(t, `{}`, joined...).expect()

	labelled := func(in *feature.Input) { in.Node.Labels = map[string]string{"team": "a"} }
	after := render(t, `{}`, append(joined, labelled, tainted("a=b:NoSchedule"))...).
		expect("note: node.labels: labels apply only when a node registers", "note: node.taints").file(before.Path)
	equal(t, string(after.EffectKey), string(before.EffectKey))
	equal(t, string(after.Content) == string(before.Content), false)
	equal(t, string(render(t, `{}`, imageFlags("--v=4")).file(before.Path).EffectKey) == string(before.EffectKey), false)
}

func TestKubeadmsConfig(t *testing.T) {
	const head = "kind: ClusterConfiguration\n---\nkind: JoinConfiguration\nnodeRegistration:\n  kubeletExtraArgs:\n"
	render(t, `{}`, withFile("/etc/kubeadm.yml", head+"  - {name: node-labels, value: node-role.kubernetes.io/x=}\n")).expect("does not start")
	render(t, `{}`, withFile("/etc/kubeadm.yml", "token: [abcdef")).expect()

	untainted := func(in *feature.Input) { in.Node = spec.Node{Role: spec.RoleControlPlane, Taints: []spec.Taint{}} }
	render(t, `{}`, untainted, withFile("/etc/kubeadm.yml", head)).expect("adds its own control-plane taint")
	render(t, `{}`, untainted, withFile("/etc/kubeadm.yml", head+"  taints: []\n")).expect()
}

func TestAnEnvironmentFileThatIsNotRead(t *testing.T) {
	render(t, `{}`, kubeadmUnit, withFile(dropInDir+"20-own.conf", "[Service]\nEnvironmentFile=/run/own.env\n")).expect("reads /run/own.env")
}
