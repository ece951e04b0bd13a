//go:build conformance

// Package teleport_test hands the labels and proxy variables that nodeagent renders to Teleport's own API module,
// through test/tools/teleport-api.
package teleport_test

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/nodeagent/nodeagent/internal/compile/pipeline"
	"github.com/nodeagent/nodeagent/internal/config"
	"github.com/nodeagent/nodeagent/internal/format/envfile"
	"github.com/nodeagent/nodeagent/internal/format/teleportlabel"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/paths"
	"github.com/nodeagent/nodeagent/test/conformance/capitest"
	"github.com/nodeagent/nodeagent/test/conformance/netnstest"
)

// The proxies listen on the schemes' default ports.
func TestMain(m *testing.M) { os.Exit(netnstest.Run(m)) }

const server = "teleport.invalid:443"

// render returns Teleport's files for a config with those further sections.
func render(t *testing.T, sections string, azure *facts.Azure) map[string][]byte {
	t.Helper()
	text := "apiVersion: nodeagent/v1\nkind: NodeConfig\n" + sections + "\n"
	teleport := "teleport: {proxyServer: '" + server + "', joinToken: made-up-token}\n"
	loaded := config.Load([]config.Source{{Data: []byte(teleport)}, {Data: []byte(text)}})
	result := pipeline.Compile(loaded, facts.Facts{Offline: true, Kubelet: facts.Program{Version: facts.DefaultKubelet}, Azure: azure}, pipeline.Options{})
	if errs := result.Problems.Errors(); len(errs) > 0 {
		t.Fatal(errs)
	}
	files := map[string][]byte{}
	for _, f := range result.Teleport.Files {
		files[f.Path] = f.Content
	}
	return files
}

func ask(t *testing.T, env []string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), capitest.Installed(t, "tools/bin/teleport-api"), args...)
	cmd.Env = append([]string{}, env...)
	out, _ := cmd.CombinedOutput() // the message is the answer
	return string(out)
}

func TestWeRefuseTheSameLabelKeys(t *testing.T) {
	keys := []string{"", "é", "a\n", strings.Repeat("a", 1000)}
	for c := 1; c < 256; c++ {
		keys = append(keys, string([]byte{byte(c)}), string([]byte{'a', byte(c), 'b'}))
	}
	var ours strings.Builder
	for _, key := range keys {
		if teleportlabel.KeyError(key) != nil {
			fmt.Fprintf(&ours, "%q\n", key)
		}
	}
	if theirs := ask(t, nil, append([]string{"keys"}, keys...)...); theirs != ours.String() {
		t.Errorf("Teleport refuses\n%s\nand we\n%s", theirs, &ours)
	}
}

func TestRenderedLabelsAreAccepted(t *testing.T) {
	files := render(t, `cluster: {name: shop, managementCluster: hub, baseDomain: example.com}
azure: {teleportLabels: {tags: [Cost-Center, "a:b"]}}
teleport: {labels: {teleport.dev/origin_2: own}}`,
		&facts.Azure{VMSize: "Standard_D4s_v5", Location: "westeurope", Zone: "2", Tags: map[string]string{"cost-center": "1 & 2", "a:b": ""}})
	var file struct {
		SSH struct {
			Labels   map[string]string
			Commands []struct{ Name string }
		} `yaml:"ssh_service"`
	}
	if err := yaml.Unmarshal(files[paths.TeleportConfig], &file); err != nil {
		t.Fatal(err)
	}
	keys := slices.Sorted(maps.Keys(file.SSH.Labels))
	for _, command := range file.SSH.Commands {
		keys = append(keys, command.Name)
	}
	if refused := ask(t, nil, append([]string{"keys"}, keys...)...); refused != "" || len(keys) < 14 {
		t.Errorf("of %q, Teleport refuses: %s", keys, refused)
	}
}

func TestTeleportDialsEachProxy(t *testing.T) {
	trust := "SSL_CERT_FILE=" + startProxies(t)
	for _, c := range []struct {
		key, url, want string
		// rewritten marks a URL that Teleport cannot use as it is given.
		rewritten bool
	}{
		{"https", "http://127.0.0.1:80", "http", false},
		{"http", "http://127.0.0.1:80/", "http", false},
		{"https", "HTTP://127.0.0.1:80", "http", false},
		{"https", "http://127.0.0.1", "http", true},
		{"https", "http://[::1]/", "http", true},
		{"https", "http://jo%40corp:a%2Fb$c:1@127.0.0.1", "http jo@corp:a/b$c:1", true},
		{"https", "https://127.0.0.1", "https", true},
		{"https", "https://jo:secret@127.0.0.1:443", "https jo:secret", false},
		{"https", "socks5://127.0.0.1", "socks5", true},
		{"https", "socks5h://jo:secret@127.0.0.1:1080", "socks5 jo:secret", true},
		{"http", "SOCKS5H://[::1]", "socks5", true},
	} {
		want := server + " through " + c.want
		env := environment(t, fmt.Sprintf("proxy: {%s: %q}", c.key, c.url))
		if got := ask(t, append(env, trust), "dial", server); got != want {
			t.Errorf("%s: got %q, want %q", c.url, got, want)
		}
		if got := ask(t, []string{strings.ToUpper(c.key) + "_PROXY=" + c.url, trust}, "dial", server); (got != want) != c.rewritten {
			t.Errorf("%s as it is given: got %q", c.url, got)
		}
	}
}

func TestTeleportFollowsNoProxy(t *testing.T) {
	for _, entry := range []string{"teleport.invalid", ".invalid", "'*.invalid'", "'" + server + "'"} {
		env := environment(t, "proxy: {https: 'http://127.0.0.1', noProxy: ["+entry+"]}")
		if got := ask(t, env, "dial", server); got != "direct" {
			t.Errorf("%s: got %q", entry, got)
		}
	}
}

// environment returns the variables that teleport.service gets.
func environment(t *testing.T, sections string) (env []string) {
	t.Helper()
	for _, v := range envfile.Parse(render(t, sections, nil)["/etc/default/nodeagent-teleport"]) {
		env = append(env, v.Name+"="+v.Value)
	}
	if env == nil {
		t.Fatalf("no variables for %s", sections)
	}
	return env
}
