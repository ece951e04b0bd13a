//go:build differential

package differential_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/kubelet/config/v1beta1"

	"github.com/nodeagent/nodeagent/internal/format/kubeletapi"
)

// kubeletGenerator covers the sections that reach the kubelet. Its files, cgroups and addresses are those that the
// sandbox has, or are malformed: validate cannot know what exists on a node.
func kubeletGenerator(release kubeletapi.Release) generator {
	g := generator{
		places:  append(schemaPlaces("kubelet", "node"), typePlaces("kubelet.config", reflect.TypeFor[v1beta1.KubeletConfiguration]())...),
		values:  maps.Clone(nodeValues),
		keys:    maps.Clone(kubeletKeys),
		recipes: slices.Clone(kubeletRecipes),
	}
	for field, v := range fieldValues {
		g.values["kubelet.config."+field] = v
	}
	g.keys["kubelet.featureGates"] = values{
		good:       quoted("NodeLogQuery", "MemoryQoS", "QOSReserved", "ContextualLogging", "KubeletInUserNamespace", "AllAlpha", "AllBeta"),
		borderline: quoted("InPlacePodVerticalScaling", "KubeletCrashLoopBackOffMax", "CSIMigrationAzureFile", "DefaultPodSysctls"),
		wrong:      quoted("NodeLogQeury", "nodeLogQuery", "Node Log", "A=B", ""),
	}
	// Each gate is turned from its default once, which finds its lock and what needs it.
	for _, name := range release.Gates() {
		turned := sample{{[]string{"kubelet", "featureGates", name}, must(json.Marshal(!release.GateOn(name, nil)))}}
		g.recipes = append(g.recipes, string(turned.over(nil)))
	}
	return g
}

// typePlaces returns the places of Kubernetes' own type, so that a field which our table lacks is tried too.
func typePlaces(path string, t reflect.Type) (places []place) {
	switch field := strings.TrimPrefix(path, "kubelet.config."); {
	case slices.Contains(managedFields, field) || strings.HasPrefix(field, "eviction") && t.Kind() == reflect.Map:
		return nil
	case t.Kind() == reflect.Pointer:
		return typePlaces(path, t.Elem())
	case t == reflect.TypeFor[metav1.Duration]():
		return []place{{path: path, kind: "duration"}}
	case t.Kind() == reflect.Map:
		return typePlaces(path+".*", t.Elem())
	case t.Kind() == reflect.Struct && !reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]()):
		for f := range t.Fields() {
			name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
			places = append(places, typePlaces(strings.TrimSuffix(path+"."+name, "."), f.Type)...)
		}
		return places
	}
	kinds := map[reflect.Kind]string{
		reflect.Bool: "boolean", reflect.Int32: "integer", reflect.Uint32: "integer", reflect.Int64: "integer",
		reflect.Float64: "number", reflect.Slice: "array", reflect.String: "string", reflect.Struct: "string",
	}
	return []place{{path: path, kind: kinds[t.Kind()]}}
}

// managedFields have keys of their own. maxPods stays, as the one that shows how they are refused.
var managedFields = []string{
	"apiVersion", "kind", "featureGates", "kubeReserved", "systemReserved", "registerWithTaints", "evictionMaxPodGracePeriod",
	"imageGCHighThresholdPercent", "imageGCLowThresholdPercent", "imageMinimumGCAge", "imageMaximumGCAge",
	"shutdownGracePeriod", "shutdownGracePeriodCriticalPods",
}

