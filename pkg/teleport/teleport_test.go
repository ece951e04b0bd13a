package teleport

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"
	"pgregory.net/rapid"

	"github.com/nodeagent/nodeagent/internal/feature"
	"github.com/nodeagent/nodeagent/internal/feature/featuretest"
	"github.com/nodeagent/nodeagent/internal/format/envfile"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/paths"
	"github.com/nodeagent/nodeagent/internal/model/spec"
	"github.com/nodeagent/nodeagent/systemd"
)

const token = "s3cr3t"

func config(change func(*Config)) Config {
	c := Config{ProxyServer: "teleport.example.com:443", JoinToken: spec.NewSecret(token)}
	change(&c)
	return c
}

func plain() Config { return config(func(*Config) {}) }

func TestOff(t *testing.T) {
	got := featuretest.Render(Config{}.Render, feature.Input{Facts: facts.Facts{Live: true}})
	got.Expect(t)
	if diff := cmp.Diff(desired.State{}, got.State); diff != "" {
		t.Error(diff)
	}
}

func TestTokenMethod(t *testing.T) {
	c := config(func(c *Config) { c.Labels = map[string]string{"env": "production", "pci": "no", "zone": "1"} })
	got := featuretest.Render(c.Render, feature.Input{
		Cluster:        spec.Cluster{Name: "shop", ManagementCluster: "hub", BaseDomain: "example.com"},
		Node:           spec.Node{Role: spec.RoleControlPlane},
		TeleportLabels: map[string]string{"vmSize": "Standard_D4s_v5", "zone": "westeurope-1", "bad key": "x"},
		Proxy:          []envfile.Var{{Name: "HTTPS_PROXY", Value: "http://u:" + token + "@p", Display: "http://<redacted>@p"}},
	})
	got.Expect(t, `warning…"bad key" is left out`)
	if diff := cmp.Diff(`# Written by nodeagent. Change the NodeConfig instead.
version: v3
teleport:
  data_dir: /teleport
  proxy_server: teleport.example.com:443
  join_params:
    method: token
    token_name: /etc/teleport-join-token
auth_service:
  enabled: false
proxy_service:
  enabled: false
ssh_service:
  enabled: true
  labels:
    baseDomain: example.com
    cluster: shop
    env: production
    ins: hub
    mc: hub
    pci: "no"
    vmSize: Standard_D4s_v5
    zone: "1"
  commands:
    - name: node
      command: [/usr/bin/uname, -n]
      period: 1m
    - name: arch
      command: [/usr/bin/uname, -m]
      period: 24h
    - name: role
      command: [/opt/bin/nodeagent, hook, teleport-role, control-plane]
      period: 1m
`, got.Text(paths.TeleportConfig)); diff != "" {
		t.Error(diff)
	}
	if f := got.File(paths.TeleportToken); !f.Seed || string(f.Content) != token {
		t.Errorf("token file: %+v", f)
	}
	for _, f := range got.Files {
		hidden := f.Mode == 0o600 && !f.Deliver && f.Display != nil && !strings.Contains(string(f.Display), token)
		if strings.Contains(string(f.Content), token) && !hidden {
			t.Errorf("%s exposes the secret", f.Path)
		}
	}
	service := desired.UnitDir + "/" + paths.TeleportUnit
	for name, action := range map[string]desired.Action{paths.TeleportConfig: desired.Reload, envFile: desired.Restart, service: desired.Restart} {
		if effects := got.File(name).Effects; !slices.Equal(effects, []desired.Effect{{Action: action, Unit: paths.TeleportUnit}}) {
			t.Errorf("%s: %+v", name, effects)
		}
	}
	for _, path := range []string{binary, paths.TeleportConfig, envFile, "--pid-file " + systemd.TeleportPIDFile} {
		if !strings.Contains(got.Text(service), path) {
			t.Errorf("%s does not name %s", paths.TeleportUnit, path)
		}
	}
}

func TestUpstreamHasNoInstallationLabel(t *testing.T) {
	got := featuretest.Render(plain().Render, feature.Input{Profile: "upstream", Cluster: spec.Cluster{ManagementCluster: "hub"}}).Text(paths.TeleportConfig)
	if strings.Contains(got, "ins:") || !strings.Contains(got, "mc: hub") {
		t.Error(got)
	}
}

