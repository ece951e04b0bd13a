package helmimport

import (
	"cmp"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/facts"
)

// featureGates takes the gates that the chart gives this cluster's version of Kubernetes. Later ones win.
func (c *converter) featureGates() {
	for _, item := range slices.Concat(c.values.at(provider+".kubeadmConfig.featureGates").items(), c.values.at(advanced+".kubelet.featureGates").items()) {
		name := strings.TrimSpace(item.at("name").text())
		on := item.at("enabled").enabled()
		from, before := item.at("minKubernetesVersion"), item.at("maxKubernetesVersion")
		switch applies, known := c.kubernetesWithin(from, before); {
		case !known:
			item.lost("the chart sets "+name+" only for some versions of Kubernetes, and the values do not tell whether this cluster has one",
				"if it has, add the gate to kubelet.featureGates")
		case applies:
			put(&c.config.Kubelet.FeatureGates, name, on)
			c.comment(boundsComment(from.text(), before.text()), "kubelet", "featureGates", name)
			c.from(item, "kubelet", "featureGates", name)
		}
	}
}

func boundsComment(from, before string) string {
	var bounds []string
	if from != "" {
		bounds = append(bounds, "from "+from)
	}
	if before != "" {
		bounds = append(bounds, "before "+before)
	}
	if len(bounds) == 0 {
		return ""
	}
	return "The values have this for Kubernetes " + strings.Join(bounds, " and ") + ". Here it holds for any version."
}

// kubernetesWithin reports whether the cluster's version is at least from and below before. Either may be unset.
func (c *converter) kubernetesWithin(from, before value) (within, known bool) {
	// Without a Release the chart has no version, and passes every gate.
	if c.values.at("cluster.internal.ephemeralConfiguration.offlineTesting.renderWithoutReleaseResource").enabled() {
		return true, true
	}
	oldest, newest := c.kubernetesRange()
	low, high := from.version(facts.Version{}), before.version(facts.Version{Major: unbounded + 1})
	inside := compareVersions(oldest, low) >= 0 && compareVersions(newest, high) < 0
	outside := compareVersions(newest, low) < 0 || compareVersions(oldest, high) >= 0
	return inside, inside || outside
}

const unbounded = 1 << 16 // beyond what facts.ParseVersion reads

// kubernetesRange returns the first and last version of Kubernetes that the values allow.
func (c *converter) kubernetesRange() (oldest, newest facts.Version) {
	if !c.values.at(provider + ".useReleases").enabled() {
		if stated, err := facts.ParseVersion(c.values.at(provider + ".kubernetesVersion").text()); err == nil {
			return stated, stated
		}
	} else if release, err := facts.ParseVersion(c.values.at("global.release.version").text()); err == nil {
		// Giant Swarm's release N has Kubernetes 1.N. The patch is in a Release on the management cluster.
		return facts.Version{Major: 1, Minor: release.Major}, facts.Version{Major: 1, Minor: release.Major, Patch: unbounded}
	}
	return facts.Version{}, facts.Version{Major: unbounded}
}

func compareVersions(a, b facts.Version) int {
	return cmp.Or(a.Major-b.Major, a.Minor-b.Minor, a.Patch-b.Patch)
}

func (v value) version(unset facts.Version) facts.Version {
	if v.text() == "" {
		return unset
	}
	version, err := facts.ParseVersion(v.text())
	if err != nil {
		v.report(diag.Error, "", "%v", err)
	}
	return version
}
