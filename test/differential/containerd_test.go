//go:build differential

package differential_test

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/nodeagent/nodeagent/internal/compile/pipeline"
	"github.com/nodeagent/nodeagent/internal/config"
	"github.com/nodeagent/nodeagent/internal/format/registry"
	"github.com/nodeagent/nodeagent/internal/host/gather"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/paths"
)

func TestContainerd(t *testing.T) {
	for _, release := range []string{"1.7", "2.2", "2.4"} {
		t.Run(release, func(t *testing.T) {
			d := newDaemon(t, release)
			testSeesFaults(t, d)
			containerdJudge(d, release).compare(t)
		})
	}
}

// testSeesFaults checks that the judge notices what containerd lets pass with a line in its log.
func testSeesFaults(t *testing.T, d daemon) {
	const hosts, image = certsDir + "/r.test/hosts.toml", "r.test/app:1"
	daemonConfig := "version = 2\n[plugins.'io.containerd.grpc.v1.cri'.registry]\nconfig_path = '" + certsDir + "'\n"
	for _, c := range []struct{ config, hosts, want string }{
		{daemonConfig + "[plugins.'io.containerd.grpc.v1.cri'.containerd]\ndefault_runtime_name = 'absent'", "", "failed to load plugin"},
		{daemonConfig, "capabilities = ['none']", "failed to decode"},
		{daemonConfig, "[host.'https://m.test']", "containerd asks"},
	} {
		files := map[string][]byte{paths.ContainerdConfig: []byte(c.config), hosts: []byte(c.hosts)}
		if got := d.refusal(files, []pull{{image, []string{"https://r.test/v2/app/manifests/1"}}}); !strings.Contains(got, c.want) {
			t.Errorf("got the verdict %q, want %q", got, c.want)
		}
	}
}

func containerdJudge(d daemon, release string) judge {
	version := must(facts.ParseVersion(release))
	j := judge{cases: 500, generator: containerdGenerator(), classes: containerdClasses}
	j.facts = gather.Offline(gather.Stated{CPUs: 4, MemoryBytes: 16 << 30})
	j.facts.Containerd = facts.Program{Version: version}
	j.refusal = func(s sample, result *pipeline.Result) string {
		if len(result.Problems.Errors()) > 0 {
			return d.refusal(uncheckedFiles(s, version))
		}
		return d.refusal(renderedFiles(result), append(promisedPulls(s), pull{image: result.SandboxImage}))
	}
	return j
}

// unlisted stands for the registries that the default entry covers.
const unlisted = "unlisted.test"

func imageOf(name string) string {
	if name == registry.Default {
		name = unlisted
	}
	return name + "/team/app:1"
}

// promisedPulls has an image of each registry, with the endpoints that plan names for it.
func promisedPulls(s sample) (pulls []pull) {
	urls := map[string][]string{}
	for _, e := range config.Load([]config.Source{{Name: "config.yaml", Data: s.config()}}).Config.Containerd.Endpoints() {
		urls[e.Registry] = append(urls[e.Registry], cmp.Or(e.URL, registry.Upstream(unlisted).URL())+"team/app/manifests/1")
	}
	for _, name := range slices.Sorted(maps.Keys(urls)) {
		pulls = append(pulls, pull{imageOf(name), urls[name]})
	}
	return pulls
}
