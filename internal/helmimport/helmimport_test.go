package helmimport

import (
	"encoding/base64"
	"encoding/json"
	"flag"
	"io/fs"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/nodeagent/nodeagent/internal/compile/pipeline"
	"github.com/nodeagent/nodeagent/internal/config"
	"github.com/nodeagent/nodeagent/internal/format/envfile"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/diag"
)

var update = flag.Bool("update", false, "rewrite the golden files")

var payments = Options{Pool: "payments"}

func sample(tb testing.TB) string {
	tb.Helper()
	data, err := os.ReadFile("testdata/values.yaml")
	if err != nil {
		tb.Fatal(err)
	}
	return string(data)
}

// convert layers files named a, b and so on.
func convert(opts Options, files ...string) (Result, string) {
	var sources []config.Source
	for i, text := range files {
		sources = append(sources, config.Source{Name: string(rune('a' + i)), Data: []byte(text)})
	}
	result, problems := Convert(sources, opts)
	var report strings.Builder
	for _, p := range problems {
		report.WriteString(p.String() + "\n")
	}
	return result, report.String()
}

// imported loads the result with its secret files, as a node would.
func imported(t *testing.T, opts Options, files ...string) (*config.Loaded, string) {
	t.Helper()
	result, report := convert(opts, files...)
	l := config.Load([]config.Source{{Name: "out", Data: result.Config}})
	l.ResolveSecrets(func(path string) ([]byte, error) {
		for _, f := range result.Secrets {
			if secretsDir+f.Name == path {
				return f.Content, nil
			}
		}
		return nil, fs.ErrNotExist
	}, "containerd", "proxy", "teleport") // the other files are in the chart's Secrets
	// A secret's final newline is carried over, with its warning.
	if slices.ContainsFunc(l.Problems, func(p diag.Problem) bool { return !strings.Contains(p.Message, "ends in a newline") }) {
		t.Fatalf("%v\n%s%s", l.Problems, result.Config, report)
	}
	return l, report
}

func render(t *testing.T, l *config.Loaded) (*pipeline.Result, map[string]string) {
	t.Helper()
	machine := offline()
	machine.Offline, machine.CPUs, machine.MemoryBytes, machine.Address = false, 8, 32<<30, "10.0.16.4"
	result := pipeline.Compile(l, machine, pipeline.Options{})
	if errs := result.Problems.Errors(); errs != nil {
		t.Fatal(errs)
	}
	files := map[string]string{}
	for _, f := range slices.Concat(result.Node.Files, result.Teleport.Files) {
		files[f.Path] = string(f.Content)
	}
	return result, files
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%s", part, text)
		}
	}
}

func TestGolden(t *testing.T) {
	for name, opts := range map[string]Options{"payments": payments, "payments-8": payments8, "control-plane": {ControlPlane: true, SecretsDir: "secrets"}} {
		result, report := convert(opts, sample(t))
		for path, got := range map[string]string{"testdata/" + name + ".yaml": string(result.Config), "testdata/" + name + ".txt": report} {
			if *update {
				if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
					t.Fatal(err)
				}
			}
			want, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			equal(t, path, got, string(want))
		}
	}
}

