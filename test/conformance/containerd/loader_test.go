//go:build conformance && linux

package containerd_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/containerd/containerd/remotes/docker"
	hostsconfig "github.com/containerd/containerd/remotes/docker/config"
	"pgregory.net/rapid"

	"github.com/nodeagent/nodeagent/internal/feature"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/pkg/containerd"
)

func mirrors() *rapid.Generator[[]containerd.Mirror] {
	return rapid.SliceOfN(rapid.Custom(func(t *rapid.T) containerd.Mirror {
		endpoint := rapid.StringMatching(`(https?://)?(z\.test|httpd\.test|Up\.test|docker\.io|10\.0\.0\.7|\[fd00::7\])(:443|:5000)?(/(v2|[a-z~+=:_]{1,3}|a\.b)){0,3}/?`)
		return containerd.Mirror{Endpoint: endpoint.Draw(t, "endpoint"), OverridePath: rapid.Bool().Draw(t, "overridePath")}
	}), 0, 5)
}

// containerd logs a hosts.toml that it cannot parse and pulls from the upstream, so only its own loader can tell
// that the file means what plan shows.
func TestLoaderReadsTheEndpointsThatPlanShows(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	for seed := range 500 {
		name := []string{"docker.io", "up.test", "up.test:5000", "[fd00::7]:5000", "localhost:5000"}[seed%5]
		config := containerd.Config{Registries: map[string]containerd.Registry{name: {Mirrors: mirrors().Example(seed), Fallback: new(seed%3 > 0)}}}
		var state desired.State
		report := diag.NewReport()
		config.Render(feature.Input{Facts: facts.Facts{Containerd: facts.Program{Version: facts.Version{Major: 1, Minor: 7}}}}, &state, report)
		if errs := report.Problems().Errors(); len(errs) > 0 {
			if !strings.Contains(errs[0].Message, "twice") && !strings.Contains(errs[0].Message, "nothing can be pulled") {
				t.Fatalf("seed %d: %v", seed, errs)
			}
			continue
		}
		for _, file := range state.Files {
			must(t, os.MkdirAll(filepath.Dir(root+file.Path), 0o755))
			must(t, os.WriteFile(root+file.Path, file.Content, file.Mode))
		}

		hosts, err := hostsconfig.ConfigureHosts(t.Context(), hostsconfig.HostOptions{HostDir: hostsconfig.HostDirFromRoot(root + "/etc/containerd/certs.d")})(name)
		must(t, err)
		var got, want []string
		for _, h := range hosts {
			got = append(got, fmt.Sprintf("%s://%s%s/ pull=%t push=%t", h.Scheme, h.Host, strings.TrimSuffix(h.Path, "/"),
				h.Capabilities.Has(docker.HostCapabilityPull|docker.HostCapabilityResolve), h.Capabilities.Has(docker.HostCapabilityPush)))
		}
		for _, e := range config.Endpoints() {
			want = append(want, fmt.Sprintf("%s pull=true push=%t", e.URL, e.Upstream))
		}
		if !slices.Equal(got, want) {
			t.Fatalf("seed %d: containerd reads %q, want %q from\n%s", seed, got, want, state.Files[0].Content)
		}
	}
}
