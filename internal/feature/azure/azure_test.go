package azure

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/nodeagent/nodeagent/internal/feature"
	"github.com/nodeagent/nodeagent/internal/feature/featuretest"
	"github.com/nodeagent/nodeagent/internal/format/label"
	"github.com/nodeagent/nodeagent/internal/model/facts"
)

type labels = map[string]string

func metadata() *facts.Azure {
	return &facts.Azure{
		VMSize: "Standard_D4s_v5", Location: "WestEurope", Zone: "2", Priority: "Spot",
		Tags: labels{"Team": "payments", "owner": "Jo Doe", "unlisted": "private"},
	}
}

func withTags() *Config {
	return &Config{
		NodeLabels:     &Selection{Tags: []string{"team", "owner", "absent"}},
		TeleportLabels: &Selection{Size: new(false), Tags: []string{"owner"}},
	}
}

func render(c *Config, f facts.Facts) featuretest.Result {
	return featuretest.Render(c.Render, feature.Input{Facts: f})
}

func TestLabels(t *testing.T) {
	node, teleport := withTags().Labels(metadata())
	if diff := cmp.Diff(labels{
		"node.kubernetes.io/instance-type":      "Standard_D4s_v5",
		"topology.kubernetes.io/region":         "westeurope",
		"topology.kubernetes.io/zone":           "westeurope-2",
		"kubernetes.azure.com/scalesetpriority": "spot",
		"azure/team":                            "payments",
	}, node); diff != "" {
		t.Error(diff)
	}
	for key := range node {
		if !label.KubeletMaySet(key) {
			t.Errorf("%s would stop the kubelet", key)
		}
	}
	if diff := cmp.Diff(labels{"region": "westeurope", "zone": "westeurope-2", "priority": "spot", "azure/owner": "Jo Doe"}, teleport); diff != "" {
		t.Error(diff)
	}
	_, teleport = new(Config).Labels(&facts.Azure{Location: "westus"})
	if diff := cmp.Diff(labels{"region": "westus", "priority": "regular"}, teleport); diff != "" {
		t.Error(diff)
	}
}

func TestWithoutSectionOrMetadata(t *testing.T) {
	for _, tt := range []struct {
		c *Config
		m *facts.Azure
	}{{nil, metadata()}, {withTags(), nil}} {
		got := render(tt.c, facts.Facts{Azure: tt.m})
		got.Expect(t)
		if node, teleport := tt.c.Labels(tt.m); node != nil || teleport != nil || len(got.Files) > 0 {
			t.Errorf("got %v, %v and %d files", node, teleport, len(got.Files))
		}
	}
}

func TestCacheStandsInForTheService(t *testing.T) {
	c := withTags()
	fresh := render(c, facts.Facts{Azure: metadata()})
	fresh.Expect(t, `warning: nodeLabels: the label "azure/owner" is left out`)
	if f := fresh.File(cacheFile); f.Mode != 0o600 || strings.Contains(string(f.Content), "unlisted") {
		t.Errorf("mode %v: %s", f.Mode, f.Content)
	}

	later := featuretest.Machine((*Config)(nil).Needs(), map[string]string{cacheFile: fresh.Text(cacheFile)})
	m, cachedLabels := Cached(later)
	wantNode, wantTeleport := c.Labels(metadata())
	node, teleport := c.Labels(m)
	if diff := cmp.Diff([]labels{wantNode, wantTeleport, wantTeleport}, []labels{node, teleport, cachedLabels}); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff(fresh.State, render(c, later).State); diff != "" {
		t.Errorf("a run without metadata changes the cache: %s", diff)
	}

	damaged := featuretest.Machine(c.Needs(), map[string]string{cacheFile: `{"metadata": {"zone": "1"}, "teleportLabels": 3}`})
	if m, labels := Cached(damaged); m != nil || labels != nil {
		t.Errorf("a damaged cache gives %v, %v", m, labels)
	}
}

func TestProblems(t *testing.T) {
	render(&Config{Endpoint: "http://127.0.0.1:8080/"}, facts.Facts{}).Expect(t)
	for _, endpoint := range []string{"127.0.0.1:8080", "ftp://a", "https://a", "http://", "http://u:p@a", "http://a/metadata", "http://a?x"} {
		render(&Config{Endpoint: endpoint}, facts.Facts{}).Expect(t, "error: endpoint")
	}
	render(&Config{
		NodeLabels:     &Selection{Tags: []string{"cost center", "a", "A"}},
		TeleportLabels: &Selection{Tags: []string{"", "a/b", "a+b"}},
	}, facts.Facts{}).Expect(t,
		"error: nodeLabels.tags[0]: …cannot become a label", "warning: nodeLabels.tags[2]: …twice",
		"error: teleportLabels.tags[0]", "error: teleportLabels.tags[1]", "error: teleportLabels.tags[2]")
}
