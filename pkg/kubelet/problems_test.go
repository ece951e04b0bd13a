package kubelet

import (
	"encoding/json"
	"testing"

	"github.com/nodeagent/nodeagent/internal/feature"
	"github.com/nodeagent/nodeagent/internal/format/registry"
)

func TestProblems(t *testing.T) {
	for _, c := range []struct {
		config string
		option option
		want   string // in the one problem; empty for none
	}{
		{`{}`, offline, ""},
		{`{}`, minor(28), "error: kubelet: kubelet 1.28 is too old"},
		{`{}`, newer, "is newer than nodeagent knows"},
		{`{}`, size(0, 0), "error: kubelet.kubeReserved: the machine's size is not known"},
		{`{}`, size(1, 2013456<<10), "warning: kubelet.kubeReserved.memory: only 1406224Ki"},
		{`{"maxPods": -1}`, nil, "error: kubelet.maxPods"},

		{`{"kubeReserved": {"cpu": "9400m"}}`, nil, "error: kubelet.kubeReserved.cpu: kubeReserved 9400m leaves pods nothing of this machine's 8 of cpu"},
		{`{"kubeReserved": {"cpu": "9400m"}}`, offline, ""},
		{`{"kubeReserved": {"cpu": "8"}}`, nil, "leaves pods nothing"},
		{`{"kubeReserved": {"cpu": "5"}}`, nil, "warning: kubelet.kubeReserved.cpu: only 3 of 8"},
		{`{"kubeReserved": {"cpu": "250"}}`, offline, `did you mean "250m"?`},
		{`{"kubeReserved": {"memory": "7Ei"}}`, offline, "more than any machine has"},
		{`{"systemReserved": {"memory": "512m"}}`, nil, `did you mean "512Mi"?`},
		{`{"systemReserved": {"memory": "30Gi"}}`, nil, "error: kubelet.systemReserved.memory"},
		{`{"kubeReserved": {"formula": "gce"}}`, nil, `did you mean "gke"?`},
		{`{"kubeReserved": {"formula": "fixed", "cpu": "1"}}`, nil, "needs an amount of memory"},
		{`{"kubeReserved": {"formula": "custom", "cpu": "1"}}`, nil, "needs brackets for memory"},
		{`{"kubeReserved": {"brackets": {"cpu": [{"percent": "1"}]}}}`, nil, "set formula: custom"},
		{`{"kubeReserved": {"formula": "custom", "memory": "1Gi", "brackets": {"cpu": [{"percent": "0.125"}]}}}`, nil, "brackets.cpu[0].percent"},
		{`{"kubeReserved": {"formula": "custom", "memory": "1Gi", "brackets": {"cpu": [{"percent": "1"}, {"percent": "1"}]}}}`, offline, "not the last"},

		{`{"eviction": {"soft": {"memory.availabel": "1Gi"}}}`, nil, `"memory.availabel" is not an eviction signal; did you mean "memory.available"?`},
		{`{"eviction": {"soft": {"imagefs.inodesFree": "8%"}}}`, offline, "error: kubelet.eviction.soft.imagefs.inodesFree: a soft threshold needs a grace period"},
		{`{"eviction": {"hard": {"memory.available": "1Gi"}}}`, offline, "warning: kubelet.eviction.hard.memory.available: 1Gi is not below the default soft"},
		{`{"eviction": {"hard": {"memory.available": "5%"}}}`, nil, "not below the default soft"},
		{`{"eviction": {"hard": {"memory.available": "1Gi"}, "soft": {"memory.available": "0%"}}}`, nil, ""},
		{`{"eviction": {"soft": {"pid.available": "10%"}}}`, nil, "not above the hard threshold of 20%"},
		{`{"eviction": {"soft": {"memory.available": "64Gi"}}}`, nil, "every pod would be evicted"},
		{`{"eviction": {"hard": {"memory.available": "0"}}}`, nil, `write "0%"`},
		{`{"eviction": {"hard": {"memory.available": "100.0%"}}}`, nil, `write "0%"`},
		{`{"eviction": {"hard": {"nodefs.available": "off"}}}`, nil, `write "0%"`},
		{`{"eviction": {"hard": {"nodefs.available": "NaN%"}}}`, nil, "not a percentage"},
		{`{"eviction": {"hard": {"nodefs.available": "10"}}}`, nil, "has no unit"},
		{`{"eviction": {"hard": {"pid.available": "1000"}}}`, nil, ""},
		{`{"eviction": {"hard": {"containerfs.available": "5%"}}}`, nil, "the kubelet overrides"},
		{`{"eviction": {"softGracePeriod": {"memory.available": "30"}}}`, nil, "not a duration"},
		{`{"eviction": {"softGracePeriod": {"imagefs.inodesFree": "1m"}}}`, nil, "has no soft threshold"},
		{`{"eviction": {"maxPodGracePeriod": -1}}`, nil, "out of range"},

		{`{"imageGCHighThresholdPercent": 60}`, nil, "error: kubelet.imageGCHighThresholdPercent: image collection would stop at 70%"},
		{`{"imageGCHighThresholdPercent": 85}`, nil, "pods are evicted when the image disk is 85% full"},
		{`{"imageGCLowThresholdPercent": 101}`, nil, "not a percentage"},
		{`{"imageMaximumGCAge": "7d"}`, nil, "168h"},
		{`{"imageMaximumGCAge": "2m"}`, nil, "not above imageMinimumGCAge"},
		{`{"imageMaximumGCAge": "1h", "featureGates": {"ImageMaximumGCAge": false}}`, nil, "needs the feature gate"},
		{`{"featureGates": {"ImageMaximumGCAge": false}}`, minor(35), "does not start with ImageMaximumGCAge switched off"},
		{`{"featureGates": {"A=true,B": true}}`, nil, "not the name of a feature gate"},

		{`{"shutdownGracePeriodCriticalPods": "10m"}`, nil, "more than the whole"},
		{`{"shutdownGracePeriod": "500ms"}`, nil, "less than a second"},
		{`{"shutdownGracePeriod": "1m", "featureGates": {"GracefulNodeShutdown": false}}`, nil, "needs the feature gate"},
		{`{"shutdownGracePeriod": "1m", "config": {"shutdownGracePeriodByPodPriority": [{"priority": 0}]}}`, nil, "does not combine"},

		{`{"acrCredentialProvider": {"enabled": true}}`, offline, ""},
		{`{"acrCredentialProvider": {"enabled": true}}`, nil, "warning: kubelet.acrCredentialProvider"},
		{`{"acrCredentialProvider": {"enabled": true}}`, live, "error: kubelet.acrCredentialProvider: /var/lib/kubelet/credential-provider/acr-credential-provider does not exist"},
		{`{"acrCredentialProvider": {"enabled": true, "registryMirrors": {"a b": "b.io"}}}`, func(in *feature.Input) {
			offline(in)
			in.Endpoints = func() []registry.Endpoint { return nil }
		}, "a host name on each side"},
		{`{"acrCredentialProvider": {"enabled": true, "binDir": "bin"}}`, offline, "not an absolute path"},
		{`{"acrCredentialProvider": {"enabled": true, "matchImages": []}}`, offline, "matches no image"},
		{`{"acrCredentialProvider": {"enabled": true, "matchImages": ["https://a.io"]}}`, offline, "not a pattern"},
		{`{"acrCredentialProvider": {"enabled": true, "registryMirrors": {"a.io": "b.io:5000"}}}`, offline, "a host name on each side"},

		{`{"config": {"containerLogMaxSiz": "1Mi"}}`, nil, `did you mean "containerLogMaxSize"?`},
		{`{"config": {"logging": {"verbosty": 2}}}`, nil, `kubelet.config.logging: "logging.verbosty" is not a field of KubeletConfiguration; did you mean "verbosity"?`},
		{`{"config": {"logging.verbosity": 2}}`, nil, "is not a field"},
		{`{"config": {"singleProcessOOMKill": true}}`, minor(31), "it needs kubelet 1.32"},
		{`{"config": {"singleProcessOOMKill": true}}`, minor(32), ""},
		{`{"config": {"evictionHard": {}}}`, nil, "use kubelet.eviction.hard instead"},
		{`{"config": {"registerWithTaints": []}}`, nil, "use node.taints instead"},
		{`{"config": {"kind": "Pod"}}`, nil, "nodeagent writes"},
		{`{"config": {"podPidsLimit": null}}`, nil, "the value is empty"},
		{`{"config": {"podPidsLimit": "4096"}}`, nil, "without quotes"},
		{`{"config": {"eventBurst": 3000000000}}`, nil, "fits 32 bits"},
		{`{"config": {"syncFrequency": 60}}`, nil, "must be a duration"},
		{`{"config": {"clusterDNS": "10.0.0.10"}}`, nil, "must be a list"},
		{`{"config": {"clusterDNS": ["10.0.0.10", "dns"]}}`, nil, "kubelet.config.clusterDNS[1]"},
		{`{"config": {"cpuManagerPolicy": "static", "cpuManagerPolicyOptions": {"full-pcpus-only": true}}}`, nil, "put it in quotes"},
		{`{"config": {"containerLogMaxFiles": 1}}`, nil, "use 2 or more"},
		{`{"config": {"containerLogMaxSize": "50MB"}}`, nil, `did you mean "50Mi"?`},
		{`{"config": {"cpuManagerPolicy": "Static"}}`, nil, `did you mean "static"?`},
		{`{"config": {"tlsCipherSuites": ["AES"]}}`, nil, "does not accept"},
		{`{"config": {"allowedUnsafeSysctls": ["net.core.*", "vm.swappiness"]}}`, nil, "hardening.sysctls"},
		{`{"config": {"memorySwap": {"swapBehavior": "UnlimitedSwap"}}}`, nil, "kubelet 1.30 does not accept"},
		{`{"config": {"memorySwap": {"swapBehavior": "LimitedSwap"}}}`, minor(29), "feature gate NodeSwap"},
		{`{"config": {"enableSystemLogQuery": true}}`, nil, "set kubelet.featureGates.NodeLogQuery to true"},
		{`{"config": {"enableSystemLogQuery": true}, "featureGates": {"NodeLogQuery": true}}`, nil, ""},
		{`{"config": {"serializeImagePulls": true, "maxParallelImagePulls": 3}}`, nil, "both serial and parallel"},
		{`{"config": {"enforceNodeAllocatable": ["pods", "kube-reserved"]}}`, nil, "needs kubeReservedCgroup"},
		{`{"config": {"cgroupsPerQOS": false}}`, nil, "enforceNodeAllocatable: []"},
		{`{"config": {"cgroupDriver": "cgroupfs"}}`, nil, "must agree"},
		{`{"config": {"healthzPort": 0}}`, nil, "127.0.0.1:10248"},
		{`{"config": {"reservedSystemCPUs": "0,8"}}`, nil, "CPUs are 0 to 7"},
		{`{"config": {"cpuManagerPolicy": "static"}, "kubeReserved": {"cpu": "0"}}`, nil, "needs some CPU"},
		{`{"config": {"memoryManagerPolicy": "Static", "reservedMemory": [{"limits": {"memory": "1Gi"}}]}, "kubeReserved": {"memory": "1Gi"}}`, nil, "exactly the 1224Mi"},
		{`{"config": {"memoryManagerPolicy": "Static", "reservedMemory": [{"limits": {"memory": "1224Mi"}}]}, "kubeReserved": {"memory": "1Gi"}}`, nil, ""},
		{`{"config": {"serverTLSBootstrap": "yes"}}`, nil, "yes, no, on and off are text"},
		{`{"config": {"logging": {"options": {"json": {"splitStream": true}}}}}`, nil, "error: kubelet.config.logging: this needs the feature gate LoggingAlphaOptions"},
		{`{"config": {"logging": {"options": {"text": {"infoBufferSize": "1Ki"}}}}, "featureGates": {"AllBeta": true}}`, nil, "LoggingAlphaOptions"},
		{`{"config": {"logging": {"options": {"json": {"splitStream": true}}}}, "featureGates": {"AllAlpha": true}}`, nil, ""},
		{`{"config": {"logging": {"format": "json"}}, "featureGates": {"AllBeta": false}}`, nil, "LoggingBetaOptions"},
		{`{"config": {"logging": {"verbosity": 2147483648}}}`, nil, "from 0 to 2147483647"},
		{`{"config": {"logging": {"vmodule": [{"filePattern": "a=1", "verbosity": 1}]}}}`, nil, "not one file pattern"},
		{`{"config": {"showHiddenMetricsForVersion": "1.30"}}`, nil, `write "1.29"`},
		{`{"config": {"showHiddenMetricsForVersion": "1.30"}}`, minor(31), ""},
		{`{"config": {"reservedMemory": [{"limits": {"cpu": 1, "hugepages-2Mi": "2Mi"}}]}}`, nil, `"cpu" cannot be reserved here`},
		{`{"config": {"reservedMemory": [{"limits": {"memory": "0"}}]}}`, nil, "reserve no memory"},
		{`{"config": {"reservedMemory": [{"limits": {"memory": "1Gi"}}, {"limits": {"memory": "1Gi"}}]}}`, nil, "twice on NUMA node 0"},
		{`{"config": {"allowedUnsafeSysctls": ["kernel.msg*", "net/ipv4/tcp_*", "net.*.forwarding"]}}`, nil, "allowedUnsafeSysctls[2]"},
		{`{"config": {"allowedUnsafeSysctls": ["net.core."]}}`, nil, "neither a sysctl's name"},
		{`{"config": {"port": 10248}}`, nil, "error: kubelet.config.port: the kubelet's health check listens"},
		{`{"config": {"port": 10248, "address": "10.0.0.4"}}`, nil, ""},
		{`{"config": {"readOnlyPort": 10250}}`, nil, "API listens on port 10250"},
		{`{"config": {"readOnlyPort": 10255}}`, nil, "CIS check 4.2.4"},
	} {
		t.Run(c.config, func(t *testing.T) {
			var options []option
			if c.option != nil {
				options = append(options, c.option)
			}
			render(t, c.config, options...).expect([]string{c.want}[:min(1, len(c.want))]...)
		})
	}
}