var (
	cpus    = values{`"100m", "0.25"`, `"0", "1m", "1", 1, "0.0001", "1e-1", "+100m", ".5", "64"`, `"-1", "1 core", "", "1Gi"`}
	memory  = values{`"256Mi", "1Gi"`, `"0", "1", "1.5Gi", "1e9", "500M", "100m", "1Ei"`, `"-1Gi", "1GB", "1gi", "5%", ""`}
	pids    = values{`"1000", 500`, `"0", "1k", "1Ki", "1.5", "9223372036854775807"`, `"-1", "many"`}
	percent = values{borderline: `0, 1, 69, 70, 80, 81, 100`, wrong: `-1, 101, "80%"`, good: `75`}
	level   = values{
		`"5%", "12%"`,
		`"0%", "100%", "0.5%", "99.9%", "0.0%", "100.0%", "1e1%", "+5%", "5%%", "300Mi", "1", 1000, "1.5Gi", "100m", "1e3", "1Ei"`,
		`"0", "-1Mi", "-5%", "101%", "5 %", "%", "NaN%", "1GB", "", "<1Gi"`,
	}
	grace     = values{`"30s", "2m"`, `"0s", "0", "1s", "1.5s", "500ms", "1m", "2562047h"`, `"-1s", "30", "1d", ""`}
	brackets  = values{`[{"percent": "5"}]`, `[], [{"percent": "0"}], [{"percent": "100"}]`, `[{"percent": "101"}], [{"upTo": "x", "percent": "1"}]`}
	port      = values{`10260, 20000`, `0, 1024, 10248, 10250, 10255, 65535`, `-1, 65536`}
	address   = values{`"127.0.0.1", "0.0.0.0"`, `"::", "::1", "127.0.0.2", "", "::ffff:127.0.0.1", "::1%lo"`, `"localhost", "127.0.0.1:80", "256.0.0.1"`}
	cgroup    = values{`"/system.slice"`, `"", "/", "system.slice", "/a/b"`, `"a\u0000b"`}
	directory = values{`"/var/lib/other"`, `"", "/var/lib/other/", "/var/lib/a b", "/var/lib/ü", "/var/lib/../lib/x"`, `"relative", "/var/a\u0000b"`}
	buffer    = values{`"0", "64Ki"`, `0, 1024, "1", "1Gi", "3Gi"`, `"-1", "lots"`}
	rate      = values{`5, 50`, `0, 1, 2147483647`, `-1, "5"`}

	signals = values{
		good:       quoted("memory.available", "nodefs.available", "nodefs.inodesFree", "imagefs.available", "pid.available"),
		borderline: quoted("imagefs.inodesFree", "allocatableMemory.available", "containerfs.available", "containerfs.inodesFree"),
		wrong:      quoted("memory.availabel", "Memory.available", ""),
	}
)

var kubeletKeys = map[string]values{
	"node.labels": {
		quoted("team", "example.com/team", "node.kubernetes.io/pool"),
		quoted("kubernetes.io/hostname", "a.kubelet.kubernetes.io/b", "topology.kubernetes.io/zone", "xk8s.io/a", "A_b.c", strings.Repeat("a", 63)),
		quoted("node-role.kubernetes.io/worker", "a.k8s.io/b", "a/b/c", "/a", "a b", "a=b", "a,b", "Example.com/a", "", strings.Repeat("a", 64)),
	},
	"kubelet.eviction.hard":            signals,
	"kubelet.eviction.soft":            signals,
	"kubelet.eviction.softGracePeriod": signals,
	"kubelet.eviction.minimumReclaim":  signals,
	"kubelet.acrCredentialProvider.registryMirrors": {
		quoted("mcr.example"), quoted("localhost", "-", "a..b"), quoted("https://a.example", "a.example:5000", "a b", ""),
	},
	"kubelet.config.cpuManagerPolicyOptions": {
		quoted("full-pcpus-only"),
		quoted("distribute-cpus-across-numa", "align-by-socket", "distribute-cpus-across-cores", "strict-cpu-reservation", "prefer-align-cpus-by-uncorecache"),
		quoted("full-pcpu-only", ""),
	},
	"kubelet.config.topologyManagerPolicyOptions": {quoted("prefer-closest-numa-nodes"), quoted("max-allowable-numa-nodes"), quoted("prefer-closest")},
	"kubelet.config.qosReserved":                  {good: quoted("memory"), wrong: quoted("cpu", "Memory", "")},
	"kubelet.config.staticPodURLHeader":           {quoted("Accept"), quoted("a b", ""), ""},
}

