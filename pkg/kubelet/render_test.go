package kubelet

import (
	"strings"
	"testing"

	"github.com/nodeagent/nodeagent/internal/feature"
	"github.com/nodeagent/nodeagent/internal/format/envfile"
	"github.com/nodeagent/nodeagent/internal/format/kubeletflags"
	"github.com/nodeagent/nodeagent/internal/format/kubeletplan"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/paths"
)

func TestDefaults(t *testing.T) {
	r := render(t, `{}`, size(4, 16372856<<10)).expect()
	for field, want := range map[string]string{
		"kubeReserved":                    `{"cpu":"120m","memory":"2014Mi"}`,
		"systemReserved":                  `null`,
		"evictionHard":                    `{"imagefs.available":"10%","imagefs.inodesFree":"5%","memory.available":"200Mi","nodefs.available":"10%","nodefs.inodesFree":"3%","pid.available":"20%"}`,
		"evictionSoft":                    `{"imagefs.available":"15%","memory.available":"500Mi","nodefs.available":"15%","nodefs.inodesFree":"5%","pid.available":"30%"}`,
		"evictionSoftGracePeriod":         `{"imagefs.available":"2m","memory.available":"30s","nodefs.available":"2m","nodefs.inodesFree":"1m","pid.available":"1m"}`,
		"evictionMinimumReclaim":          `{"imagefs.available":"5%","memory.available":"100Mi","nodefs.available":"5%"}`,
		"evictionMaxPodGracePeriod":       `60`,
		"imageGCHighThresholdPercent":     `80`,
		"imageMaximumGCAge":               `null`,
		"shutdownGracePeriod":             `"300s"`,
		"shutdownGracePeriodCriticalPods": `"60s"`,
		"serializeImagePulls":             `false`,
		"featureGates":                    `null`,
	} {
		equal(t, field+": "+r.setting(field), field+": "+want)
	}
	equal(t, r.file(kubeletflags.ConfigFile).Mode, 0o600)
	equal(t, r.state.Dirs, []desired.Dir{{Path: "/var/lib/kubelet", Mode: 0o750}})
	equal(t, r.summary.Allocatable, kubeletplan.Resources{CPU: "3880m", Memory: "14105720Ki", Pods: "110"})
}

func TestUnit(t *testing.T) {
	const want = `[Unit]
After=containerd.service

[Service]
Slice=kubereserved.slice
ExecStartPre=-/opt/bin/nodeagent hook pre-kubelet
EnvironmentFile=-/etc/default/nodeagent-proxy
EnvironmentFile=-/etc/default/nodeagent-kubelet
EnvironmentFile=-/run/nodeagent/kubelet.env
`
	proxy := func(in *feature.Input) { in.Proxy = []envfile.Var{{Name: "HTTP_PROXY"}} }
	equal(t, string(render(t, `{}`, proxy).file(kubeletflags.UnitDropIn).Content), want)
	equal(t, strings.Contains(string(render(t, `{}`).file(kubeletflags.UnitDropIn).Content), "proxy"), false)
}

func TestOneSignalLeavesTheOthers(t *testing.T) {
	r := render(t, `{"eviction": {"hard": {"memory.available": "300Mi", "pid.available": "0%"}, "minimumReclaim": {"nodefs.available": "0%"}}}`, minor(29)).expect()
	equal(t, r.setting("evictionHard"),
		`{"imagefs.available":"10%","memory.available":"300Mi","nodefs.available":"10%","nodefs.inodesFree":"3%","pid.available":"0%"}`)
	equal(t, r.setting("evictionMinimumReclaim"), `{"imagefs.available":"5%","memory.available":"100Mi","nodefs.available":"0"}`)
}

func TestAllocatable(t *testing.T) {
	disk := func(in *feature.Input) {
		in.Facts.StorageBytes = 100 * gib
		in.HugePages = []feature.Pool{{PageBytes: gib, Pages: 2}, {PageBytes: 2 * mib}}
	}
	r := render(t, `{"kubeReserved": {"memory": "1Gi", "ephemeralStorage": "1Gi"}, "systemReserved": {"cpu": "0.87", "memory": "0.5Gi"},
		"config": {"podsPerCore": 10}}`, disk).expect()
	// A tenth in the kubelet's float32 is 160 bytes more than a tenth of this disk.
	equal(t, r.summary.Allocatable, kubeletplan.Resources{CPU: "7", Memory: "28984Mi", EphemeralStorage: "95563022176", Pods: "80", HugePages: map[string]string{"1Gi": "2Gi"}})
	equal(t, r.setting("systemReserved"), `{"cpu":"870m","memory":"512Mi"}`)

	equal(t, render(t, `{"systemReserved": {"cpu": "1"}, "config": {"reservedSystemCPUs": "0-1"}}`).expect().summary.Allocatable.CPU, "6")

	r = render(t, `{"kubeReserved": {"formula": "custom", "brackets": {
		"cpu": [{"upTo": "2", "percent": "5"}, {"percent": "0.5%"}], "memory": [{"upTo": "8Gi", "percent": "12.5"}]}}}`).expect()
	equal(t, r.setting("kubeReserved"), `{"cpu":"130m","memory":"1024Mi"}`)

	r = render(t, `{}`, withFile(kubeletflags.MainConfig, "kubeReserved: {cpu: 1}\nsystemReserved: {cpu: 250m}\n")).expect("count against allocatable")
	equal(t, r.summary.Allocatable.CPU, "7620m")
	equal(t, r.setting("systemReserved"), "null")

	equal(t, render(t, `{}`, offline).summary.Allocatable, kubeletplan.Resources{Pods: "110"})
}

