package kubelet

import (
	"fmt"
	"strings"
	"testing"

	"github.com/nodeagent/nodeagent/internal/feature"
	"github.com/nodeagent/nodeagent/internal/format/kubeletconf"
	"github.com/nodeagent/nodeagent/internal/format/kubeletflags"
	"github.com/nodeagent/nodeagent/internal/model/spec"
)

// fieldCase is the content of kubelet.config, and a text in its one problem; empty for none.
type fieldCase struct {
	fields string
	option option
	want   string
}

func checkFields(t *testing.T, cases []fieldCase) {
	for _, c := range cases {
		t.Run(fmt.Sprintf("%.100s", c.fields), func(t *testing.T) {
			config := `{"config": {` + c.fields + `}}`
			options := []option{minor(30)}
			if c.option != nil {
				options = append(options, c.option)
			}
			render(t, config, options...).expect([]string{c.want}[:min(1, len(c.want))]...)
			if errors := render(t, config, append(options, lastGood)...).problems.Errors(); len(errors) > 0 {
				t.Errorf("as a stored config it is refused: %v", errors)
			}
		})
	}
}

func controlPlane(in *feature.Input) { in.Node.Role = spec.RoleControlPlane }

func TestWhatStopsTheKubeletAfterItsValidation(t *testing.T) {
	const static = `"cpuManagerPolicy": "static", "cpuManagerPolicyOptions": `
	const topology = `"topologyManagerPolicy": "restricted", "topologyManagerPolicyOptions": `
	const aes256 = `"tlsCipherSuites": ["TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384"]`
	checkFields(t, []fieldCase{
		{aes256, nil, "error: kubelet.config.tlsCipherSuites: below TLS 1.3, HTTP/2 needs"},
		{aes256 + `, "tlsMinVersion": "VersionTLS13"`, nil, ""},
		{`"qosReserved": {"cpu": "foo"}`, nil, `error: kubelet.config.qosReserved: "cpu" cannot be reserved`},
		{`"qosReserved": {"memory": "0.5%"}`, nil, "not a percentage"},
		{`"qosReserved": {"memory": "50%"}`, nil, ""},
		{static + `{"full-pcpu-only": "true"}`, nil, `did you mean "full-pcpus-only"?`},
		{static + `{"full-pcpus-only": "yes"}`, nil, `write "true" or "false"`},
		{static + `{"strict-cpu-reservation": "true"}`, minor(31), "kubelet 1.31 has no option"},
		{static + `{"strict-cpu-reservation": "true"}`, minor(32), "needs the feature gate CPUManagerPolicyAlphaOptions"},
		{static + `{"strict-cpu-reservation": "true"}`, minor(33), ""},
		{static + `{"prefer-align-cpus-by-uncorecache": "true", "distribute-cpus-across-numa": "1"}`, minor(34), "does not combine"},
		{topology + `{"max-allowable-numa-nodes": "7"}`, minor(31), "a whole number from 8"},
		{topology + `{"prefer-closest-numa-nodes": "true"}`, nil, ""},
		{`"cgroupsPerQOS": false, "enforceNodeAllocatable": ["none"]`, nil, "set enforceNodeAllocatable: []"},
		{`"cgroupsPerQOS": false, "enforceNodeAllocatable": ["none"]`, minor(31), "warning: kubelet.config.cgroupsPerQOS"},
		{`"resolvConf": "/etc/a\u0000b"`, nil, "error: kubelet.config.resolvConf: this cannot be a path"},
		{`"resolvConf": "/` + strings.Repeat("a", 128<<10) + `"`, nil, "this cannot be a path"},
		{`"authentication": {"x509": {"clientCAFile": "ca.crt"}}`, nil, "absolute path"},
		{`"authentication": {"x509": {"clientCAFile": "/etc/ca.crt"}}`, live, "warning: kubelet.config.authentication.x509.clientCAFile: /etc/ca.crt does not exist"},
		{`"address": "::1%lo"`, nil, "not an IP address"},
		{`"logging": {"flushFrequency": -1}`, nil, "out of range"},
		{`"tracing": {"endpoint": "http://127.0.0.1:4317"}`, nil, "gRPC server"},
		{`"tracing": {"endpoint": "dns://127.0.0.1:4317"}`, nil, "gRPC server"},
		{`"tracing": {"endpoint": "dns:///127.0.0.1:4317"}`, nil, ""},
		{`"logging": {"vmodule": [{"verbosity": 1}]}`, nil, "not one file pattern"},
		{`"allowedUnsafeSysctls": ["kernel.shm*", "kernel.msgfoo"]`, nil, "allowedUnsafeSysctls[1]"},
		{`"allowedUnsafeSysctls": ["user.*"]`, minor(34), "not a sysctl that each pod has"},
		{`"tracing": {"endpoint": ""}`, nil, "gRPC server"},
		{`"imageServiceEndpoint": "http://127.0.0.1:1"`, nil, "not the address of a socket"},
		{`"imageServiceEndpoint": "unix:///run/images.sock"`, nil, "warning: kubelet.config.imageServiceEndpoint"},
		{`"containerLogMaxSize": "1.5Mi"`, nil, "cannot read this fraction; write 1536Ki"},
		{`"containerLogMaxSize": "1.5M"`, nil, ""},
		{`"userNamespaces": {"idsPerPod": 196608}`, minor(34), ""},
		{`"userNamespaces": {"idsPerPod": 196608}`, minor(35), "power of two"},
		{`"userNamespaces": {"idsPerPod": 67108864}`, minor(35), "error: kubelet.maxPods: the kubelet has user IDs for only 62 pods"},
		{`"tlsCurvePreferences": [29, 23]`, minor(36), ""},
		{`"tlsCurvePreferences": [29, 256]`, minor(36), "tlsCurvePreferences[1]"},
		{`"contentType": "json"`, nil, "cannot talk to the API server"},
	})
}

