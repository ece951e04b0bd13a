package apihosts

import (
	"slices"
	"testing"

	"github.com/nodeagent/nodeagent/internal/facts"
	"github.com/nodeagent/nodeagent/internal/feature"
	"github.com/nodeagent/nodeagent/internal/feature/featuretest"
	"github.com/nodeagent/nodeagent/internal/spec"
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
		"during the join":            {files{config: joinConfig, hostsFile: "# " + line + "\n10.0.0.4 apiserver.shop.example.com"}, true, false},
		"after the join":             {files{config: joinConfig, facts.BootstrapSentinel: ""}, true, true},
		"a later boot":               {nil, true, true},
		"a later boot with a config": {files{config: joinConfig, hostsFile: "127.0.0.1\tlocalhost apiserver.shop.example.com # x"}, true, true},
		"reset to join again":        {files{config: joinConfig, hostsFile: line}, false, false},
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
	for name, tt := range map[string]struct {
		change         func(*feature.Input)
		want, problems []string
	}{
		"the endpoint": {func(in *feature.Input) { in.Cluster.APIEndpoint = "api.example:6443" }, []string{"127.0.0.1 api.example"}, nil},
		"an address":   {func(in *feature.Input) { in.Cluster.APIEndpoint = "10.0.0.100:6443" }, []string{line}, nil},
		"a worker":     {func(in *feature.Input) { in.Node.Role = "" }, nil, nil},
		"public":       {func(in *feature.Input) { in.Cluster.Private = false }, nil, nil},
		"no name":      {func(in *feature.Input) { in.Cluster.BaseDomain = "" }, nil, []string{"error: private: …needs a name"}},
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

func FuzzHasEntry(f *testing.F) {
	f.Add("127.0.0.1 localhost # api\n::1 api")
	f.Fuzz(func(t *testing.T, hosts string) {
		if !hasEntry([]byte(hosts+"\n127.0.0.1 api\n"), "api") {
			t.Errorf("the line is not found after %q", hosts)
		}
	})
}
