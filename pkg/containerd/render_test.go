package containerd

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	tomlv1 "github.com/pelletier/go-toml"
	"github.com/pelletier/go-toml/v2"
	"pgregory.net/rapid"

	"github.com/nodeagent/nodeagent/internal/feature"
	"github.com/nodeagent/nodeagent/internal/format/envfile"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/paths"
	"github.com/nodeagent/nodeagent/internal/model/spec"
)

const password = "hunter2"

func on(major, minor int) feature.Input {
	return feature.Input{Facts: facts.Facts{Containerd: facts.Program{Version: facts.Version{Major: major, Minor: minor}}}}
}

func render(c Config, in feature.Input) (desired.State, diag.Problems) {
	var state desired.State
	r := diag.NewReport()
	c.Render(in, &state, r)
	return state, r.Problems()
}

func mustRender(t *testing.T, c Config, in feature.Input) map[string]desired.File {
	t.Helper()
	state, problems := render(c, in)
	if errs := problems.Errors(); len(errs) > 0 {
		t.Fatal(errs)
	}
	files := map[string]desired.File{}
	for _, f := range state.Files {
		if _, ok := files[f.Path]; ok {
			t.Fatalf("%s is rendered twice", f.Path)
		}
		files[f.Path] = f
	}
	return files
}

func mirrors(endpoints ...string) []Mirror {
	list := []Mirror{}
	for _, e := range endpoints {
		list = append(list, Mirror{Endpoint: e})
	}
	return list
}

func user(name, secret string) *Credentials {
	return &Credentials{Username: name, Password: spec.NewSecret(secret)}
}

type registries = map[string]Registry