// nodeValues are for nodeagent's own keys.
var nodeValues = map[string]values{
	"node.pool":     {`"payments"`, `"", "a", "A_b"`, `"a b", "-a", "a,b=c", ` + quoted(strings.Repeat("a", 64))},
	"node.address":  {`"10.0.0.4"`, `"", "fd00::", "::ffff:10.0.0.4", "fe80::1%eth0"`, `"node", "10.0.0.4/24"`},
	"node.labels.*": {`"a", "b-c"`, `"", 1, true, "A_b.c", ` + quoted(strings.Repeat("a", 63)), `"a b", "a,b", "a=b", "-a", "ü", "$a", ` + quoted(strings.Repeat("a", 64))},
	"node.taints": {
		`["a=b:NoSchedule"], ["example.com/a:NoExecute", "b:PreferNoSchedule"]`,
		`[], ["a=:NoSchedule"], ["a:NoSchedule", "a:NoExecute"], ["a=b:NoSchedule", "a=c:NoSchedule"], [{"key": "a", "effect": "NoSchedule"}],
			["node-role.kubernetes.io/control-plane:NoSchedule"]`,
		`["a"], ["a=b"], ["a:Never"], [":NoSchedule"], ["a b:NoSchedule"], ["a=b c:NoSchedule"], ["a=b=c:NoSchedule"], ["a:NoSchedule-"],
			["a/b/c:NoSchedule"]`,
	},

	"kubelet.maxPods":                         {`30, 110, 250`, `0, 1, 5000, 65534, 65535, 65536, 2147483647`, `-1, 2147483648, "many"`},
	"kubelet.kubeReserved.cpu":                cpus,
	"kubelet.kubeReserved.memory":             memory,
	"kubelet.kubeReserved.ephemeralStorage":   memory,
	"kubelet.kubeReserved.pid":                pids,
	"kubelet.kubeReserved.brackets.cpu":       brackets,
	"kubelet.kubeReserved.brackets.memory":    brackets,
	"kubelet.systemReserved.cpu":              cpus,
	"kubelet.systemReserved.memory":           memory,
	"kubelet.systemReserved.ephemeralStorage": memory,
	"kubelet.systemReserved.pid":              pids,
	"kubelet.eviction.hard.*":                 level,
	"kubelet.eviction.soft.*":                 level,
	"kubelet.eviction.minimumReclaim.*":       level,
	"kubelet.eviction.softGracePeriod.*":      grace,
	"kubelet.imageGCHighThresholdPercent":     percent,
	"kubelet.imageGCLowThresholdPercent":      percent,
	"kubelet.imageMinimumGCAge":               grace,
	"kubelet.imageMaximumGCAge":               {`"168h"`, `"0s", "1m", "2m", "121s", "1ns"`, `"-1h", "7d"`},
	"kubelet.shutdownGracePeriod":             grace,
	"kubelet.shutdownGracePeriodCriticalPods": grace,

	"kubelet.acrCredentialProvider.binDir":            {`"/var/lib/kubelet/credential-provider"`, `"", "/var/lib/kubelet/credential-provider/"`, `"bin", "/a\nb"`},
	"kubelet.acrCredentialProvider.cloudConfig":       {`"/etc/azure.json"`, `"", "/etc/a b.json"`, `"azure.json"`},
	"kubelet.acrCredentialProvider.registryMirrors.*": {`"a.azurecr.io"`, `"a"`, `"", "https://a.azurecr.io"`},
	"kubelet.acrCredentialProvider.matchImages": {
		`["*.azurecr.io"], ["a.example:5000/path"]`, `["*"], ["a.example", "a.example"], ["[::1]:5000"], ["a.example/*"], ["a.example:*"]`,
		`[], [""], ["https://a.example"], ["a b"], ["%zz"], ["[a"]`,
	},
}