func TestAzureMethod(t *testing.T) {
	const id = "11111111-2222-3333-4444-55555555555a"
	pin := "sha256:" + strings.Repeat("ab", 32)
	c := Config{ProxyServer: "[fd00::7]:443", JoinMethod: "azure", TokenName: "nodes", AzureClientID: id, CAPin: []string{pin}}
	got := featuretest.Render(c.Render, feature.Input{})
	got.Expect(t, "warning: caPin: Teleport ignores CA pins…CA of this system")
	want := "    method: azure\n    token_name: nodes\n    azure:\n      client_id: " + id + "\n  ca_pin:\n    - " + pin + "\n"
	if !strings.Contains(got.Text(paths.TeleportConfig), want) || got.File(paths.TeleportToken).Path != "" || got.File(envFile).Path != "" {
		t.Errorf("got %d files and:\n%s", len(got.Files), got.Text(paths.TeleportConfig))
	}
}

func TestProxyURLIsOneThatTeleportDials(t *testing.T) {
	for given, want := range map[string]string{
		"http://proxy.invalid":             "http://proxy.invalid:80",
		"HTTPS://proxy.invalid/":           "HTTPS://proxy.invalid:443",
		"http://u:p%40:1@proxy.invalid":    "http://u:p%40:1@proxy.invalid:80",
		"socks5://[fd00::1]":               "socks5://[fd00::1]:1080",
		"socks5h://u:p@proxy.invalid:9050": "socks5://u:p@proxy.invalid:9050",
		"http://u:p@proxy.invalid:3128/":   "http://u:p@proxy.invalid:3128/",
	} {
		for _, name := range []string{"HTTPS_PROXY", "HTTP_PROXY"} {
			file := featuretest.Render(plain().Render, feature.Input{Proxy: []envfile.Var{{Name: name, Value: given}}}).File(envFile)
			if got, _ := envfile.Lookup(envfile.Parse(file.Content), name); got != want {
				t.Errorf("%s=%s became %s, want %s", name, given, got, want)
			}
			if restarts := file.Superseded == nil; restarts != (given != want) {
				t.Errorf("%s=%s: an upgrade restarts Teleport: %v", name, given, restarts)
			}
		}
	}
}

func TestUpgradeKeepsATeleportThatBypassesTheProxy(t *testing.T) {
	env := []envfile.Var{
		{Name: "HTTPS_PROXY", Value: "http://u:" + token + "@proxy.invalid", Display: "http://<redacted>@proxy.invalid"},
		{Name: "NO_PROXY", Value: "teleport.example.com"},
	}
	file := featuretest.Render(plain().Render, feature.Input{Proxy: env}).File(envFile)
	if old, _ := envfile.Encode(env); string(file.Superseded) != string(old) || !strings.Contains(string(file.Display), "<redacted>@proxy.invalid:80") {
		t.Errorf("superseded:\n%s\nshown:\n%s", file.Superseded, file.Display)
	}
}

func TestAnotherProxyGetsANote(t *testing.T) {
	for old, want := range map[string][]string{
		"teleport: {proxy_server: 'old.example.com:443'}":       {"note: proxyServer: …through old.example.com…rm -rf /teleport;"},
		"teleport: {proxy_server: 'Teleport.example.com:3080'}": nil,
		"{": nil,
	} {
		f := featuretest.Machine(plain().Needs(), map[string]string{binary: "", paths.TeleportConfig: old})
		featuretest.Render(plain().Render, feature.Input{Facts: f}).Expect(t, want...)
	}
}

func TestMissingTokenOnlyDegrades(t *testing.T) {
	empty := spec.Secret{File: "/token"}
	empty.Resolve(" \r")
	for _, tt := range []struct {
		token   spec.Secret
		offline bool
		want    []string
	}{
		{spec.Secret{}, true, []string{"warning: joinToken: Teleport is degraded: there is no join token"}},
		{spec.NewSecret(""), false, []string{"warning…token is empty"}},
		{empty, false, []string{"warning…/token is empty"}},
		{spec.Secret{File: "/token"}, false, []string{"warning…/token cannot be read"}},
		{spec.Secret{File: "/token"}, true, nil},
	} {
		c := config(func(c *Config) { c.JoinToken = tt.token })
		got := featuretest.Render(c.Render, feature.Input{Facts: facts.Facts{Offline: tt.offline}})
		got.Expect(t, tt.want...)
		if f := got.File(paths.TeleportToken); !f.Seed || f.Content != nil || len(got.Units) != 2 {
			t.Errorf("got %+v and %+v", f, got.Units)
		}
	}
}