func TestHarmfulFields(t *testing.T) {
	checkFields(t, []fieldCase{
		{`"registerNode": false`, nil, "warning: kubelet.config.registerNode: the kubelet creates no Node"},
		{`"staticPodPath": ""`, nil, ""},
		{`"staticPodPath": ""`, controlPlane, "error: kubelet.config.staticPodPath: the kubelet would not start the API server"},
		{`"staticPodPath": "/etc/pods"`, controlPlane, "warning: kubelet.config.staticPodPath"},
		{`"staticPodPath": "/etc/kubernetes/manifests/"`, controlPlane, ""},
		{`"podPidsLimit": 1`, nil, "error: kubelet.config.podPidsLimit"},
		{`"podPidsLimit": 20`, nil, "warning: kubelet.config.podPidsLimit"},
		{`"podPidsLimit": -1`, nil, ""},
		{`"runtimeRequestTimeout": "10ms"`, nil, "error: kubelet.config.runtimeRequestTimeout"},
		{`"enableServer": false`, nil, "serves no API"},
		{`"address": "127.0.0.1"`, nil, "cannot reach this address"},
		{`"clusterDNS": []`, nil, "cannot resolve"},
		{`"clusterDNS": ["127.0.0.53"]`, nil, "the pod itself"},
		{`"clusterDNS": ["169.254.20.10"]`, nil, ""},
		{`"clusterDomain": ""`, nil, "no search path"},
		{`"maxOpenFiles": 10`, nil, "runs out of file descriptors"},
		{`"maxOpenFiles": 0`, nil, ""},
		{`"port": 6443`, nil, ""},
		{`"port": 6443`, controlPlane, "the API server listens on this port"},
		{`"port": 22`, nil, "sshd listens on this port"},
		{`"nodeLeaseDurationSeconds": 600`, nil, "NotReady"},
		{`"podsPerCore": 1`, size(4, 16*gib), "warning: kubelet.config.podsPerCore: the node would run at most 4 pods"},
		{`"cgroupsPerQOS": false, "enforceNodeAllocatable": []`, nil, "warning: kubelet.config.cgroupsPerQOS"},
	})
	const usage = "nearly every pod would be evicted; give the share that must stay free, not the share in use: did you mean 5%?"
	for _, machine := range []option{offline, size(4, 16*gib)} {
		render(t, `{"eviction": {"soft": {"memory.available": "95%"}}}`, machine).expect(usage)
		render(t, `{"eviction": {"hard": {"pid.available": "95%"}, "soft": {"pid.available": "0%"}}}`, machine).expect(usage)
		render(t, `{"eviction": {"minimumReclaim": {"nodefs.available": "95%"}}}`, machine).expect(usage)
		render(t, `{"kubeReserved": {"pid": "5M"}}`, machine).expect("pods get none")
	}
}