func TestLastGoodConfigGivesWay(t *testing.T) {
	small := size(2, 8129368<<10)
	r := render(t, `{"kubeReserved": {"formula": "fixed", "cpu": "500m", "memory": "12Gi"}}`, small, lastGood).
		expect("warning: kubelet.kubeReserved.memory: kubeReserved 12Gi + hard eviction 200Mi does not fit")
	equal(t, r.setting("kubeReserved"), `{"cpu":"500m","memory":"1377Mi"}`)

	r = render(t, `{"kubeReserved": {"formula": "gke", "cpu": "4"}}`, small, lastGood).expect("warning")
	equal(t, r.setting("kubeReserved.cpu"), `"70m"`)

	r = render(t, `{"systemReserved": {"memory": "8Gi"}, "eviction": {"hard": {"memory.available": "8Gi"}, "soft": {"memory.available": "9Gi"}}}`, small, lastGood).
		expect("warning")
	equal(t, r.summary.Allocatable.Memory, "6514520Ki")
	equal(t, strings.Contains(r.setting("evictionSoft"), `"memory.available":"500Mi"`), true)

	r = render(t, `{"config": {"reservedSystemCPUs": "0-3", "singleProcessOOMKill": true}, "acrCredentialProvider": {"enabled": true}}`, small, lastGood, live).
		expect("warning: kubelet.config:", "warning: kubelet.config.reservedSystemCPUs", "warning: kubelet.acrCredentialProvider")
	equal(t, r.setting("reservedSystemCPUs")+r.setting("singleProcessOOMKill"), "nullnull")
	equal(t, strings.Contains(r.env(kubeletflags.ExtraArgs), "credential"), false)
}

func TestVersions(t *testing.T) {
	const config = `{"imageMaximumGCAge": "168h", "config": {"resolvConf": "/etc/dns"}}`
	for version := 29; version <= 35; version++ {
		r := render(t, config, minor(version)).expect()
		args := r.env(kubeletflags.ExtraArgs)
		equal(t, r.env("KUBELET_CONFIG_DROPIN_DIR_ALPHA") != "", version == 29)
		equal(t, r.setting("featureGates.ImageMaximumGCAge") == "true", version == 29)
		equal(t, strings.Contains(args, "--resolv-conf=/etc/dns"), version < 32)
		equal(t, strings.Contains(args, "--pod-infra-container-image=example.com/pause:3.9"), version < 35)
	}
	r := render(t, `{"config": {"brandNew": {"a": 1}}}`, newer).expect("newer than", `warning: kubelet.config: "brandNew"`)
	equal(t, r.setting("brandNew"), `{"a":1}`)
}

func TestPassThroughMergesOverDefaults(t *testing.T) {
	r := render(t, `{"config": {"protectKernelDefaults": false, "authentication": {"webhook": {"cacheTTL": "1m"}},
		"staticPodURLHeader": {"Authorization": ["hunter2"]}}}`).expect()
	equal(t, r.setting("protectKernelDefaults"), "false")
	equal(t, r.setting("authentication"), `{"anonymous":{"enabled":false},"webhook":{"cacheTTL":"1m"}}`)
	file := r.file(kubeletflags.ConfigFile)
	equal(t, string(file.Display) != "" && !strings.Contains(string(file.Display), "hunter2") && strings.Contains(string(file.Content), "hunter2"), true)
}

func TestShutdown(t *testing.T) {
	for config, want := range map[string][3]string{
		`{}`:                             {`"300s"`, `"60s"`, "[Login]\nInhibitDelayMaxSec=300\n"},
		`{"shutdownGracePeriod": "30s"}`: {`"30s"`, `"6s"`, "[Login]\nInhibitDelayMaxSec=30\n"},
		`{"shutdownGracePeriod": "0s"}`:  {`"0s"`, `"0s"`, ""},
		`{"featureGates": {"GracefulNodeShutdown": false}}`: {`"0s"`, `"0s"`, ""},
		`{"config": {"shutdownGracePeriodByPodPriority": [{"shutdownGracePeriodSeconds": 40}, {"priority": 9, "shutdownGracePeriodSeconds": 5}]}}`: {
			`"0s"`, `"0s"`, "[Login]\nInhibitDelayMaxSec=45\n",
		},
	} {
		r := render(t, config).expect()
		equal(t, [3]string{r.setting("shutdownGracePeriod"), r.setting("shutdownGracePeriodCriticalPods"), string(r.file(logindDropIn).Content)}, want)
	}
}

func TestACRProvider(t *testing.T) {
	installed := func(in *feature.Input) {
		in.Facts.Existing = []string{"/etc/kubernetes/azure.json", "/opt/bin/acr-credential-provider"}
	}
	r := render(t, `{"acrCredentialProvider": {"enabled": true, "binDir": "/opt/bin/", "registryMirrors": {"mcr.example": "a.azurecr.io"}}}`, live, installed).expect()
	content := strings.Join(strings.Fields(string(r.file(paths.CredentialProviders).Content)), "")
	for _, want := range []string{`"*.azurecr.us","*.*.geo.azurecr.io"`, `"mcr.example"]`, `["/etc/kubernetes/azure.json","--registry-mirror=mcr.example:a.azurecr.io"]`} {
		if !strings.Contains(content, want) {
			t.Errorf("%s lacks %s", content, want)
		}
	}
	equal(t, strings.Contains(r.env(kubeletflags.ExtraArgs), "--image-credential-provider-bin-dir=/opt/bin "), true)
}