// fieldValues are for the fields of kubelet.config.
var fieldValues = map[string]values{
	"address": address,
	"allowedUnsafeSysctls": {
		`["net.core.somaxconn"], ["kernel.msg*", "net.*"]`,
		`[], ["kernel.shm*"], ["kernel.sem"], ["kernel.semx"], ["kernel.shmmax"], ["kernel.shm_rmid_forced"], ["kernel.msgfoo"], ["fs.mqueue.*"],
			["fs.mqueue"], ["net"], ["net*"], ["net/ipv4/conf/eth0.1/rp_filter"], ["kernel.domainname"], ["user.max_user_namespaces"], ["user.*"]`,
		`["*"], ["kernel.*"], ["vm.swappiness"], ["net.*.a"], ["Net.core"], ["net..a"], [""]`,
	},
	"authentication.x509.clientCAFile": {`"/etc/kubernetes/pki/ca.crt"`, `""`, `"ca.crt", "/etc/a\u0000b"`},
	"authorization.mode":               {`"Webhook", "AlwaysAllow"`, `""`, `"webhook", "RBAC"`},
	"cgroupDriver":                     {`"systemd"`, `"", "cgroupfs"`, `"Systemd"`},
	"cgroupRoot":                       {good: `"/"`, borderline: `""`, wrong: `"a\u0000b"`},
	"clusterDNS":                       {`["10.96.0.10"]`, `[], ["fd00::a", "10.96.0.10"]`, `["dns"], [""], "10.96.0.10"`},
	"configMapAndSecretChangeDetectionStrategy": {`"Get", "Cache", "Watch"`, `""`, `"watch"`},
	"containerLogMaxFiles":                      {`2, 10`, `0, 1, 2147483647`, `-1`},
	"containerLogMaxSize":                       {`"10Mi", "1Gi"`, `"", "0", "1", "1.5Mi", "1.5M", "1.125G", "2000000.0", "1Ti", "100Ti", "100m", "1e6", "1.5e6", "+5Mi", "-1"`, `"10MB", 10, "8Ei", "9Ei"`},
	"containerLogMonitorInterval":               {`"10s"`, `"0s", "3s", "2999ms"`, `"-1s"`},
	"containerRuntimeEndpoint": {
		`"unix:///run/containerd/containerd.sock"`, `"", "/run/containerd/containerd.sock"`, `"http://127.0.0.1:1", "unix:///run/crio/crio.sock"`,
	},
	"contentType":                 {`"application/json", "application/vnd.kubernetes.protobuf"`, `"", "application/yaml", "application/cbor"`, `"json", "a b"`},
	"cpuCFSQuotaPeriod":           {`"100ms"`, `"1ms", "1s", "50ms", "0s", "0.1s"`, `"999us", "2s", "-1s"`},
	"cpuManagerPolicy":            {`"none", "static"`, `""`, `"Static", "dynamic"`},
	"cpuManagerPolicyOptions.*":   {`"true", "false"`, `"1", "T", ""`, `"yes", true`},
	"enforceNodeAllocatable":      {`["pods"], ["none"]`, enforcements, `["none", "pods"], ["pods", "pods"], ["Pods"], [""]`},
	"eventBurst":                  rate,
	"eventRecordQPS":              rate,
	"hairpinMode":                 {`"promiscuous-bridge", "hairpin-veth", "none"`, `""`, `"veth"`},
	"healthzBindAddress":          address,
	"healthzPort":                 {`10248`, `0, 10250, 20001`, `-1, 65536`},
	"imageServiceEndpoint":        {`"unix:///run/containerd/containerd.sock"`, `"", "/run/containerd/containerd.sock"`, `"http://127.0.0.1:1", "a b"`},
	"iptablesDropBit":             {`15`, `0, 14, 31`, `-1, 32`},
	"iptablesMasqueradeBit":       {`14`, `0, 15, 31`, `-1, 32`},
	"kubeAPIBurst":                rate,
	"kubeAPIQPS":                  rate,
	"kubeReservedCgroup":          cgroup,
	"kubeletCgroups":              cgroup,
	"logging.flushFrequency":      {`"5s", 5000000000`, `"0s", 0, "1ms"`, `"-1s", -1, "5", 1.5`},
	"logging.format":              {`"text", "json"`, `""`, `"JSON", "logfmt"`},
	"logging.verbosity":           {`0, 2`, `10, 2147483647`, `-1, 2147483648`},
	"maxOpenFiles":                {`1000000`, `0, 1024, 9223372036854775807`, `-1`},
	"memoryManagerPolicy":         {`"None"`, `"", "Static"`, `"none", "BestEffort"`},
	"memorySwap.swapBehavior":     {`"LimitedSwap", "NoSwap"`, `"", "UnlimitedSwap"`, `"limitedSwap", "WorkloadControlledSwap"`},
	"nodeStatusMaxImages":         {`50`, `-1, 0`, `-2`},
	"oomScoreAdj":                 {`-999, 0`, `-1000, 1000`, `-1001, 1001`},
	"podCIDR":                     {`"10.244.0.0/24"`, `"", "fd00::/64"`, `"10.244.0.0", "pods"`},
	"podLogsDir":                  directory,
	"podPidsLimit":                {`4096`, `-1, 0, 1, 9223372036854775807`, `-2`},
	"port":                        port,
	"qosReserved.*":               {`"50%"`, `"0%", "100%", "+5%", "5%%"`, `"101%", "-1%", "50", "0.5%", "foo", ""`},
	"readOnlyPort":                port,
	"registryBurst":               rate,
	"registryPullQPS":             rate,
	"reservedSystemCPUs":          {`"0"`, `"", "0-1", "0,0", "1-1", "+0", "4096"`, `"1-0", "a", "0,", "0, 1", "-1"`},
	"resolvConf":                  {`"/etc/resolv.conf"`, `"", "/etc/a b", "/etc/$a", "/etc/a\"b", "/etc/a\nb"`, `"/etc/a\u0000b", ` + quoted("/"+strings.Repeat("a", 140_000))},
	"showHiddenMetricsForVersion": {`""`, `"1.28", "1.29", "1.30", "1.31", "1.32", "1.33"`, `"v1.30", 1.3`},
	"staticPodPath":               directory,
	"staticPodURL":                {`"http://127.0.0.1:1/pods"`, `""`, `"pods", "http://[a"`},
	"staticPodURLHeader.*":        {`["a"]`, `[], [""], ["a\nb"]`, `"a"`},
	"systemCgroups":               cgroup,
	"systemReservedCgroup":        cgroup,
	"tlsCertFile":                 {`"/var/lib/kubelet/pki/kubelet.crt"`, `""`, `"kubelet.crt", "/a\u0000b"`},
	"tlsMinVersion":               {`"VersionTLS12", "VersionTLS13"`, `"", "VersionTLS10", "VersionTLS11"`, `"TLS12", "1.2"`},
	"tlsPrivateKeyFile":           {`"/var/lib/kubelet/pki/kubelet.key"`, `""`, `"kubelet.key"`},
	"topologyManagerPolicy":       {`"none", "best-effort", "restricted", "single-numa-node"`, `""`, `"single-numa"`},
	"topologyManagerScope":        {`"container", "pod"`, `""`, `"Pod"`},
	"tracing.endpoint": {`"127.0.0.1:4317"`, `"", "localhost", "dns://127.0.0.1:4317", "dns:///127.0.0.1:4317", "unix:///run/a.sock", "unix://run/a.sock",
"unix-abstract:///a", "[::1]:4317", "::1", "127.0.0.1:"`, `"http://127.0.0.1:4317", "a b", "127.0.0.1:a", "%zz"`},
	"userNamespaces.idsPerPod":       {`65536, 131072`, `4294901760`, `0, 65535, 65537, 4294967296`},
	"volumePluginDir":                directory,
	"tracing.samplingRatePerMillion": {`0, 100`, `1000000`, `-1, 1000001`},
	"topologyManagerPolicyOptions.*": {`"true", "false"`, `"8", "16", "1"`, `"7", "yes", "", true`},

	"crashLoopBackOff.maxContainerRestartPeriod": {`"30s"`, `"1s", "300s", "0s", "300.0005s"`, `"999ms", "301s"`},
	"imagePullCredentialsVerificationPolicy":     {`"NeverVerify", "AlwaysVerify"`, `"", "NeverVerifyAllowlistedImages"`, `"Never"`},
	"logging.options.json.infoBufferSize":        buffer,
	"logging.options.text.infoBufferSize":        buffer,
	"logging.vmodule": {
		`[{"filePattern": "kubelet*", "verbosity": 2}]`, `[], [{"filePattern": "[", "verbosity": 0}], [{"filePattern": "a"}]`,
		`[{}], [{"verbosity": 1}], [{"filePattern": "a=b", "verbosity": 1}], [{"filePattern": "a", "verbosity": -1}], [{"file": "a"}]`,
	},
	"preloadedImagesVerificationAllowlist": {
		`["a.example/b"], ["a.example/*"]`, `[], ["busybox"], ["a.example:5000/b/*"], ["A/*"]`,
		`[""], ["*"], ["/*"], ["a*"], [" a.example/b"], ["a.example/b:1"], ["a.example/B"]`,
	},
	"reservedMemory": {
		`[{"numaNode": 0, "limits": {"memory": "1224Mi"}}]`,
		`[], [{}], [{"numaNode": 0, "limits": {"memory": "1Gi"}}], [{"limits": {"memory": 1283457024}}],
			[{"numaNode": 0, "limits": {"memory": "1224Mi", "hugepages-2Mi": "2Mi"}}]`,
		`[{"limits": {"cpu": "1"}}], [{"limits": {"memory": "0"}}], [{"limits": {"memory": "-1"}}], [{"numaNode": -1, "limits": {"memory": "1224Mi"}}],
			[{"limits": {"memory": "612Mi"}}, {"limits": {"memory": "612Mi"}}]`,
	},
	"shutdownGracePeriodByPodPriority": {
		`[{"priority": 0, "shutdownGracePeriodSeconds": 30}]`, `[], [{}], [{"priority": 1}, {"priority": 1}], [{"shutdownGracePeriodSeconds": 9223372036854775807}]`,
		`[{"shutdownGracePeriodSeconds": -1}], [{"priority": 2147483648}], [{"seconds": 1}]`,
	},
	"tlsCipherSuites": {
		`["TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256"], ["TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256", "TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305"]`,
		`[], ["TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384"], ["TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256"], ["TLS_AES_128_GCM_SHA256"],
			["TLS_RSA_WITH_RC4_128_SHA", "TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256"], ["TLS_RSA_WITH_AES_128_GCM_SHA256"]`,
		`["ECDHE-RSA-AES128-GCM-SHA256"], [""]`,
	},
}

