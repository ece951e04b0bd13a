package helmimport

import (
	"cmp"
	_ "embed" // for the charts' defaults
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/nodeagent/nodeagent/internal/config/yamldoc"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/facts"
)

var (
	//go:embed defaults-2.yaml
	defaults2 []byte
	//go:embed defaults-8.yaml
	defaults8 []byte
)

// chart is a release of cluster-azure whose rendering is known. The conversion asks it about behaviour, never
// about its version.
type chart struct {
	version, subchart string
	// defaults are layered in order.
	defaults     [][]byte
	instanceType string
	// lastRelease is the newest major version of Giant Swarm's platform that ships this major version; 0 if open.
	lastRelease int
	// ownKeys are the values that the other charts lack. A * stands for any key or list item.
	ownKeys []string

	// hostsFiles is set where mirrors go into hosts.toml, and not into config.toml.
	hostsFiles bool
	// sharedContainerdConfig is set where control planes get the workers' config.toml.
	sharedContainerdConfig bool
	// labelsWhenEnforcing is set where SELinux's mode enforcing makes containerd label containers.
	labelsWhenEnforcing bool
	// alwaysTaintsControlPlane is set where custom taints are added to kubeadm's, and do not replace it.
	alwaysTaintsControlPlane bool
	// karpenter is set where a pool may have that type.
	karpenter bool
}

const (
	advanced       = "cluster.internal.advancedConfiguration"
	provider       = "cluster.providerIntegration"
	containerdKeys = "global.components.containerd"
)

// charts starts with the one that is assumed.
var charts = []chart{{
	version: "2.1.2", subchart: "2.2.3", defaults: [][]byte{defaults2}, instanceType: "Standard_D4s_v5", lastRelease: 31,
	ownKeys: []string{
		"cluster-shared",
		"global.nodePools.*.cgroupsv1",
		advanced + ".cgroupsv1",
		provider + ".resourcesApi.controlPlaneResourceEnabled",
		provider + ".resourcesApi.machinePoolResourcesEnabled",
		provider + ".workers.defaultNodePools.*.cgroupsv1",
	},
}, {
	version: "8.0.0", subchart: "7.0.0", defaults: [][]byte{defaults2, defaults8}, instanceType: "Standard_D4as_v5",
	hostsFiles: true, sharedContainerdConfig: true, labelsWhenEnforcing: true, alwaysTaintsControlPlane: true, karpenter: true,
	ownKeys: []string{
		containerdKeys + ".cdi",
		containerdKeys + ".containerRegistries.*.*.insecure",
		containerdKeys + ".containerRegistries.*.*.overridePath",
		containerdKeys + ".containerRegistries.*.*.skipVerify",
		containerdKeys + ".debug",
		containerdKeys + ".selinux",
		"global.connectivity.certManager",
		"global.connectivity.dns",
		"global.controlPlane.oidc.structuredAuthentication",
		"global.nodePools.*.strategy",
		advanced + ".controlPlane.*.featureGates.*.maxKubernetesVersion",
		advanced + ".controlPlane.*.featureGates.*.minKubernetesVersion",
		advanced + ".controlPlane.etcd.imageTag",
		advanced + ".controlPlane.scheduler",
		advanced + ".kubelet.featureGates",
		provider + ".components.systemd.ntpd",
		provider + ".controlPlane.kamaji",
		provider + ".controlPlane.kubeadmConfig.clusterConfiguration.scheduler",
		provider + ".controlPlane.kubeadmConfig.taints",
		provider + ".kubeadmConfig.featureGates",
		provider + ".kubeadmConfig.taints",
		provider + ".registry.mirrorsTemplateName",
		provider + ".resourcesApi.controlPlaneResource",
		provider + ".resourcesApi.machinePoolResources",
		provider + ".workers.kubeadmConfig.enabled",
		provider + ".workers.kubeadmConfig.taints",
	},
}}

// ChartVersions lists the major versions of cluster-azure that are known.
func ChartVersions() []string {
	var majors []string
	for _, c := range charts {
		majors = append(majors, majorOf(c.version))
	}
	return majors
}

// CheckChartVersion refuses all but a known major version, alone or as in v8.0.0.
func CheckChartVersion(version string) error {
	_, err := findChart(version)
	return err
}

func findChart(version string) (chart, error) {
	i := slices.Index(ChartVersions(), majorOf(version))
	if _, err := facts.ParseVersion(version); i < 0 || err != nil && strings.Contains(version, ".") {
		return chart{}, errors.New("the known versions of cluster-azure are " + strings.Join(ChartVersions(), " and "))
	}
	return charts[i], nil
}

func majorOf(version string) string {
	major, _, _ := strings.Cut(strings.TrimPrefix(version, "v"), ".")
	return major
}

// values has no file name, which is how a default is told from a given value.
func (c chart) values() *yamldoc.Node {
	var layers []*yamldoc.Node
	for _, text := range c.defaults {
		doc, _ := yamldoc.Parse("", text) // every test parses them
		layers = append(layers, doc)
	}
	return yamldoc.Merge(nil, layers...)
}

// refuseOtherCharts reports the values that show the chart to be another one, whose defaults differ too.
func (c *converter) refuseOtherCharts(given *yamldoc.Node) {
	chosen := "--chart-version says"
	if c.opts.ChartVersion == "" {
		chosen = "without --chart-version, import assumes"
	}
	// Looking for a key must not make it a known one.
	top := value{node: given, seen: &seen{}, problems: &c.problems}
	for _, other := range charts {
		if other.version == c.chart.version {
			continue
		}
		for _, pattern := range other.ownKeys {
			for _, v := range top.glob(strings.Split(pattern, ".")) {
				v.report(diag.Error, fmt.Sprintf("give --chart-version %s, or remove the value", majorOf(other.version)),
					"this value belongs to cluster-azure %s, but %s %s", other.version, chosen, c.chart.version)
			}
		}
	}
}

// noteChart says how the values were read, and warns where that is in doubt.
func (c *converter) noteChart() {
	asked := strings.TrimPrefix(c.opts.ChartVersion, "v")
	name := "cluster-azure " + c.chart.version + " with cluster " + c.chart.subchart
	switch {
	case asked == "":
		c.differs("", "assuming "+name, "state the chart with --chart-version "+strings.Join(ChartVersions(), " or "))
	case strings.HasPrefix(c.chart.version+".", asked+"."):
		c.differs("", "the values are read as "+name+" reads them", "")
	default:
		c.values.report(diag.Warning, compareHint, "the values are read as %s reads them, and %s may differ", name, asked)
	}
	release := c.values.at("global.release.version")
	if major, _ := strconv.Atoi(majorOf(release.text())); major > cmp.Or(c.chart.lastRelease, major) {
		release.report(diag.Warning, "state the chart with --chart-version", "release %d has a newer chart than cluster-azure %s, with other defaults", major, majorOf(c.chart.version))
	}
}

const compareHint = "read the warnings of nodeagent inject --replace, which compares the config with what the chart renders"