func TestEveryProblemIsReportedInOnePass(t *testing.T) {
	render(t, `{"config": {"nope": 1}, "eviction": {"hard": {"x": "1"}}, "systemReserved": {"cpu": "x"}, "imageMaximumGCAge": "x"}`).
		expect("kubelet.config", "kubelet.eviction.hard", "kubelet.systemReserved.cpu", "kubelet.imageMaximumGCAge")
}

func FuzzRender(f *testing.F) {
	f.Add(`{"kubeReserved": {"formula": "custom", "cpu": "1", "brackets": {"memory": [{"upTo": "4Gi", "percent": "2.5"}]}}}`, "--max-pods 3")
	f.Add(`{"eviction": {"hard": {"memory.available": "7.5%"}}, "config": {"logging": {"verbosity": 2}}}`, "[Service]\nExecStart=k --v=1\n")
	f.Add(`{"shutdownGracePeriod": "9s"}`, "kind: JoinConfiguration\nnodeRegistration: {kubeletExtraArgs: [{name: v}]}\n")
	f.Fuzz(func(t *testing.T, config, foreign string) {
		var c Config
		if json.Unmarshal([]byte(config), &c) != nil {
			return
		}
		r := renderConfig(t, c, withFile("/etc/default/kubelet", "KUBELET_EXTRA_ARGS="+foreign), withFile("/etc/kubeadm.yml", foreign),
			withFile("/etc/systemd/system/kubelet.service", foreign), withFile("/var/lib/kubelet/config.yaml", foreign))
		if len(r.problems.Errors()) == 0 && (r.setting("kind") != `"KubeletConfiguration"` || r.summary.Allocatable.Memory == "") {
			t.Errorf("an accepted config gives %+v", r.summary)
		}
	})
}
