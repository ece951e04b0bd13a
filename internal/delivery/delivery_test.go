package delivery

import (
	"bytes"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/nodeagent/nodeagent/internal/format/envfile"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/fault"
	"github.com/nodeagent/nodeagent/internal/model/paths"
	"github.com/nodeagent/nodeagent/internal/model/spec"
	"github.com/nodeagent/nodeagent/systemd"
)

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

var (
	capiIgnition = ClusterAPI{Bootstrap: BootstrapIgnition, APIVersion: V1Beta1}
	capiCloud    = ClusterAPI{Bootstrap: BootstrapCloudConfig, APIVersion: V1Beta2}
	formats      = []Format{
		Ignition{Ignition2}, Ignition{Ignition3}, Butane{},
		CloudInit{DialectCloudInit}, CloudInit{DialectCoreOS}, capiIgnition, capiCloud,
	}
	binary = Binary{URL: "https://files.invalid/nodeagent", SHA512: strings.Repeat("ab", 64)}
)

const token = "/etc/nodeagent/secrets/token"

func worker() Input {
	in := Input{Config: []byte("apiVersion: nodeagent/v1\nkind: NodeConfig\n"), States: make([]desired.State, 1)}
	systemd.Render(&in.States[0])
	in.States[0].Files = append(in.States[0].Files, systemd.File("teleport.service"), systemd.File("teleport-init.service"),
		desired.File{Path: "/etc/containerd/config.toml", Mode: 0o600, Content: []byte("left to apply\n")})
	in.States[0].Units = append(in.States[0].Units,
		desired.Unit{Name: "teleport.service", WantedBy: "multi-user.target", Deliver: true},
		desired.Unit{Name: "locksmithd.service", Masked: true, Deliver: true},
		desired.Unit{Name: "auditd.service", WantedBy: "multi-user.target"})
	return in
}

func render(t tester, in Input, format Format) (out []byte, warnings string) {
	t.Helper()
	out, problems, err := Render(in, format)
	if err != nil {
		t.Fatalf("%+v: %v", format, err)
	}
	for _, p := range problems {
		warnings += p.String() + "\n"
	}
	return out, warnings
}

func wantRefusal(t *testing.T, in Input, format Format, code fault.Code, text string) {
	t.Helper()
	out, _, err := Render(in, format)
	refusal, ok := errors.AsType[*fault.Error](err)
	if !ok || out != nil {
		t.Errorf("%+v: got error %v, want a refusal with %q", format, err, text)
		return
	}
	if said := refusal.Error() + "\n" + refusal.Hint; refusal.Code != code || !strings.Contains(said, text) || strings.Contains(said, "hunter2") {
		t.Errorf("%+v: got %s: %s\nwant %s with %q and no secret", format, refusal.Code, said, code, text)
	}
}

