package proxy

import (
	"net/url"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/nodeagent/nodeagent/internal/feature"
	"github.com/nodeagent/nodeagent/internal/feature/featuretest"
	"github.com/nodeagent/nodeagent/internal/format/envfile"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/paths"
	"github.com/nodeagent/nodeagent/internal/model/spec"
)

func render(c Config) featuretest.Result { return featuretest.Render(c.Render, feature.Input{}) }

func https(url string, noProxy ...string) Config {
	return Config{HTTPS: spec.NewSecret(url), NoProxy: noProxy}
}

func TestNoProxyNoFile(t *testing.T) {
	for _, c := range []Config{{}, https("", "git.example.com")} {
		got := render(c)
		got.Expect(t)
		if len(got.Files) > 0 || len(c.Env(spec.Cluster{})) > 0 {
			t.Errorf("got %+v", got.Files)
		}
	}
}

func TestFile(t *testing.T) {
	c := https("http://me:pa$$@proxy.example.com:3128", "git.example.com", "LocalHost", "10.0.0.0/16")
	c.HTTP = spec.NewSecret("http://proxy.example.com:3128")
	got := featuretest.Render(c.Render, feature.Input{Cluster: spec.Cluster{
		Name: "shop", BaseDomain: "example.com", APIEndpoint: "[fd00::7]:6443",
		NodeCIDRs: []string{"10.0.0.0/16"}, PodCIDRs: []string{"192.168.0.0/16"}, ServiceCIDRs: []string{"172.31.0.0/16"},
	}})
	got.Expect(t)
	const bypass = "localhost,127.0.0.1,::1,.svc,.cluster.local,shop.example.com,fd00::7," +
		"10.0.0.0/16,192.168.0.0/16,172.31.0.0/16,169.254.169.254,168.63.129.16,git.example.com"
	const display = `HTTP_PROXY="http://proxy.example.com:3128"
http_proxy="http://proxy.example.com:3128"
HTTPS_PROXY="http://<redacted>@proxy.example.com:3128"
https_proxy="http://<redacted>@proxy.example.com:3128"
NO_PROXY="` + bypass + `"
no_proxy="` + bypass + "\"\n"
	want := desired.File{
		Path: paths.ProxyEnv, Mode: 0o600, Display: []byte(display), Content: []byte(strings.ReplaceAll(display, spec.Redacted, `me:pa\$\$`)),
		Effects: []desired.Effect{{Action: desired.Restart, Unit: desired.Containerd}, {Action: desired.Restart, Unit: desired.Kubelet}},
	}
	if diff := cmp.Diff([]desired.File{want}, got.Files); diff != "" {
		t.Error(diff)
	}
}

func TestEmptyNoProxyStillBypassesThePlatform(t *testing.T) {
	got, _ := envfile.Lookup(https("http://p").Env(spec.Cluster{APIEndpoint: "api.example:6443", Domain: "k8s.test"}), "no_proxy")
	if want := "localhost,127.0.0.1,::1,.svc,.k8s.test,api.example,169.254.169.254,168.63.129.16"; got != want {
		t.Errorf("got %q", got)
	}
}

func TestUnreadFileIsNotAnError(t *testing.T) {
	got := render(Config{HTTPS: spec.Secret{File: "/url"}})
	got.Expect(t)
	if display := string(got.File(paths.ProxyEnv).Display); !strings.HasPrefix(display, `HTTPS_PROXY="<redacted>"`) {
		t.Error(display)
	}
}

func TestBadURLsAreRefusedUnquoted(t *testing.T) {
	for _, raw := range []string{
		"me:hunter2@p:3128", "ftp://me:hunter2@p", "http://me:hunter2", "http://me:1/hunter2@p", "http://me:1#hunter2@p",
		"http://me:1?hunter2@p", "http://me:hunter2%zz@p", "http://me:hunter2@", "http://me:hunter2@p:99999", "http://me:hunter2@p\nA=b",
	} {
		got := render(https(raw))
		got.Expect(t, "error: https: the URL")
		if shown := strings.Join(got.Report(), "") + string(got.File(paths.ProxyEnv).Display); strings.Contains(shown, "hunter2") {
			t.Errorf("%q shows as %s", raw, shown)
		}
	}
}

func TestProblems(t *testing.T) {
	render(https("socks5://[::1]:1080/", "a", ".a.b", "*.a.b", "a.b:443", "example.com.", ".a.b.:443", "fd00::/8", "fd00::1", "10.0.0.1")).Expect(t)
	render(https("http://p", "a,b", "https://a", "", "10.0.0.0/33", "a\nb", "*")).Expect(t,
		"error: noProxy[0]: …more than one", "error…is a URL", "error…not a host", "error…not a host", "error…not a host", "warning…everything")
	render(https("socks5h://p:1080")).Expect(t, "warning: https: …write socks5://")
	render(Config{HTTP: spec.NewSecret("http://p")}).Expect(t, "warning…without proxy.https")

	long := https("http://p")
	for i := range 26 * 26 {
		long.NoProxy = append(long.NoProxy, strings.Repeat("abc.", 50)+string(rune('a'+i/26))+string(rune('a'+i%26)))
	}
	render(long).Expect(t, "error: noProxy: NO_PROXY would have")
}

func TestPasswordsReadBack(t *testing.T) {
	featuretest.Property(t, func(t *rapid.T) {
		raw := (&url.URL{Scheme: "http", Host: "p:1", User: url.UserPassword("me", rapid.String().Draw(t, "password"))}).String()
		got := render(https(raw))
		value, _ := envfile.Lookup(envfile.Parse(got.File(paths.ProxyEnv).Content), "HTTPS_PROXY")
		shown, _ := envfile.Lookup(envfile.Parse(got.File(paths.ProxyEnv).Display), "HTTPS_PROXY")
		if len(got.Problems) > 0 || value != raw || shown != "http://<redacted>@p:1" {
			t.Fatalf("%q reads back as %q and shows as %q; %q", raw, value, shown, got.Report())
		}
	})
}

func FuzzRedact(f *testing.F) {
	f.Add("http://me:pa@ss@p:1/")
	f.Fuzz(func(t *testing.T, raw string) {
		u, err := url.Parse(raw)
		switch shown := display(raw); {
		case shown == spec.Redacted:
		case err != nil, shown == "" && u.User != nil:
			t.Errorf("%q is shown as %q", raw, shown)
		case shown != "" && strings.Count(shown, "@") != 1:
			t.Errorf("%q keeps a part of its password: %q", raw, shown)
		}
	})
}

func TestALoginOnAControlPlaneIsNamed(t *testing.T) {
	c := Config{HTTP: spec.NewSecret("http://proxy.example.:3128"), HTTPS: spec.NewSecret("http://me:hunter2@proxy.example:3128")}
	featuretest.Render(c.Render, feature.Input{}).Expect(t)
	got := featuretest.Render(c.Render, feature.Input{Node: spec.Node{Role: spec.RoleControlPlane}})
	got.Expect(t, "warning: https: kubeadm copies this URL")
	if strings.Contains(got.Report()[0], "hunter2") {
		t.Error(got.Report())
	}
}
