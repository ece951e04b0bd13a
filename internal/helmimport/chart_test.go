package helmimport

import (
	"strings"
	"testing"
)

// The expectations in this file are what helm template renders from the same values.

var (
	payments8     = Options{Pool: "payments", ChartVersion: "8"}
	controlPlane8 = Options{ControlPlane: true, ChartVersion: "8"}
)

const bare = `
global:
  managementCluster: hub
  metadata: {name: shop}
  release: {version: 34.1.0}
  connectivity: {baseDomain: example.com}
  nodePools: {payments: {}}`

func inContainerd(settings string) string {
	return "global: {components: {containerd: {" + settings + "}}}"
}

func inProvider(settings string) string { return "cluster: {providerIntegration: {" + settings + "}}" }

func TestChart8Defaults(t *testing.T) {
	for _, opts := range []Options{payments8, controlPlane8} {
		l, report := imported(t, opts, bare)
		equal(t, "endpoints", endpoints(l), map[string][]string{"gsoci.azurecr.io": {"https://zot.hub.example.com", "https://gsoci.azurecr.io"}})
		equal(t, "gates", l.Config.Kubelet.FeatureGates, map[string]bool{"MutableCSINodeAllocatableCount": true})
		_, files := render(t, l)
		contains(t, files["/etc/containerd/config.toml"], "gsoci.azurecr.io/giantswarm/pause:3.10.1", "nvidia-container-runtime")
		contains(t, report, "cluster-azure 8.0.0 with cluster 7.0.0", "on Standard_D4as_v5 (4 CPUs")
		if l.Config.Containerd.EnableSELinux || l.Config.Node.Taints != nil || strings.Contains(report, "warning") {
			t.Errorf("got:\n%s%s", l.YAML(), report)
		}
	}
}

func TestChartVersionIsNamed(t *testing.T) {
	for version, want := range map[string]string{
		"":       "note: assuming cluster-azure 2.1.2 with cluster 2.2.3",
		"2":      "note: the values are read as cluster-azure 2.1.2",
		"v8.0.0": "note: the values are read as cluster-azure 8.0.0",
		"8.1":    "warning: the values are read as cluster-azure 8.0.0 with cluster 7.0.0 reads them, and 8.1 may differ",
		"5.4.2":  "the known versions of cluster-azure are 2 and 8",
		"8.x":    "the known versions",
	} {
		if _, report := convert(Options{Pool: "payments", ChartVersion: version}, sample(t)); !strings.HasPrefix(report, want) {
			t.Errorf("%q: want %q first, got:\n%s", version, want, report)
		}
	}
	_, report := imported(t, payments, bare)
	contains(t, report, "a:5:13: warning: global.release.version: release 34 has a newer chart than cluster-azure 2")
}

func TestValuesOfAnotherChartAreRefused(t *testing.T) {
	for _, owner := range charts {
		for _, key := range owner.ownKeys {
			layer := "false"
			steps := strings.Split(strings.ReplaceAll(key, "*", "any"), ".")
			for i := range steps {
				layer = "{" + steps[len(steps)-1-i] + ": " + layer + "}"
			}
			for _, version := range ChartVersions() {
				_, report := convert(Options{Pool: "payments", ChartVersion: version}, bare, layer)
				if refused := strings.Contains(report, "belongs to cluster-azure "+owner.version); refused == (version == majorOf(owner.version)) {
					t.Errorf("%s with --chart-version %s:\n%s", layer, version, report)
				}
			}
		}
	}
	result, report := convert(payments, bare, inContainerd("containerRegistries: {quay.io: [{endpoint: m.example/q, overridePath: false}]}"))
	equal(t, "config", string(result.Config), "")
	equal(t, "report", report, "b:1:92: global.components.containerd.containerRegistries.quay.io[0].overridePath: this value belongs to cluster-azure 8.0.0, "+
		"but without --chart-version, import assumes 2.1.2\n  hint: give --chart-version 8, or remove the value\n")
}

func TestChart8Mirrors(t *testing.T) {
	type mirror struct {
		URL               string
		SkipVerify, Login bool
	}
	for item, tc := range map[string]struct {
		want    mirror
		message string
	}{
		"m.example/q":                                     {want: mirror{URL: "https://m.example/q/v2/"}},
		"m.example/q, overridePath: false":                {want: mirror{URL: "https://m.example/q/v2/"}},
		"m.example/q, overridePath: true":                 {want: mirror{URL: "https://m.example/q/"}},
		"m.example, overridePath: true":                   {want: mirror{URL: "https://m.example/"}},
		"m.example/q/v2/":                                 {want: mirror{URL: "https://m.example/q/v2/"}},
		"m.example/v2/q, overridePath: true":              {want: mirror{URL: "https://m.example/v2/q/"}},
		"m.example/v2/q":                                  {mirror{URL: "https://m.example/v2/q/v2/"}, "adds a second /v2"},
		"'m.example:5000', insecure: true":                {want: mirror{URL: "http://m.example:5000/v2/"}},
		"m.example, skipVerify: true":                     {mirror{URL: "https://m.example/v2/", SkipVerify: true}, "anyone on the way"},
		"m.example, skipVerify: true, insecure: true":     {mirror{URL: "http://m.example/v2/"}, "skipVerify: not carried over"},
		"m.example, credentials: {auth: dTpw}":            {want: mirror{URL: "https://m.example/v2/", Login: true}},
		"m.example, credentials: {identitytoken: token1}": {mirror{URL: "https://m.example/v2/", Login: true}, "as a bearer token"},

		"m.example, credentials: {auth: dTpw}, insecure: true": {mirror{URL: "http://m.example/v2/"}, "credentials: not carried over"},
	} {
		l, report := imported(t, payments8, bare, inContainerd("containerRegistries: {a.example: [{endpoint: "+item+"}]}"))
		first := l.Config.Containerd.Endpoints()[0]
		equal(t, item, mirror{first.URL, first.SkipVerify, !first.Credentials.IsZero()}, tc.want)
		if !strings.Contains(report, tc.message) || tc.message == "" && strings.Contains(report, "b:1:") {
			t.Errorf("%s: want %q, got:\n%s", item, tc.message, report)
		}
	}
}

