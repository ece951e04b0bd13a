package identity

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/nodeagent/nodeagent/internal/feature"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/spec"
)

func TestValidate(t *testing.T) {
	label := func(key, value string) spec.Node { return spec.Node{Labels: map[string]string{key: value}} }
	taints := func(texts ...string) (n spec.Node) {
		for _, text := range texts {
			n.Taints = append(n.Taints, spec.ParseTaint(text))
		}
		return n
	}
	for _, c := range []struct {
		cluster spec.Cluster
		node    spec.Node
		want    string // in the one problem; empty for none
	}{
		{},
		{cluster: spec.Cluster{Name: "shop", BaseDomain: "example.com", APIEndpoint: "[fd00::4]:6443", PodCIDRs: []string{"fd00::/64"}}},
		{cluster: spec.Cluster{APIEndpoint: "API.example.com:6443"}},
		{cluster: spec.Cluster{ManagementCluster: "HUB_1"}},
		{cluster: spec.Cluster{ManagementCluster: "My Hub"}, want: `cluster.managementCluster: "My Hub" is not a valid value`},
		{cluster: spec.Cluster{Name: "My Shop"}, want: `cluster.name: "My Shop" is not a valid name`},
		{cluster: spec.Cluster{BaseDomain: "Example.com."}, want: `did you mean "example.com"?`},
		{cluster: spec.Cluster{APIEndpoint: "https://api.example.com:6443/"}, want: `did you mean "api.example.com:6443"?`},
		{cluster: spec.Cluster{APIEndpoint: "https://me:hunter2@api.example.com"}, want: "not HOST or HOST:PORT"},
		{cluster: spec.Cluster{APIEndpoint: "api:70000"}, want: "cluster.apiEndpoint"},
		{cluster: spec.Cluster{NodeCIDRs: []string{"10.0.0.0"}}, want: `cluster.nodeCIDRs[0]: "10.0.0.0" is not a network`},
		{cluster: spec.Cluster{NodeCIDRs: []string{"10.0.0.1/8"}}, want: `did you mean "10.0.0.0/8"?`},
		{cluster: spec.Cluster{PodCIDRs: []string{"10.0.0.0/8", "10.0.0.0/8"}}, want: "listed twice"},
		{cluster: spec.Cluster{Name: strings.Repeat("c", 40)}, node: spec.Node{Pool: strings.Repeat("p", 23)}, want: "more than 63"},
		{node: spec.Node{Role: "master"}, want: "not a role"},
		{node: spec.Node{Role: spec.RoleControlPlane, Pool: "a"}, want: "warning: node.pool"},
		{node: spec.Node{Address: "10.0.0.4/24"}, want: "node.address"},
		{node: label("node.kubernetes.io/x", "")},
		{node: label("notkubernetes.io/x", "1")},
		{node: label("node-role.kubernetes.io/worker", ""), want: "Machine's labels"},
		{node: label("a b", "c"), want: "not a valid key"},
		{node: label("a", "b,c=d"), want: "node.labels.a"},
		{node: taints("a=b:NoSchedule", "a:NoExecute")},
		{node: taints("a=b"), want: "has no effect"},
		{node: taints("a=b:noschedule"), want: `did you mean "NoSchedule"?`},
		{node: taints("a=b:NoSchedule", "a=c:NoSchedule"), want: `node.taints[1]: the taint "a:NoSchedule" is given twice`},
	} {
		r := diag.NewReport()
		Validate(feature.Input{Cluster: c.cluster, Node: c.node}, r)
		got := fmt.Sprint(r.Problems())
		if len(r.Problems()) != min(1, len(c.want)) || !strings.Contains(got, c.want) || strings.Contains(got, "hunter2") {
			t.Errorf("%+v %+v: got %s, want %q", c.cluster, c.node, got, c.want)
		}
	}
}

func TestLabels(t *testing.T) {
	for _, c := range []struct {
		in   feature.Input
		want map[string]string
	}{
		{feature.Input{}, map[string]string{"role": "worker"}},
		{
			feature.Input{
				Cluster:    spec.Cluster{Name: "shop"},
				Node:       spec.Node{Pool: "payments", Labels: map[string]string{"zone": "mine"}},
				Facts:      facts.Facts{Address: "10.0.0.4"},
				NodeLabels: map[string]string{"role": "azure", "zone": "azure", "kubernetes.io/role": "x", "owner": "a b"},
			},
			map[string]string{"role": "azure", "zone": "mine", "ip": "10.0.0.4", feature.PoolLabel: "shop-payments"},
		},
		{
			feature.Input{Node: spec.Node{Role: spec.RoleControlPlane, Address: "fd00::"}, Facts: facts.Facts{Address: "10.0.0.4"}},
			map[string]string{"ip": "fd00-0000-0000-0000-0000-0000-0000-0000"},
		},
	} {
		if diff := cmp.Diff(c.want, c.in.Labels()); diff != "" {
			t.Error(diff)
		}
	}
}
