package apihosts

import (
	"slices"
	"testing"

	"github.com/nodeagent/nodeagent/internal/feature"
	"github.com/nodeagent/nodeagent/internal/feature/featuretest"
	"github.com/nodeagent/nodeagent/internal/format/envfile"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/spec"
)

const (
	initConfig = "---\nkind: ClusterConfiguration\n---\nkind: \"InitConfiguration\"\nnodeRegistration:\n  name: '{{ ds.meta_data.local_hostname }}'\n"
	joinConfig = "# not kind: InitConfiguration\nkind: JoinConfiguration\n"
	line       = "127.0.0.1 apiserver.shop.example.com"
)

type files = map[string]string

func input(f files) feature.Input {
	return feature.Input{
		Cluster: spec.Cluster{Name: "shop", BaseDomain: "example.com", Private: true},
		Node:    spec.Node{Role: spec.RoleControlPlane},
		Facts:   featuretest.Machine(Needs(), f),
	}
}

func TestWhenTheLineIsDue(t *testing.T) {
	const config = "/etc/kubeadm.yml"
	for name, tt := range map[string]struct {
		files       files
		joined, due bool
	}{
		"before init":                {files{config: initConfig}, false, true},
		"before init, cloud-init":    {files{"/run/kubeadm/kubeadm.yaml": initConfig}, false, true},
		"before any config":          {nil, false, false},
		"before the join":            {files{config: joinConfig}, false, false},
		"an unreadable config":       {files{config: "{"}, false, false},
		"during the join":            {files{config: joinConfig, desired.HostsFile: "# " + line + "\n10.0.0.4 apiserver.shop.example.com"}, true, false},
		"after the join":             {files{config: joinConfig, facts.BootstrapSentinel: ""}, true, true},
		"a later boot":               {nil, true, true},
		"a later boot with a config": {files{config: joinConfig, desired.HostsFile: "127.0.0.1\tlocalhost apiserver.shop.example.com # x"}, true, true},
		"reset to join again":        {files{config: joinConfig, desired.HostsFile: line}, false, false},
	} {
		t.Run(name, func(t *testing.T) {
			in := input(tt.files)
			in.Facts.Joined = tt.joined
			got := featuretest.Render(Render, in)
			if slices.Equal(got.Hosts, []string{line}) != tt.due {
				t.Errorf("got %q", got.Hosts)
			}
			if !tt.due {
				got.Expect(t, "note: private: …once this control plane has joined")
			}
		})
	}
}

func TestName(t *testing.T) {
	proxy := envfile.Var{Name: "HTTPS_PROXY", Value: "http://proxy.invalid:3128"}
	for name, tt := range map[string]struct {
		change         func(*feature.Input)
		want, problems []string
	}{
		"the endpoint": {func(in *feature.Input) { in.Cluster.APIEndpoint = "api.example:6443" }, []string{"127.0.0.1 api.example"}, nil},
		"an address":   {func(in *feature.Input) { in.Cluster.APIEndpoint = "10.0.0.100:6443" }, []string{line}, nil},
		"a worker":     {func(in *feature.Input) { in.Node.Role = "" }, nil, nil},
		"public":       {func(in *feature.Input) { in.Cluster.Private = false }, nil, nil},
		"no name":      {func(in *feature.Input) { in.Cluster.BaseDomain = "" }, nil, []string{"warning: private: …no name"}},
		"offline":      {func(in *feature.Input) { in.Cluster.BaseDomain, in.Facts = "", facts.Facts{Offline: true} }, nil, nil},
		"a proxy":      {func(in *feature.Input) { in.Proxy = []envfile.Var{proxy} }, []string{line}, []string{"warning: private: …through the proxy…proxy.noProxy"}},
		"a proxy that is bypassed": {func(in *feature.Input) {
			in.Proxy = []envfile.Var{proxy, {Name: "NO_PROXY", Value: "shop.example.com"}}
		}, []string{line}, nil},
	} {
		in := input(files{"/etc/kubeadm.yml": initConfig})
		tt.change(&in)
		got := featuretest.Render(Render, in)
		got.Expect(t, tt.problems...)
		if !slices.Equal(got.Hosts, tt.want) {
			t.Errorf("%s: got %q", name, got.Hosts)
		}
	}
}

func TestKubeadmsNameWins(t *testing.T) {
	const (
		used     = "127.0.0.1 apiserver.shop.capz.io"
		founding = "kind: ClusterConfiguration\ncontrolPlaneEndpoint: apiserver.shop.capz.io:6443\n---\nkind: InitConfiguration\n"
		joining  = "kind: JoinConfiguration\ndiscovery: {bootstrapToken: {apiServerEndpoint: 'apiserver.shop.capz.io:6443'}}\n"
		named    = "clusters: [{cluster: {server: 'https://apiserver.shop.capz.io:6443'}}]"
		local    = "clusters: [{cluster: {server: 'https://10.0.0.4:6443'}}]"
	)
	for name, tt := range map[string]struct {
		files    files
		endpoint string
		want     []string
	}{
		"init":                       {files{"/etc/kubeadm.yml": founding}, "", []string{used}},
		"init, cloud-init":           {files{"/run/kubeadm/kubeadm.yaml": founding}, "", []string{used}},
		"before the join":            {files{"/etc/kubeadm.yml": joining}, "", nil},
		"after the join, cloud-init": {files{"/run/kubeadm/kubeadm-join-config.yaml": joining, facts.KubeletKubeconfig: local, facts.BootstrapSentinel: ""}, "", []string{used}},
		"a later boot":               {files{adminKubeconfig: named, facts.KubeletKubeconfig: local}, "", []string{used}},
		"no admin.conf":              {files{facts.KubeletKubeconfig: named}, "", []string{used}},
		"only our line is left":      {files{facts.KubeletKubeconfig: local, desired.HostsFile: used + desired.HostsMark + "\n"}, "", []string{used}},
		"the first release's line":   {files{facts.KubeletKubeconfig: named, desired.HostsFile: line + desired.HostsMark + "\n"}, "", []string{used}},
		"the same endpoint":          {files{"/etc/kubeadm.yml": founding}, "apiserver.shop.capz.io:6443", []string{used}},
		"another endpoint":           {files{"/etc/kubeadm.yml": founding}, "api.example", []string{used, "127.0.0.1 api.example"}},
	} {
		for _, baseDomain := range []string{"", "example.com"} {
			in := input(tt.files)
			in.Cluster.BaseDomain, in.Cluster.APIEndpoint = baseDomain, tt.endpoint
			_, in.Facts.Joined = tt.files[facts.KubeletKubeconfig]
			if got := featuretest.Render(Render, in); !slices.Equal(got.Hosts, tt.want) || len(got.Problems.Errors()) > 0 {
				t.Errorf("%s, base domain %q: got %q and %q", name, baseDomain, got.Hosts, got.Report())
			}
		}
	}
}

func FuzzHasEntry(f *testing.F) {
	f.Add("127.0.0.1 localhost # api\n::1 api")
	f.Fuzz(func(t *testing.T, hosts string) {
		if !hasEntry([]byte(hosts+"\n127.0.0.1 api\n"), "api") {
			t.Errorf("the line is not found after %q", hosts)
		}
	})
}