func TestChart8Taints(t *testing.T) {
	const kubeadms = "node-role.kubernetes.io/control-plane:NoSchedule"
	levels := inProvider(`kubeadmConfig: {taints: [{key: all, effect: NoExecute}]},
  workers: {kubeadmConfig: {taints: [{key: role, value: worker, effect: NoSchedule}]}},
  controlPlane: {kubeadmConfig: {taints: [{key: role, value: cp, effect: NoSchedule}]}}`)
	for _, tc := range []struct {
		opts   Options
		layers []string
		want   []string
	}{
		{payments8, []string{sample(t), levels}, []string{"all:NoExecute", "role=worker:NoSchedule", "dedicated=payments:NoSchedule"}},
		{controlPlane8, []string{sample(t), levels}, []string{"all:NoExecute", "role=cp:NoSchedule", "maintenance=true:PreferNoSchedule", kubeadms}},
		{controlPlane8, []string{bare, inProvider("kubeadmConfig: {taints: [{key: node-role.kubernetes.io/control-plane, effect: NoSchedule}]}")}, []string{kubeadms}},
		{payments8, []string{bare, "global: {nodePools: {payments: {type: karpenter}}}"}, []string{"karpenter.sh/unregistered=karpenter:NoExecute"}},
		// Helm lists both, which no Node may have.
		{
			payments8, []string{bare, levels, "global: {nodePools: {payments: {customNodeTaints: [{key: all, value: pool, effect: NoExecute}]}}}"},
			[]string{"all=pool:NoExecute", "role=worker:NoSchedule"},
		},
	} {
		l, report := imported(t, tc.opts, tc.layers...)
		result, _ := render(t, l)
		equal(t, report, result.Kubelet.Taints, tc.want)
	}
}

func TestChart8FeatureGates(t *testing.T) {
	const gates = `
cluster:
  providerIntegration:
    kubeadmConfig: {featureGates: [{name: " MemoryQoS", enabled: true}, {name: QOSReserved, enabled: true}]}
  internal:
    advancedConfiguration:
      kubelet:
        featureGates:
          - {name: QOSReserved, enabled: false}
          - {name: ContextualLogging, enabled: true, minKubernetesVersion: 1.34.0}
          - {name: LoggingAlphaOptions, enabled: true, maxKubernetesVersion: 1.34.0}
          - {name: LoggingBetaOptions, enabled: true, minKubernetesVersion: 1.35.2}`
	for layer, tc := range map[string]struct{ on, unknown string }{
		"global: {release: {version: 33.2.0}}":                      {on: "LoggingAlphaOptions"},
		"global: {release: {version: v34.0.0}}":                     {on: "ContextualLogging"},
		"global: {release: {version: 35.9.0}}":                      {"ContextualLogging", "LoggingBetaOptions"},
		"global: {release: null}":                                   {"", "ContextualLogging LoggingAlphaOptions LoggingBetaOptions"},
		inProvider("useReleases: false, kubernetesVersion: 1.35.2"): {on: "ContextualLogging LoggingBetaOptions"},

		"cluster: {internal: {ephemeralConfiguration: {offlineTesting: {renderWithoutReleaseResource: true}}}}": {on: "ContextualLogging LoggingAlphaOptions LoggingBetaOptions"},
	} {
		l, report := imported(t, payments8, bare, gates, layer)
		want := map[string]bool{"MemoryQoS": true, "QOSReserved": false}
		for name := range strings.FieldsSeq(tc.on) {
			want[name] = true
		}
		equal(t, layer, l.Config.Kubelet.FeatureGates, want)
		equal(t, layer, strings.Join(submatches(`not carried over: the chart sets (\w+)`, report), " "), tc.unknown)
	}
}

func TestSELinuxLabels(t *testing.T) {
	const enforcing = "global: {components: {selinux: {mode: enforcing}}}"
	for _, tc := range []struct {
		opts  Options
		layer string
		want  bool
	}{
		{payments8, inContainerd("selinux: {enabled: true}"), true},
		{payments8, enforcing, true},
		{payments8, "cluster: {" + enforcing + "}", true},
		{payments, enforcing, false},
	} {
		l, _ := imported(t, tc.opts, sample(t), tc.layer)
		_, files := render(t, l)
		equal(t, tc.layer, strings.Contains(files["/etc/containerd/config.toml"], "enable_selinux = true"), tc.want)
	}
}

func TestChart8LossesAreNamed(t *testing.T) {
	for layer, want := range map[string]string{
		inContainerd("containerRegistries: {'*': [{endpoint: m.example}]}"): "has no effect",
		inProvider("registry: {mirrorsTemplateName: mirrors}"):              "mirrorsTemplateName: not carried over",

		inContainerd("cdi: {enabled: false, specDirs: [/cdi]}, debug: {level: info}"):                    "",
		"global: {connectivity: {dns: {wildcardCnameTarget: a}}, nodePools: {payments: {strategy: {}}}}": "",
	} {
		_, report := imported(t, payments8, bare, layer)
		if got := strings.Count(report, "warning: "); got != min(1, len(want)) || !strings.Contains(report, want) {
			t.Errorf("%s: want %q alone, got:\n%s", layer, want, report)
		}
	}
}