// awkward draws text that is mostly plain, so that one risky sequence at a time is put to the test.
func awkward() *rapid.Generator[string] {
	piece := rapid.SampledFrom([]string{
		"a", "key: value", "b\n", "c\n", "\n", " ", "  ", "#", "- ", "---\n", "...\n", "'", `"`, `\`, "%", "|", "{", "}",
		"$", "${A}", "$$", "$public_ipv4", "{{", "{%", "{#", "\t", "\r\n", "\x00", "\xff", "\u0085", "\u2028", "é",
	})
	return rapid.Custom(func(t *rapid.T) string {
		return strings.Join(rapid.SliceOfN(piece, 0, 5).Draw(t, "pieces"), "") + rapid.SampledFrom([]string{"\n", "\n", ""}).Draw(t, "end")
	})
}

func TestEveryFormatDeliversTheSameBytes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		in := worker()
		in.Config = []byte(awkward().Draw(t, "config"))
		secret := awkward().Draw(t, "secret")
		in.SecretFiles, in.Embedded = []string{token}, map[string][]byte{token: []byte(secret)}
		dropin := "[Service]\nEnvironment=A=" + rapid.SampledFrom([]string{"b", "${B}", "{{b}}", `\x2d`}).Draw(t, "value") + "\n"
		in.States[0].Files = append(in.States[0].Files,
			desired.File{Path: desired.UnitDir + "/kubelet.service.d/50.conf", Mode: 0o644, Content: []byte(dropin), Deliver: true})
		want := vm{
			Files:   map[string]vmFile{paths.Config: {0o600, string(in.Config)}, token: {0o600, secret}},
			Enabled: []string{"nodeagent.service", "teleport.service"},
			Masked:  []string{"locksmithd.service"},
		}
		for _, f := range in.States[0].Files {
			if f.Deliver {
				want.Files[f.Path] = vmFile{f.Mode, string(f.Content)}
			}
		}
		for _, format := range formats {
			out, _ := render(t, in, format)
			if diff := cmp.Diff(want, provision(t, format, out)); diff != "" {
				t.Fatalf("%+v (-want +got):\n%s", format, diff)
			}
			for _, risky := range []string{"$", "{{", "{%", "{#"} {
				if bytes.Contains(out, []byte(risky)) {
					t.Fatalf("%+v holds %q:\n%s", format, risky, out)
				}
			}
		}
	})
}

func TestOutputIgnoresTheOrderOfFeatures(t *testing.T) {
	for _, format := range formats {
		in := worker()
		in.Binary = binary
		first, _ := render(t, in, format)
		slices.Reverse(in.States[0].Files)
		slices.Reverse(in.States[0].Units)
		if second, _ := render(t, in, format); !bytes.Equal(first, second) {
			t.Errorf("%+v:\n%s", format, cmp.Diff(string(first), string(second)))
		}
	}
}

func TestFetchSettingsArePrivate(t *testing.T) {
	for _, format := range formats {
		in := worker()
		in.Binary = Binary{URL: "https://files.invalid/n.gz?sig=hunter2&x=$y", SHA512: "sha512-" + strings.Repeat("AB", 64), CA: certificate(t)}
		in.Proxy.HTTPS = spec.NewSecret("http://u:hunter2@proxy.invalid:3128")
		in.Proxy.HTTP = spec.Secret{File: token}
		out, warnings := render(t, in, format)
		got := provision(t, format, out)
		for path, f := range got.Files {
			if f.Mode != 0o600 && strings.Contains(f.Content, "hunter2") {
				t.Errorf("%+v: %s has a secret and mode %o", format, path, f.Mode)
			}
		}
		if strings.Contains(warnings, "hunter2") {
			t.Errorf("%+v: a warning shows a secret: %s", format, warnings)
		}
		settings := envfile.Parse([]byte(got.Files[DownloadPath].Content))
		for name, want := range map[string]string{
			"url": in.Binary.URL, "sha512": binary.SHA512, "gzip": "yes", "ca": fetchCAPath,
			"https_proxy": in.Proxy.HTTPS.Reveal(), "http_proxy_file": token,
		} {
			if value, _ := envfile.Lookup(settings, name); value != want {
				t.Errorf("%+v: %s is %q, want %q", format, name, value, want)
			}
		}
		if !slices.Contains(got.Enabled, fetchUnit) {
			t.Errorf("%+v: enabled are only %v", format, got.Enabled)
		}
	}
}

func certificate(t *testing.T) []byte {
	t.Helper()
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	der, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{}, &x509.Certificate{}, key.Public(), key)
	if err != nil {
		t.Fatal(err)
	}
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
}

func TestBadBinary(t *testing.T) {
	key := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: []byte("hunter2")})
	url, sum := binary.URL, binary.SHA512
	for _, c := range []struct {
		binary Binary
		want   string
	}{
		{Binary{URL: url}, "go together"},
		{Binary{SHA512: sum}, "go together"},
		{Binary{CA: certificate(t)}, "needs --binary-url"},
		{Binary{URL: "files.invalid/hunter2", SHA512: sum}, "not an http or https URL"},
		{Binary{URL: url + `?"hunter2`, SHA512: sum}, "cannot hold"},
		{Binary{URL: "https://u:hunter2@files.invalid/n", SHA512: sum}, "user name or password"},
		{Binary{URL: url + ".tar.gz", SHA512: sum}, ".tar.gz archive"},
		{Binary{URL: url, SHA512: sum[:64]}, "128 hexadecimal digits"},
		{Binary{URL: url, SHA512: sum, CA: []byte{}}, "holds no PEM certificate"},
		{Binary{URL: url, SHA512: sum, CA: certificate(t)[:100]}, "cut short"},
		{Binary{URL: url, SHA512: sum, CA: append(certificate(t), key...)}, "block 2 is not a certificate"},
	} {
		in := worker()
		in.Binary = c.binary
		wantRefusal(t, in, Butane{}, fault.Usage, c.want)
	}
}

func TestBadPaths(t *testing.T) {
	for path, want := range map[string]string{
		"secrets/token":              "absolute",
		"/etc/a/../b":                "absolute",
		"/etc/a #b":                  "safe in every format",
		"/etc/${A}":                  "safe in every format",
		"/etc/kubeadm.yml":           "Cluster API writes there",
		"/etc/kubernetes/pki":        "Cluster API writes there",
		"/etc/kubernetes/pki/ca.crt": "Cluster API writes there",
		"/run/token":                 "does not survive a boot",
		"/usr/share/token":           "read-only",
		paths.Config:                 "twice",
		paths.Config + "/token":      "is a file",
	} {
		in := worker()
		in.SecretFiles, in.Embedded = []string{path}, map[string][]byte{path: []byte("hunter2")}
		wantRefusal(t, in, Ignition{Ignition2}, fault.Usage, want)
	}
}

func TestSecretSources(t *testing.T) {
	const password, ca = "/etc/nodeagent/secrets/password", "/etc/kubernetes/pki/ca.crt"
	in := worker()
	in.SecretFiles = []string{token, password, token, ca}
	in.InlineSecrets = []string{"teleport.joinToken", "proxy.https"}
	sources := func(format ClusterAPI) (map[string]SecretKey, string) {
		out, warnings := render(t, in, format)
		got := map[string]SecretKey{}
		for _, f := range kubeadmConfigOf(t, out).Files {
			if f.ContentFrom.Secret.Name != "" {
				got[f.Path+" "+f.Permissions+f.Content] = f.ContentFrom.Secret
			}
		}
		return got, warnings
	}

	format := capiIgnition
	if _, warnings := sources(format); strings.Count(warnings, "is not delivered") != 3 || !strings.Contains(warnings, "can read teleport.joinToken") {
		t.Errorf("warnings without sources:\n%s", warnings)
	}

	format.SecretName = "${CLUSTER_NAME}-node"
	format.SecretFrom = map[string]SecretKey{token: {"teleport", "join"}, paths.Config: {"config", "worker.yaml"}}
	got, warnings := sources(format)
	want := map[string]SecretKey{
		token + " 0600": {"teleport", "join"}, password + " 0600": {"${CLUSTER_NAME}-node", "password"}, paths.Config + " 0600": {"config", "worker.yaml"},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if strings.Count(warnings, "warning:") != 1 || !strings.Contains(warnings, ca+" is not delivered") {
		t.Errorf("warnings with sources:\n%s", warnings)
	}

	in.Binary = binary
	if _, warnings := sources(format); !strings.Contains(warnings, "can read proxy.https") {
		t.Errorf("the download's settings hold the proxy's password, but the warnings are:\n%s", warnings)
	}

	in.Embedded = map[string][]byte{token: []byte("hunter2")}
	wantRefusal(t, in, format, fault.Usage, "written twice")
	in.Embedded = map[string][]byte{token + "s": []byte("hunter2")}
	wantRefusal(t, in, format, fault.Usage, fmt.Sprintf("did you mean %q", token))
	in.Embedded, in.SecretFiles = nil, append(in.SecretFiles, "/etc/other/password")
	wantRefusal(t, in, format, fault.Usage, `both come from the key "password"`)
}

func TestTaints(t *testing.T) {
	for _, c := range []struct {
		role   string
		taints []spec.Taint
		text   string
		count  int
	}{
		{spec.RoleControlPlane, nil, "taints", 0},
		{spec.RoleControlPlane, []spec.Taint{}, "taints: []", 2},
		{spec.RoleWorker, []spec.Taint{}, "taints: []", 1},
		// Kubernetes reads YAML 1.1, where a bare on is a boolean.
		{spec.RoleControlPlane, []spec.Taint{{Key: "gpu", Value: "on", Effect: "NoSchedule"}}, `value: "on"`, 2},
	} {
		in := worker()
		in.Node = spec.Node{Role: c.role, Taints: c.taints}
		if out, _ := render(t, in, capiIgnition); bytes.Count(out, []byte(c.text)) != c.count {
			t.Errorf("%s with %#v: want %q %d times in\n%s", c.role, c.taints, c.text, c.count, out)
		}
	}
}

func TestOnlyAPrivateControlPlaneRunsAfterKubeadm(t *testing.T) {
	for _, format := range []Format{capiIgnition, capiCloud} {
		for _, role := range []string{spec.RoleWorker, spec.RoleControlPlane} {
			for _, private := range []bool{false, true} {
				in := worker()
				in.Node.Role, in.Cluster.Private = role, private
				out, _ := render(t, in, format)
				got := kubeadmConfigOf(t, out).PostKubeadmCommands
				if (len(got) == 1) != (private && role == spec.RoleControlPlane) {
					t.Errorf("%+v, %s, private %t: %q", format, role, private, got)
				}
			}
		}
	}
}

func TestSizeLimits(t *testing.T) {
	withConfig := func(size int, role string) Input {
		in := worker()
		in.Node.Role = role
		in.Config = bytes.Repeat([]byte(strings.Repeat("A", 99)+"\n"), size/100)
		return in
	}
	// Secrets that each fit into a file of a KubeadmConfig.
	withSecrets := func(count int, role string) Input {
		in := withConfig(100, role)
		in.Embedded = map[string][]byte{}
		for i := range count {
			path := fmt.Sprint(token, i)
			in.SecretFiles, in.Embedded[path] = append(in.SecretFiles, path), withConfig(9000, role).Config
		}
		return in
	}
	const largestIsConfig = "largest: " + paths.Config + " ("
	for _, c := range []struct {
		in               Input
		format           Format
		warning, refusal string
	}{
		{in: withConfig(10200, ""), format: capiCloud},
		{in: withConfig(10300, ""), format: capiCloud},
		{in: withConfig(10200, ""), format: capiIgnition},
		{in: withConfig(10300, ""), format: capiIgnition, warning: "1.10.2 allows 10240; " + largestIsConfig},
		{in: withConfig(30000, ""), format: capiIgnition},
		{in: withConfig(52000, ""), format: capiCloud, refusal: "Azure allows 65535; " + largestIsConfig},
		{in: withConfig(30000, ""), format: Ignition{Ignition3}},
		{in: withConfig(30000, spec.RoleControlPlane), format: Ignition{Ignition3}, warning: "may add 24000"},
		{in: withConfig(42000, ""), format: Ignition{Ignition2}, warning: "Azure allows 65535; " + largestIsConfig},
		{in: withConfig(48000, ""), format: Butane{}, refusal: "Azure allows 65535; " + largestIsConfig},
		{in: withConfig(62000, ""), format: CloudInit{DialectCoreOS}, refusal: "Azure allows 65535; " + largestIsConfig},
		{in: withSecrets(6, spec.RoleControlPlane), format: capiIgnition, refusal: "adds at least 12000"},
		{in: withSecrets(6, ""), format: capiCloud, warning: "may add 8000"},
	} {
		if c.refusal != "" {
			wantRefusal(t, c.in, c.format, fault.TooLarge, c.refusal)
			continue
		}
		out, warnings := render(t, c.in, c.format)
		if !strings.Contains(warnings, c.warning) || c.warning == "" && warnings != "" {
			t.Errorf("%+v with %d bytes: got warnings %q, want %q", c.format, len(c.in.Config), warnings, c.warning)
		}
		if got := provision(t, c.format, out).Files[paths.Config]; got != (vmFile{0o600, string(c.in.Config)}) {
			t.Errorf("%+v: a config of %d bytes does not arrive", c.format, len(c.in.Config))
		}
	}
}

func TestBadNames(t *testing.T) {
	for want, format := range map[string]ClusterAPI{
		`--name "Pool"`:         {Name: "Pool"},
		`--name "pool-"`:        {Name: "pool-"},
		`--namespace "a.b"`:     {Namespace: "a.b"},
		`Secret name "my node"`: {Secrets: Secrets{SecretName: "my node"}},
		`"a/b" cannot be`:       {Secrets: Secrets{SecretFrom: map[string]SecretKey{token: {"node", "a/b"}}}},
	} {
		in := worker()
		in.SecretFiles = []string{token}
		wantRefusal(t, in, format, fault.Usage, want)
	}
}