// manyLabels returns a config with 64 bytes of flags for each label.
func manyLabels(count int) string {
	labels := map[string]string{}
	for i := range count {
		labels[fmt.Sprintf("l%060d", i)] = "a"
	}
	return `{"node": {"labels": ` + string(must(json.Marshal(labels))) + `}}`
}

const enforcements = `[], ["pods", "kube-reserved"], ["system-reserved"], ["kube-reserved-compressible"], ["system-reserved", "system-reserved-compressible"]`

var kubeletRecipes = []string{
	`{"kubelet": {"config": {"cpuManagerPolicy": "static", "cpuManagerPolicyOptions": {"full-pcpus-only": "true"}}}}`,
	`{"kubelet": {"featureGates": {"CPUManagerPolicyAlphaOptions": true}, "config": {"cpuManagerPolicy": "static", "cpuManagerPolicyOptions": {}}}}`,
	`{"kubelet": {"featureGates": {"CPUManagerPolicyAlphaOptions": true}, "config": {"cpuManagerPolicy": "static", "topologyManagerPolicy": "single-numa-node",
		"cpuManagerPolicyOptions": {"align-by-socket": "true"}}}}`,
	`{"kubelet": {"featureGates": {"CPUManagerPolicyAlphaOptions": true}, "config": {"cpuManagerPolicy": "static",
		"cpuManagerPolicyOptions": {"distribute-cpus-across-cores": "true", "full-pcpus-only": "true"}}}}`,
	`{"kubelet": {"featureGates": {"CPUManagerPolicyAlphaOptions": true}, "config": {"cpuManagerPolicy": "static",
		"cpuManagerPolicyOptions": {"distribute-cpus-across-numa": "true", "prefer-align-cpus-by-uncorecache": "true"}}}}`,
	`{"kubelet": {"kubeReserved": {"cpu": "0"}, "config": {"cpuManagerPolicy": "static"}}}`,
	`{"kubelet": {"config": {"cpuManagerPolicy": "static", "reservedSystemCPUs": "0"}}}`,
	`{"kubelet": {"config": {"topologyManagerPolicy": "best-effort", "topologyManagerPolicyOptions": {"prefer-closest-numa-nodes": "true"}}}}`,
	`{"kubelet": {"config": {"topologyManagerPolicy": "restricted", "topologyManagerPolicyOptions": {"max-allowable-numa-nodes": "16"}}}}`,
	`{"kubelet": {"kubeReserved": {"memory": "1Gi"}, "config": {"memoryManagerPolicy": "Static", "reservedMemory": [{"numaNode": 0, "limits": {"memory": "1224Mi"}}]}}}`,
	`{"kubelet": {"config": {"enforceNodeAllocatable": ["pods", "kube-reserved", "system-reserved"], "kubeReservedCgroup": "/kubereserved.slice",
		"systemReservedCgroup": "/system.slice"}}}`,
	`{"kubelet": {"config": {"cgroupsPerQOS": false, "enforceNodeAllocatable": []}}}`,
	`{"kubelet": {"config": {"memoryManagerPolicy": "Static"}}}`,
	`{"kubelet": {"systemReserved": {"memory": "500M"}, "eviction": {"hard": {"memory.available": "1.5%"}}, "config": {"memoryManagerPolicy": "Static"}}}`,
	`{"kubelet": {"config": {"syncFrequency": "0s", "containerRuntimeEndpoint": "", "fileCheckFrequency": "0s", "httpCheckFrequency": "0s",
		"cpuManagerReconcilePeriod": "0s", "nodeStatusUpdateFrequency": "0s", "runtimeRequestTimeout": "0s", "logging": {"flushFrequency": 0},
		"memorySwap": {}, "crashLoopBackOff": {}}}}`,
	`{"kubelet": {"maxPods": 65535, "featureGates": {"UserNamespacesSupport": true}}}`,
	manyLabels(1500),
	manyLabels(2100),
	`{"kubelet": {"config": {"cgroupsPerQOS": false, "enforceNodeAllocatable": ["none"]}}}`,
	`{"kubelet": {"config": {"cgroupRoot": "/", "systemCgroups": "/system.slice"}}}`,
	`{"kubelet": {"config": {"tlsCertFile": "/var/lib/kubelet/pki/kubelet.crt", "tlsPrivateKeyFile": "/var/lib/kubelet/pki/kubelet.key"}}}`,
	`{"kubelet": {"config": {"tlsMinVersion": "VersionTLS13", "tlsCipherSuites": ["TLS_AES_128_GCM_SHA256"]}}}`,
	`{"kubelet": {"config": {"tlsMinVersion": "VersionTLS12", "tlsCipherSuites": ["TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256"]}}}`,
	`{"kubelet": {"config": {"serializeImagePulls": true, "maxParallelImagePulls": 1}}}`,
	`{"kubelet": {"config": {"staticPodURL": "http://127.0.0.1:1/pods", "staticPodURLHeader": {"Accept": ["a"]}, "httpCheckFrequency": "20s"}}}`,
	`{"kubelet": {"config": {"authentication": {"webhook": {"enabled": false}}, "authorization": {"mode": "AlwaysAllow"}}}}`,
	`{"kubelet": {"featureGates": {"NodeLogQuery": true}, "config": {"enableSystemLogQuery": true, "enableSystemLogHandler": true}}}`,
	`{"kubelet": {"featureGates": {"CustomCPUCFSQuotaPeriod": true}, "config": {"cpuCFSQuotaPeriod": "50ms"}}}`,
	`{"kubelet": {"featureGates": {"NodeSwap": true}, "config": {"failSwapOn": false, "memorySwap": {"swapBehavior": "LimitedSwap"}}}}`,
	`{"kubelet": {"featureGates": {"MemoryQoS": true}, "config": {"memoryThrottlingFactor": 0.8}}}`,
	`{"kubelet": {"featureGates": {"QOSReserved": true}, "config": {"qosReserved": {"memory": "50%"}}}}`,
	`{"kubelet": {"featureGates": {"KubeletTracing": true}, "config": {"tracing": {"samplingRatePerMillion": 1}}}}`,
	`{"kubelet": {"featureGates": {"LoggingAlphaOptions": true}, "config": {"logging": {"format": "json", "options": {"json": {"splitStream": true}}}}}}`,
	`{"kubelet": {"featureGates": {"LoggingAlphaOptions": true}, "config": {"logging": {"format": "text"}}}}`,
	`{"kubelet": {"featureGates": {"KubeletCrashLoopBackOffMax": true}, "config": {"crashLoopBackOff": {"maxContainerRestartPeriod": "30s"}}}}`,
	`{"kubelet": {"featureGates": {"KubeletEnsureSecretPulledImages": true}, "config": {
		"imagePullCredentialsVerificationPolicy": "NeverVerifyAllowlistedImages", "preloadedImagesVerificationAllowlist": ["a.example/*"]}}}`,
	`{"kubelet": {"featureGates": {"UserNamespacesSupport": true}, "config": {"userNamespaces": {"idsPerPod": 65536}}}}`,
	`{"kubelet": {"featureGates": {"AllBeta": false}, "config": {"serverTLSBootstrap": true}}}`,
	`{"kubelet": {"featureGates": {"AllBeta": false}, "config": {"logging": {"format": "json"}}}}`,
	`{"kubelet": {"featureGates": {"AllBeta": false}, "imageMaximumGCAge": "1h"}}`,
	`{"kubelet": {"featureGates": {"AllBeta": false}, "config": {"cpuManagerPolicy": "static", "cpuManagerPolicyOptions": {"full-pcpus-only": "true"}}}}`,
	`{"kubelet": {"imageMinimumGCAge": "30s", "imageMaximumGCAge": "1m"}}`,
	`{"kubelet": {"imageMinimumGCAge": "0s", "imageMaximumGCAge": "1m"}}`,
	`{"kubelet": {"imageGCHighThresholdPercent": 50, "imageGCLowThresholdPercent": 0}}`,
	`{"kubelet": {"shutdownGracePeriod": "1m", "shutdownGracePeriodCriticalPods": "30s"}}`,
	`{"kubelet": {"eviction": {"soft": {"imagefs.inodesFree": "10%"}, "softGracePeriod": {"imagefs.inodesFree": "1m"}}}}`,
	`{"kubelet": {"kubeReserved": {"formula": "custom", "brackets": {"cpu": [{"percent": "5"}], "memory": [{"percent": "5"}]}}}}`,
	`{"kubelet": {"acrCredentialProvider": {"enabled": true, "binDir": "/var/lib/kubelet/credential-provider", "cloudConfig": "/etc/azure.json",
		"matchImages": ["*.azurecr.io"], "registryMirrors": {"mcr.example": "a.azurecr.io"}}}}`,
}