func TestZeroMeansTheDefault(t *testing.T) {
	const kubeadms = `{"config": {"syncFrequency": "0s", "containerRuntimeEndpoint": "", "runtimeRequestTimeout": "0s", "port": 0,
		"tlsMinVersion": "", "memorySwap": {"swapBehavior": ""}, "logging": {"flushFrequency": 0, "verbosity": 2}}}`
	r := render(t, kubeadms, minor(34)).expect()
	equal(t, r.setting("syncFrequency")+r.setting("logging"), `"0s"{"flushFrequency":0,"verbosity":2}`)

	// These kubelets would take the zeros as they are.
	r = render(t, kubeadms, minor(31)).expect()
	equal(t, r.setting("syncFrequency")+r.setting("logging"), `"1m"{"flushFrequency":"5s","verbosity":2}`)
	equal(t, r.setting("containerRuntimeEndpoint"), `"unix:///run/containerd/containerd.sock"`)

	render(t, `{"config": {"port": 0, "readOnlyPort": 10250}}`).expect("API listens on port 10250")
	render(t, `{"config": {"containerLogMaxFiles": 0}}`).expect("use 2 or more")
	const ages = `{"imageMinimumGCAge": "0s", "imageMaximumGCAge": "1m"}`
	render(t, ages).expect("error: kubelet.imageMaximumGCAge: 1m is not above imageMinimumGCAge, which is 0s (from kubelet 1.32, that means the default of 2m)")
	equal(t, render(t, ages, lastGood).expect("it is left out").setting("imageMaximumGCAge"), "null")
}

func TestFlagsMustFitOneVariable(t *testing.T) {
	labels := func(count int) option {
		return func(in *feature.Input) {
			in.Node.Labels = map[string]string{}
			for i := range count {
				in.Node.Labels[fmt.Sprintf("l%060d", i)] = "a"
			}
		}
	}
	render(t, `{}`, labels(2000)).expect()
	render(t, `{}`, labels(2048)).expect("error: node.labels: the kubelet's flags would have")
	if flags := render(t, `{}`, labels(2048), lastGood).expect("it is left out").env(kubeletflags.ExtraArgs); len(flags) > 1000 {
		t.Errorf("the flags have %d bytes", len(flags))
	}
}

func TestReservedPIDsMustFitTheConfiguredLimit(t *testing.T) {
	const config = `{"kubeReserved": {"pid": "20000"}, "systemReserved": {"pid": "12768"}}`
	limit := func(key, value string) option {
		return func(in *feature.Input) { in.Sysctls = map[string]string{key: value} }
	}
	render(t, config, limit("kernel.pid_max", "65536")).expect()
	render(t, config, limit("kernel.pid_max", "32768")).expect("error: kubelet.kubeReserved.pid: 32768 process IDs are reserved")
	render(t, config, limit("kernel/threads-max", "30000"), lastGood).expect("warning: kubelet.kubeReserved.pid: ")
}

func TestReservedMemoryFollowsTheFormula(t *testing.T) {
	const static = `{"config": {"memoryManagerPolicy": "Static"}}`
	onNodeZero := func(amount string) string { return `[{"numaNode":0,"limits":{"memory":"` + amount + `"}}]` }
	equal(t, render(t, static, size(4, 16*gib)).expect().setting("reservedMemory"), onNodeZero("2237Mi"))
	render(t, static, offline).expect()

	kubeadms := withFile(kubeletflags.MainConfig, "memoryManagerPolicy: Static\nreservedMemory: [{limits: {memory: 1224Mi}}]\n")
	equal(t, render(t, `{"kubeReserved": {"memory": "1Gi"}}`, kubeadms).expect().setting("reservedMemory"), "null")
	equal(t, render(t, `{"kubeReserved": {"memory": "2Gi"}}`, kubeadms).expect().setting("reservedMemory"), onNodeZero("2248Mi"))

	checkpoint := withFile(kubeletconf.MemoryCheckpoint, `{"policyName": "Static", "machineState": {"0": {"memoryMap": {"memory": {"systemReserved": 2345664512}}}}}`)
	running := func(in *feature.Input) { in.Facts.MountsFrozen = true }
	render(t, static, size(4, 16*gib), checkpoint, running).expect()
	render(t, static, size(4, 32*gib), checkpoint, running).expect("drain the node and reboot it")
	render(t, static, size(4, 32*gib), checkpoint).expect()

	listed := func(entry string) string {
		return `{"kubeReserved": {"memory": "1Gi"}, "config": {"memoryManagerPolicy": "Static", "reservedMemory": [` + entry + `]}}`
	}
	resized := render(t, listed(`{"limits": {"memory": "1Gi"}}`), lastGood).expect("it is left out")
	equal(t, resized.setting("memoryManagerPolicy")+resized.setting("reservedMemory"), `"Static"`+onNodeZero("1224Mi"))
	render(t, listed(`{"numaNode": 1, "limits": {"memory": "1224Mi"}}`), live).expect("this machine has no NUMA node 1")
	render(t, listed(`{"limits": {"memory": "1224Mi", "hugepages-2Mi": "2Mi"}}`)).expect("reserves no hugepages-2Mi")
}