// submatches returns the first group of each match.
func submatches(pattern, text string) []string {
	var found []string
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

func TestSampleRendersAsTheChartDoes(t *testing.T) {
	l, _ := imported(t, payments, sample(t))
	result, files := render(t, l)

	for registry, want := range map[string][]string{
		"docker.io":        {"http://127.0.0.1:32767", "https://registry-1.docker.io", "https://giantswarm.azurecr.io"},
		"gsoci.azurecr.io": {"https://zot.hub.example.com", "https://gsoci.azurecr.io"},
	} {
		// containerd tries the hosts in order, then the server.
		hosts := files["/etc/containerd/certs.d/"+registry+"/hosts.toml"]
		equal(t, registry, append(submatches(`(?m)^\[host\.['"](\w+://[^/'"]+)`, hosts), submatches(`(?m)^server = ['"](\w+://[^/'"]+)`, hosts)...), want)
	}
	daemon := files["/etc/containerd/config.toml"]
	equal(t, "hosts with credentials", submatches(`configs\.['"]([^'"]+)['"]\.auth\]`, daemon), []string{"registry-1.docker.io"})
	contains(t, daemon, "/usr/bin/nvidia-container-runtime", "gsoci.azurecr.io/giantswarm/pause:3.9")

	equal(t, "labels", result.Kubelet.Labels,
		map[string]string{"role": "worker", "giantswarm.io/machine-pool": "shop-payments", "team": "payments", "ip": "10.0.16.4"})
	equal(t, "taints", result.Kubelet.Taints, []string{"dedicated=payments:NoSchedule"})
	noProxy, _ := envfile.Lookup(result.Proxy, "NO_PROXY")
	for entry := range strings.SplitSeq("127.0.0.1,localhost,svc,local,shop.example.com,172.31.0.0/16,192.168.0.0/16,git.example.com,10.20.0.0/16", ",") {
		contains(t, ","+noProxy+",", ","+entry+",")
	}
	contains(t, strings.ReplaceAll(files["/etc/teleport.yaml"], `"`, ""),
		"teleport.giantswarm.io:443", "ins: hub", "mc: hub", "cluster: shop", "baseDomain: example.com")
	if !slices.ContainsFunc(result.Node.Units, func(u desired.Unit) bool { return u.Name == "auditd.service" && !u.Masked }) {
		t.Error("auditd is not on")
	}
}

func TestControlPlane(t *testing.T) {
	l, _ := imported(t, Options{ControlPlane: true}, sample(t))
	result, _ := render(t, l)
	equal(t, "taints", result.Kubelet.Taints, []string{"maintenance=true:PreferNoSchedule"})
	if c := l.Config; len(result.Node.Disks) != 3 || !c.Cluster.Private || c.Containerd.Runtimes != nil || c.Node.Pool != "" {
		t.Errorf("got:\n%s", l.YAML())
	}
	if l, _ = imported(t, Options{ControlPlane: true}, sample(t), "global: {controlPlane: {customNodeTaints: []}}"); l.Config.Node.Taints != nil {
		t.Error("without custom taints the chart leaves kubeadm's taint")
	}
}

func endpoints(l *config.Loaded) map[string][]string {
	all := map[string][]string{}
	for name, registry := range l.Config.Containerd.Registries {
		for _, m := range registry.Mirrors {
			all[name] = append(all[name], m.Endpoint)
		}
	}
	return all
}

func TestChartDefaults(t *testing.T) {
	l, report := imported(t, Options{Pool: "def00"}, "global: {managementCluster: mc, metadata: {name: c}}")
	equal(t, "endpoints", endpoints(l), map[string][]string{
		"docker.io":        {"https://registry-1.docker.io", "https://giantswarm.azurecr.io"},
		"gsoci.azurecr.io": {"https://zot.mc.azuretest.gigantic.io", "https://gsoci.azurecr.io"},
	})
	equal(t, "labels", l.Config.Node.Labels, map[string]string{"label": "default"})
	if c := l.Config; c.Auditd.Enabled || c.Cluster.Private || !c.Proxy.HTTPS.IsZero() || c.Teleport.ProxyServer == "" {
		t.Errorf("got:\n%s", l.YAML())
	}
	contains(t, report, "warning: global.connectivity.baseDomain: not set", "on Standard_D4s_v5 (4 CPUs, a nominal 16Gi)")
}

func TestLayersAsHelm(t *testing.T) {
	l, _ := imported(t, payments, sample(t), `
global:
  connectivity:
    proxy:
  components:
    containerd:
      localRegistryCache: {port: 5000, mirroredRegistries: [quay.io]}
      managementClusterRegistryCache: {mirroredRegistries: [quay.io]}
      containerRegistries:
        gsoci.azurecr.io: []
        quay.io: [{endpoint: m.example/quay}, {endpoint: M.example/quay/}, {endpoint: n.example/v2/quay}]
  nodePools: {payments: {customNodeLabels: ["a=1,b=", a=2]}}
cluster: {providerIntegration: {teleport: {enabled: no}}, internal: {advancedConfiguration: {registry: r.example}}}`)
	equal(t, "endpoints", endpoints(l), map[string][]string{
		"docker.io": {"https://registry-1.docker.io", "https://giantswarm.azurecr.io"},
		"quay.io":   {"http://127.0.0.1:5000", "https://zot.hub.example.com", "https://m.example/quay", "https://n.example/v2/quay"},
	})
	equal(t, "labels", l.Config.Node.Labels, map[string]string{"a": "2", "b": ""})
	c := l.Config
	if quay := c.Containerd.Registries["quay.io"].Mirrors; !quay[2].OverridePath || quay[3].OverridePath || !c.Proxy.HTTP.IsZero() ||
		!reflect.ValueOf(c.Teleport).IsZero() || len(c.Node.Taints) != 1 || c.Containerd.SandboxImage != "r.example/giantswarm/pause:3.9" {
		t.Errorf("got:\n%s", l.YAML())
	}
}

func TestExplicitReservationsBecomeFixed(t *testing.T) {
	l, report := imported(t, payments, sample(t),
		"cluster: {internal: {advancedConfiguration: {kubelet: {kubeReserved: {cpu: 1}, systemReserved: {memory: 1Gi}, containerLogMaxFiles: 7}}}}")
	result, _ := render(t, l)
	k := result.Kubelet
	equal(t, "reservations", []string{k.Formula, k.KubeReserved.CPU, k.KubeReserved.Memory, k.SystemReserved.CPU, k.SystemReserved.Memory},
		[]string{"fixed", "1", "1280Mi", "250m", "1Gi"})
	equal(t, "containerLogMaxFiles", string(l.Config.Kubelet.Config["containerLogMaxFiles"]), "7")
	if strings.Contains(report, "allocatable changes") {
		t.Errorf("allocatable stays the same, but:\n%s", report)
	}
}

func TestSizes(t *testing.T) {
	for name, want := range map[string][2]int64{
		"Standard_D2s_v5": {2, 8}, "Standard_D4as_v5": {4, 16}, "Standard_D96s_v5": {96, 384}, "Standard_E16s_v5": {16, 128}, "Standard_E96s_v5": {96, 672}, "standard_f16s_v2": {16, 32},
	} {
		size, _ := sizeOf(name)
		equal(t, name, [2]int64{int64(size.CPUs), size.MemoryBytes >> 30}, want)
	}
	_, report := convert(payments, sample(t), "global: {nodePools: {payments: {instanceType: Standard_M128s}}}")
	contains(t, report, "nodeagent reserve --cpus")
}

func TestManifests(t *testing.T) {
	values := sample(t)
	want, _ := convert(payments, values)
	configMap := "apiVersion: v1\nkind: ConfigMap\ndata:\n  values: |\n    " + strings.ReplaceAll(values, "\n", "\n    ") + "\n"
	quoted, _ := json.Marshal(values)
	for name, text := range map[string]string{
		"ConfigMap":   configMap,
		"with an App": "kind: App\nspec: {}\n---\n" + configMap,
		"List":        `{"kind": "List", "items": [{"kind": "ConfigMap", "data": {"other": "x", "values.yaml": ` + string(quoted) + `}}]}`,
		"Secret":      "kind: Secret\ndata:\n  values: " + base64.StdEncoding.EncodeToString([]byte(values)),
		"stringData":  "kind: Secret\nstringData:\n  any: " + string(quoted),
	} {
		got, report := convert(payments, text)
		equal(t, name+"\n"+report, string(got.Config), string(want.Config))
	}
	_, report := convert(payments, strings.Replace(configMap, "replicas", "replicsa", 1))
	contains(t, report, `a:45:11: warning: global.nodePools.payments: not carried over: "replicsa"`)
}

func TestSecretsDir(t *testing.T) {
	const layer = `
global:
  connectivity: {proxy: {httpsProxy: "http://me:hunter1@proxy.example.com"}}
  components:
    containerd:
      containerRegistries:
        a.example: [{endpoint: "M.example:5000", credentials: {username: u, password: "hunter2\r\n"}}]
        b.example: [{endpoint: "M.example:5000", credentials: {username: u, password: "hunter2\r\n"}}]
        c.example: [{endpoint: c.example, credentials: {auth: dTpodW50ZXIz, identitytoken: hunter4}}]
        d.example: [{endpoint: d.example, credentials: {identitytoken: hunter5}}]
cluster: {providerIntegration: {teleport: {initialJoinToken: hunter6}}}`
	opts := Options{Pool: "payments", SecretsDir: "dir"}
	result, report := convert(opts, sample(t), layer)
	if text := string(result.Config) + report; regexp.MustCompile("hunter|dTpo|not-a-real").MatchString(text) {
		t.Errorf("a secret is left in:\n%s", text)
	}
	var names []string
	for _, f := range result.Secrets {
		names = append(names, f.Name)
	}
	equal(t, "files", names, []string{
		"m.example-5000-password", "c.example-auth", "d.example-identitytoken", "registry-1.docker.io-password", "https-proxy", "teleport-token",
	})
	moved, _ := imported(t, opts, sample(t), layer)
	inline, _ := imported(t, payments, sample(t), layer)
	_, got := render(t, moved)
	_, want := render(t, inline)
	equal(t, "the node's files", got, want)
}

func TestWhatIsLeftBehindIsNamed(t *testing.T) {
	const advanced = "cluster: {internal: {advancedConfiguration: "
	for layer, want := range map[string]string{
		advanced + "{kubelet: {insecure: true}}}}":                                                  "kubelet.insecure: not carried over",
		advanced + "{kubelet: {kubeReserved: {mem: 1}}}}}":                                          `"mem" is not a known setting`,
		"internal: {teleport: {enabled: false}}":                                                    "internal.teleport: not carried over",
		"global: {components: {audit: {enabled: true}}}":                                            `did you mean "auditd"?`,
		"global: {connectivity: {proxy: {enabled: false}}}":                                         "proxy: not carried over",
		"global: {nodePools: {payments: {cgroupsv1: true}}}":                                        "cgroupsv1: not carried over",
		"global: {nodePools: {payments: {customNodeLabels: [node-role.kubernetes.io/x=y]}}}":        "Machine's labels",
		"global: {components: {containerd: {localRegistryCache: {mirroredRegistries: [quay.io]}}}}": "quay.io is not there",

		advanced + "{controlPlane: {files: [{path: /f}]}, cgroupsv1: false, files: []}}}": "",
		"global: {apps: {cilium: {}}, nodePools: {other: {cgroupsv1: true}}}":             "",
	} {
		_, report := imported(t, payments, sample(t), layer)
		if got := strings.Count(report, string(diag.Warning)+": "); got != min(1, len(want)) || !strings.Contains(report, want) {
			t.Errorf("%s: want %q alone, got:\n%s", layer, want, report)
		}
	}
}

func TestWhatStaysInTheManifestsIsNoted(t *testing.T) {
	const advanced = "cluster: {internal: {advancedConfiguration: "
	for layer, want := range map[string]string{
		advanced + "{files: [{path: /f}]}}}":                 "b:1:54: note: cluster.internal.advancedConfiguration.files[0]",
		advanced + "{workers: {preKubeadmCommands: [ls]}}}}": "workers.preKubeadmCommands",
		"global: {components: {selinux: {mode: disabled}}}":  "selinux.mode",
	} {
		_, report := imported(t, payments, sample(t), layer)
		if !strings.Contains(report, want+": stays in the manifests") || strings.Contains(report, "warning") {
			t.Errorf("%s: got:\n%s", layer, report)
		}
	}
}

// Helm 3.19 and 4.2 render the default again in each of these cases.
func TestNullUnderGlobalKeepsTheDefault(t *testing.T) {
	const values = "global: {managementCluster: mc, metadata: {name: c}, connectivity: {baseDomain: d.example}}"
	want, _ := convert(Options{Pool: "def00"}, values)
	for _, setting := range []string{"containerRegistries: {docker.io: null}", "containerRegistries: null", "managementClusterRegistryCache: {mirroredRegistries: }"} {
		got, report := convert(Options{Pool: "def00"}, values, "global: {components: {containerd: {"+setting+"}}}")
		equal(t, setting, string(got.Config), string(want.Config))
		contains(t, report, "null does not remove the chart's default")
	}
}

func TestNamesKeepTheirSpellingInTeleport(t *testing.T) {
	l, _ := imported(t, payments, sample(t), "global: {managementCluster: MCCLUSTER, connectivity: {baseDomain: Example.COM.}}")
	_, files := render(t, l)
	contains(t, files["/etc/teleport.yaml"], "ins: MCCLUSTER", "mc: MCCLUSTER", "baseDomain: Example.COM.\n")
	contains(t, files["/etc/containerd/certs.d/gsoci.azurecr.io/hosts.toml"], `"https://zot.mccluster.example.com"`)
}

func TestLastNoteIsTheInjectCommand(t *testing.T) {
	const token = " --secret-from /etc/nodeagent/secrets/teleport-token=shop-teleport-join-token/joinToken"
	for _, tc := range []struct {
		opts        Options
		layer, want string
	}{
		{payments, "", "-c payments.yaml --only 'shop-payments-?????' --replace --hash-names" + token},
		{Options{ControlPlane: true, SecretsDir: "d"}, "", "-c control-plane.yaml --only 'shop' --replace --secret-name shop-node" + token},
		{
			payments, "{global: {nodePools: {payments-eu: {}}}, cluster: {providerIntegration: {teleport: {enabled: false}}}}",
			"-c payments.yaml --only 'shop-payments-?????' --replace --hash-names",
		},
	} {
		if _, report := convert(tc.opts, sample(t), tc.layer); !strings.HasSuffix(report, "| nodeagent inject "+tc.want+" > cluster.yaml\n") {
			t.Errorf("want %s at the end of:\n%s", tc.want, report)
		}
	}
}

func TestLooseProxyValues(t *testing.T) {
	l, report := imported(t, payments, sample(t),
		`global: {connectivity: {proxy: {enabled: true, httpProxy: "proxy.corp:3128", noProxy: "10.*, example.com.,me:hunter2@h"}}}`)
	contains(t, report, "httpProxy: the proxy has no scheme")
	contains(t, report, `noProxy: not carried over: no host, domain, address or CIDR: "10.*", <redacted>`)
	if p := l.Config.Proxy; p.HTTP.Reveal() != "http://proxy.corp:3128" || !slices.Contains(p.NoProxy, "example.com.") || slices.Contains(p.NoProxy, "10.*") {
		t.Errorf("got %s and %q", p.HTTP.Reveal(), p.NoProxy)
	}
}

func TestRefusals(t *testing.T) {
	const pool = "global: {nodePools: {payments: "
	values := sample(t)
	for _, tc := range []struct {
		opts  Options
		files []string
		want  string
	}{
		{Options{Pool: "pay"}, []string{values, "global: {nodePools: {batch: {}}}"}, "there is no pool \"pay\"\n  hint: the pools are: batch, payments"},
		{Options{}, []string{values}, "either --pool NAME or --control-plane"},
		{Options{Pool: "payments", ControlPlane: true}, []string{values}, "either --pool NAME or --control-plane"},
		{payments, []string{""}, `no "global" key`},
		{payments, []string{"kind: NodeConfig"}, "a NodeConfig already"},
		{payments, []string{"kind: Secret\ndata: {values: '?'}"}, "must be base64"},
		{payments, []string{"kind: ConfigMap\ndata:\n  values: |\n    a: 1\n    a: 2"}, `a:5:5: the key "a" is a duplicate: it is on line 4`},
		{payments, []string{values, "global: {connectivity: [a]}"}, "b:1:10: global.connectivity: expected a map, found a list"},
		{payments, []string{values, "global: {connectivity: {network: {mode: privat}}}"}, "not a network mode"},
		{payments, []string{values, pool + "{customNodeLabels: [a]}}}"}, "has no value"},
		{payments, []string{values, pool + "{customNodeTaints: [{key: k, effect: No}]}}}"}, `b:1:52: global.nodePools.payments.customNodeTaints[0]: "No" is not a taint effect`},
		{payments, []string{values, "cluster: {internal: {advancedConfiguration: {kubelet: {kubeReserved: {memory: lots}}}}}"}, "b:1:71: cluster.internal"},
	} {
		if result, report := convert(tc.opts, tc.files...); result.Config != nil || !strings.Contains(report, tc.want) {
			t.Errorf("want a refusal with %q, got:\n%s", tc.want, report)
		}
	}
}

func FuzzConvert(f *testing.F) {
	f.Add("global: {nodePools: {payments: {customNodeLabels: [a=b], customNodeTaints: [{key: k, effect: NoExecute}]}}}")
	f.Add("kind: ConfigMap\ndata:\n  values: |\n    global: {components: {containerd: {containerRegistries: {r: [{endpoint: e/p, credentials: {auth: dTpw}}]}}}}")
	f.Add("cluster: {internal: {advancedConfiguration: {kubelet: {kubeReserved: {cpu: 1}}}}}")
	f.Add("global: {components: {containerd: {containerRegistries: {r.example: [{endpoint: e/v2/p, insecure: true, skipVerify: true}]}}}}")
	f.Add("cluster: {providerIntegration: {kubeadmConfig: {featureGates: [{name: A, enabled: true, maxKubernetesVersion: 1.31.0}]}}}")
	f.Add(customValues(f))
	values := sample(f)
	f.Fuzz(func(t *testing.T, layer string) {
		for _, version := range ChartVersions() {
			result, _ := convert(Options{Pool: "payments", ChartVersion: version, SecretsDir: "d"}, values, layer)
			if result.Config == nil {
				continue
			}
			l := config.Load([]config.Source{{Data: result.Config}})
			if errs := pipeline.Compile(l, offline(), pipeline.Options{}).Problems.Errors(); errs != nil {
				t.Errorf("the result does not validate: %v", errs)
			}
		}
	})
}