func TestEndpoints(t *testing.T) {
	for name, tc := range map[string]struct {
		registries registries
		want       string
	}{
		"the order is kept, and Docker Hub comes last": {
			registries{"docker.io": {Mirrors: mirrors("z.example", "a.example/v2/proxy")}},
			"docker.io https://z.example/v2/; docker.io https://a.example/v2/proxy/; docker.io https://registry-1.docker.io/v2/ upstream",
		},
		"the upstream keeps its place and gets the registry's credentials": {
			registries{"r.example": {Credentials: user("u", password), Mirrors: mirrors("r.example:443", "a.example")}},
			"r.example https://r.example:443/v2/ upstream u; r.example https://a.example/v2/",
		},
		"the upstream is known in any letter case": {
			registries{"Shop.example": {Mirrors: mirrors("Shop.example", "a.example")}},
			"Shop.example https://shop.example/v2/ upstream; Shop.example https://a.example/v2/",
		},
		"a path on the registry's host is a mirror": {
			registries{"r.example": {Mirrors: mirrors("r.example/v2/cache")}},
			"r.example https://r.example/v2/cache/; r.example https://r.example/v2/ upstream",
		},
		"a host's credentials hold wherever it appears": {
			registries{
				"a.example": {Fallback: new(false), Mirrors: mirrors("m.example/v2/a", "m.example:5000")},
				"b.example": {Fallback: new(false), Mirrors: []Mirror{{Endpoint: "m.example/v2/b", Credentials: user("u", password)}}},
			},
			"a.example https://m.example/v2/a/ u; a.example https://m.example:5000/v2/; b.example https://m.example/v2/b/ u",
		},
		"entries take what they leave out from the default": {
			registries{
				"_default":  {Fallback: new(false), Mirrors: mirrors("all.example")},
				"a.example": {},
				"b.example": {Mirrors: mirrors("own.example")},
				"c.example": {Mirrors: mirrors(), Fallback: new(true)},
			},
			"_default https://all.example/v2/; a.example https://all.example/v2/; b.example https://own.example/v2/; c.example https://c.example/v2/ upstream",
		},
		"the default's upstream has no URL": {
			registries{"_default": {Mirrors: mirrors("all.example")}},
			"_default https://all.example/v2/; _default the image's own registry upstream",
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := Config{Registries: tc.registries}
			mustRender(t, c, on(1, 7))
			var got []string
			for _, e := range c.Endpoints() {
				got = append(got, strings.Join(strings.Fields(fmt.Sprint(e.Registry, " ", e, map[bool]string{true: " upstream"}[e.Upstream], " ", e.Credentials.Username)), " "))
			}
			if diff := cmp.Diff(strings.Split(tc.want, "; "), got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestHostsFile(t *testing.T) {
	c := Config{Registries: registries{"docker.io": {Mirrors: mirrors("z.example/v2/proxy", "http://[fd00::7]:5000")}}}
	const top = header + `server = 'https://registry-1.docker.io'
capabilities = ['pull', 'resolve', 'push']
`
	for _, tc := range []struct {
		in   feature.Input
		want string
	}{
		{on(2, 0), top + `
[host."https://z.example/v2/proxy"]
capabilities = ['pull', 'resolve']
override_path = true

[host."http://[fd00::7]:5000"]
capabilities = ['pull', 'resolve']
`},
		{on(1, 7), top + `
host."https://z.example/v2/proxy".capabilities = ['pull', 'resolve']
host."https://z.example/v2/proxy".override_path = true

host."http://[fd00::7]:5000".capabilities = ['pull', 'resolve']
`},
	} {
		if diff := cmp.Diff(tc.want, string(mustRender(t, c, tc.in)[paths.ContainerdHosts+"/docker.io/hosts.toml"].Content)); diff != "" {
			t.Error(diff)
		}
	}
}

func TestConfigFile(t *testing.T) {
	c := Config{SandboxImage: "r.example/pause", MaxConcurrentDownloads: 7, DiscardUnpackedLayers: true, Runtimes: map[string]Runtime{"nvidia": {Binary: "/bin/nv"}}}
	const v2, images, runtime = "plugins/io.containerd.grpc.v1.cri/", "plugins/io.containerd.cri.v1.images/", "plugins/io.containerd.cri.v1.runtime/"
	for major, want := range map[int]map[string]string{
		1: {
			"version": "2", "imports": "[]", "oom_score": "-999",
			v2 + "sandbox_image": "r.example/pause", v2 + "registry/config_path": paths.ContainerdHosts,
			v2 + "max_concurrent_downloads": "7", v2 + "containerd/discard_unpacked_layers": "true",
			v2 + "containerd/runtimes/runc/options/SystemdCgroup": "true", v2 + "containerd/runtimes/nvidia/options/BinaryName": "/bin/nv",
		},
		2: {
			"version": "3", "imports": "[]", "oom_score": "-999",
			images + "pinned_images/sandbox": "r.example/pause:latest", images + "registry/config_path": paths.ContainerdHosts,
			images + "max_concurrent_downloads": "7", images + "discard_unpacked_layers": "true",
			runtime + "containerd/runtimes/runc/options/SystemdCgroup": "true", runtime + "containerd/runtimes/nvidia/options/BinaryName": "/bin/nv",
		},
	} {
		tree, err := tomlv1.LoadBytes(mustRender(t, c, on(major, 7))[paths.ContainerdConfig].Content)
		if err != nil {
			t.Fatal(err)
		}
		for key, value := range want {
			if got := fmt.Sprint(tree.GetPath(strings.Split(key, "/"))); got != value {
				t.Errorf("%d.x: %s is %s, want %s", major, key, got, value)
			}
		}
	}
}

func TestDropIn(t *testing.T) {
	const name, plain = desired.UnitDir + "/containerd.service.d/50-nodeagent.conf", "[Service]\nEnvironment=CONTAINERD_CONFIG=/etc/containerd/config.toml\nSlice=kubereserved.slice\n"
	in := on(1, 7)
	if got := string(mustRender(t, Config{}, in)[name].Content); got != plain {
		t.Errorf("without a proxy:\n%s", got)
	}
	in.Proxy = []envfile.Var{{Name: "HTTP_PROXY", Value: "http://u:" + password + "@proxy.example"}}
	if got := string(mustRender(t, Config{}, in)[name].Content); got != plain+"EnvironmentFile=-/etc/default/nodeagent-proxy\n" {
		t.Errorf("with a proxy:\n%s", got)
	}
}

func TestSecretsAndRestartsStayInTheirFiles(t *testing.T) {
	certificate, key := newPair(t)
	client := &ClientCertificate{Certificate: certificate, Key: key}
	c := Config{Registries: registries{"r.example": {
		Credentials: &Credentials{IdentityToken: spec.NewSecret(password)}, CA: certificate,
		Mirrors: []Mirror{
			{Endpoint: "a.example", Credentials: user("u", password), CA: certificate, ClientCertificate: client},
			{Endpoint: "b.example", Credentials: &Credentials{Auth: spec.NewSecret("dTpodW50ZXIy")}, ClientCertificate: client},
		},
	}}}
	leaks := func(text []byte) bool {
		return slices.ContainsFunc([]string{password, "dTpodW50ZXIy", "PRIVATE KEY"}, func(s string) bool { return bytes.Contains(text, []byte(s)) })
	}
	files := mustRender(t, c, on(2, 2))
	if len(files) != 5 {
		t.Errorf("got %d files, want config.toml, the drop-in, hosts.toml, one CA and one client certificate", len(files))
	}
	for name, f := range files {
		if leaks(f.Display) || leaks(f.Content) != (f.Mode == 0o600 && f.Display != nil) {
			t.Errorf("%s: mode %o, shown as %q", name, f.Mode, f.Display)
		}
		if restarts := len(f.Effects) > 0; restarts == strings.HasPrefix(name, paths.ContainerdHosts) {
			t.Errorf("%s: effects %v", name, f.Effects)
		}
	}
	if text, err := json.Marshal(c.Endpoints()); err != nil || leaks(text) || leaks(fmt.Appendf(nil, "%#v", c.Endpoints())) {
		t.Errorf("the endpoints print as %s, %v", text, err)
	}
	if f := mustRender(t, Config{}, on(1, 7))[paths.ContainerdConfig]; f.Display == nil || f.Mode != 0o600 {
		t.Error("without credentials, the replaced config.toml would be shown as it is")
	}
}

// checkReadsBack parses config.toml with the libraries of containerd 1.7 and 2.x.
func checkReadsBack(t *testing.T, host, secret string) {
	t.Helper()
	c := Config{Registries: registries{host: {Credentials: user("u", secret)}}}
	if _, problems := render(c, on(1, 7)); secret == "" || !utf8.ValidString(secret) {
		if len(problems.Errors()) == 0 {
			t.Fatalf("%q is accepted", secret)
		}
		return
	}
	tree, err := tomlv1.LoadBytes(mustRender(t, c, on(1, 7))[paths.ContainerdConfig].Content)
	if err != nil {
		t.Fatalf("1.7 cannot parse %q: %v", secret, err)
	}
	if got := tree.GetPath([]string{"plugins", "io.containerd.grpc.v1.cri", "registry", "configs", host, "auth", "password"}); got != secret {
		t.Fatalf("1.7 reads %q as %q", secret, got)
	}
	var parsed struct {
		Plugins map[string]struct{ Registry sectionedRegistry }
	}
	err = toml.Unmarshal(mustRender(t, c, on(2, 0))[paths.ContainerdConfig].Content, &parsed)
	if got := parsed.Plugins["io.containerd.cri.v1.images"].Registry.Configs[host].Auth.Password; err != nil || got != secret {
		t.Fatalf("2.x reads %q as %q, %v", secret, got, err)
	}
}

func TestAnyPasswordReadsBack(t *testing.T) {
	passwords := rapid.OneOf(rapid.String(), rapid.StringMatching(`['"\\\n\r\t #=,{}\[\]\x00\x1b\x7fun]{1,8}`))
	for seed := range 600 {
		checkReadsBack(t, []string{"r.example", "[fd00::7]:5000"}[seed%2], passwords.Example(seed))
	}
}

func FuzzPasswordReadsBack(f *testing.F) {
	for _, s := range []string{"", "\xff", "'''", `"""`, "a\r\nb", `\u0041`, "\ufeff\ufffd\u0085"} {
		f.Add(s)
	}
	f.Fuzz(func(t *testing.T, secret string) {
		checkReadsBack(t, "r.example", secret)
		checkReadsBack(t, "[::1]", secret)
	})
}

func manyRegistries(n int) Config {
	c := Config{Registries: registries{}}
	for i := range n {
		c.Registries[fmt.Sprintf("r%d.example:5000", i)] = Registry{Mirrors: []Mirror{
			{Endpoint: "shared.example"}, {Endpoint: fmt.Sprintf("m%d.example", i), Credentials: user("u", password)},
		}}
	}
	return c
}

func BenchmarkRender(b *testing.B) {
	for _, n := range []int{2, 20, 200, 2000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			c := manyRegistries(n)
			b.ReportAllocs()
			for b.Loop() {
				render(c, on(1, 7))
			}
		})
	}
}