func TestFactsChangeOnlyWarnings(t *testing.T) {
	c := plain()
	with := featuretest.Render(c.Render, feature.Input{Facts: featuretest.Machine(c.Needs(), map[string]string{binary: ""})})
	with.Expect(t)
	without := featuretest.Render(c.Render, feature.Input{Facts: facts.Facts{Live: true, Joined: true, Address: "10.0.0.4"}})
	without.Expect(t, "warning…/opt/bin/teleport is missing")
	if diff := cmp.Diff(with.State, without.State); diff != "" {
		t.Error(diff)
	}
}

func TestStaticLabelReplacesDynamic(t *testing.T) {
	c := config(func(c *Config) { c.Labels = map[string]string{"role": "bastion"} })
	text := featuretest.Render(c.Render, feature.Input{}).Text(paths.TeleportConfig)
	if strings.Contains(text, "name: role") || !strings.Contains(text, "role: bastion") {
		t.Error(text)
	}
}

func TestProblems(t *testing.T) {
	azure := func(c *Config, name string) { c.JoinMethod, c.JoinToken, c.TokenName = "azure", spec.Secret{}, name }
	for want, change := range map[string]func(*Config){
		"error: proxyServer: …without a scheme": func(c *Config) { c.ProxyServer = "https://u:" + token + "@t.example" },
		"error: proxyServer: …HOST:PORT":        func(c *Config) { c.ProxyServer = "fd00::7" },
		`warning…"t.example:443"`:               func(c *Config) { c.ProxyServer = "t.example" },
		"warning…Teleport is off":               func(c *Config) { c.ProxyServer = "" },
		"error: joinMethod: …not a join method": func(c *Config) { c.JoinMethod = "iam" },
		"error: tokenName: …belongs":            func(c *Config) { c.TokenName = token },
		"error: azureClientID: …belongs":        func(c *Config) { c.AzureClientID = "x" },
		"error…needs tokenName":                 func(c *Config) { azure(c, "") },
		"error: tokenName: …no slash":           func(c *Config) { azure(c, "/etc/"+token) },
		"error…not a UUID":                      func(c *Config) { azure(c, "n"); c.AzureClientID = "my-identity" },
		"warning…does not use joinToken":        func(c *Config) { c.JoinMethod, c.TokenName = "azure", "n" },
		"error: caPin[0]":                       func(c *Config) { c.CAPin = []string{"sha256:abcd"} },
		"error: labels: …label key":             func(c *Config) { c.Labels = map[string]string{"a b": "c"} },
		"warning…colon":                         func(c *Config) { c.Labels = map[string]string{"a:b": "c"} },
	} {
		got := featuretest.Render(config(change).Render, feature.Input{})
		got.Expect(t, want)
		if report := strings.Join(got.Report(), "\n"); strings.Contains(report, token) {
			t.Errorf("the secret is quoted: %s", report)
		}
	}
}

func TestLabelsReadBack(t *testing.T) {
	awkward := rapid.SampledFrom([]string{"", "null", "~", "True", "on", "1e3", "0x1", "_1", ".inf", "2001-01-01", "\n a\n\n", "*a", "$A %h \"'\\"})
	featuretest.Property(t, func(t *rapid.T) {
		want := rapid.MapOfN(rapid.StringMatching(`[a-zA-Z0-9/._:*-]{1,6}|null|true`), rapid.OneOf(rapid.String(), awkward), 1, 5).Draw(t, "labels")
		got := featuretest.Render(config(func(c *Config) { c.Labels = want }).Render, feature.Input{})
		var read struct {
			SSH struct {
				Labels map[any]any `yaml:"labels"` // any, to see a value that is not read as text
			} `yaml:"ssh_service"`
		}
		if err := yaml.Unmarshal(got.File(paths.TeleportConfig).Content, &read); err != nil || len(read.SSH.Labels) != len(want) {
			t.Fatalf("%v in:\n%s", err, got.Text(paths.TeleportConfig))
		}
		for key, value := range want {
			if read.SSH.Labels[key] != value {
				t.Fatalf("%q reads back as %#v, want %q", key, read.SSH.Labels[key], value)
			}
		}
	})
}
