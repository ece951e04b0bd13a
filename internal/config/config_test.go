package config

import (
	"fmt"
	"io/fs"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/nodeagent/nodeagent/internal/model/diag"
)

const head = "apiVersion: nodeagent/v1\nkind: NodeConfig\n"

// load layers files named a, b and so on.
func load(files ...string) *Loaded {
	var sources []Source
	for i, text := range files {
		sources = append(sources, Source{Name: string(rune('a' + i)), Data: []byte(text)})
	}
	return Load(sources)
}

func mustLoad(tb testing.TB, files ...string) *Loaded {
	tb.Helper()
	l := load(files...)
	if len(l.Problems) > 0 || !l.Parsed {
		tb.Fatalf("%.200q:\n%s", files, show(l.Problems))
	}
	return l
}

func example(tb testing.TB) string {
	tb.Helper()
	data, err := os.ReadFile("../../examples/worker.yaml")
	if err != nil {
		tb.Fatal(err)
	}
	return string(data)
}

// show leaves out the hints.
func show(problems diag.Problems) string {
	var b strings.Builder
	for _, p := range problems {
		p.Hint = ""
		b.WriteString(p.String() + "\n")
	}
	return b.String()
}

func secretFiles(contents map[string]string) func(string) ([]byte, error) {
	return func(path string) ([]byte, error) {
		if text, ok := contents[path]; ok {
			return []byte(text), nil
		}
		return nil, &fs.PathError{Op: "open", Path: path, Err: fs.ErrNotExist}
	}
}

func withPassword(value string) string {
	return head + "containerd:\n  registries:\n    r:\n      mirrors:\n        - endpoint: m\n          credentials:\n            password: " + value + "\n"
}

func TestWhatIsAConfig(t *testing.T) {
	for _, tc := range []struct {
		files  []string
		parsed bool
		want   string
	}{
		{[]string{head, "node: {pool: p}", "# nothing"}, true, ""},
		{[]string{"node: {pool: p}"}, true, "a:1:1: the required key \"apiVersion\" is missing\na:1:1: the required key \"kind\" is missing\n"},
		{[]string{head, "apiVersion: nodeagent/v2"}, true, "b:1:13: apiVersion: \"nodeagent/v2\" is not a valid value\n"},
		{[]string{"", "---\n"}, false, "b: the config is empty\n"},
		{[]string{head, "[]"}, false, "b:1:1: expected a map of keys at the top of the file, found a list\n"},
		{[]string{"global: {}"}, false, "a:1:1: this looks like Helm values, not a NodeConfig: apiVersion and kind are missing\n"},
		{[]string{head + "azure:"}, true, "a:3:1: warning: \"azure\" has nothing after it, so it is ignored\n"},
		{[]string{head + "teleport: {joinToken: {file: t}}"}, true, "a:3:12: teleport.joinToken: the path of a secret's file must be absolute\n"},
	} {
		if l := load(tc.files...); l.Parsed != tc.parsed || show(l.Problems) != tc.want {
			t.Errorf("%q: Parsed = %t with:\n%swant %t with:\n%s", tc.files, l.Parsed, show(l.Problems), tc.parsed, tc.want)
		}
	}
}

func TestSlipsGetTheirOwnHint(t *testing.T) {
	token := func(value string) string { return head + "teleport:\n  joinToken: " + value + "\n" }
	for text, want := range map[string]string{
		token("/etc/hunter2"):                       "warning: teleport.joinToken: this looks like a path",
		token("'file:hunter2'"):                     "did you mean {file: PATH}?",
		token("|\n    hunter2"):                     "with |- instead of |",
		token("|-\n    hunter2"):                    "",
		token("|\n    -----BEGIN CERTIFICATE-----"): "",
		token("{file: /etc/token}"):                 "",

		head + "kubelet: {maxPods: 0}":                     "a:3:20: kubelet.maxPods: 0 means neither",
		head + "containerd: {maxConcurrentDownloads: 0}":   "maxConcurrentDownloads: 0 means neither",
		head + "teleport: {enabled: false}":                `"proxyServer" is the switch`,
		head + "proxy: {enabled: false}":                   `"https" is the switch`,
		head + "proxy: {httpProxy: hunter2}":               `did you mean "http"?`,
		head + "proxy: {http: h, httpsProxy: hunter2}":     `did you mean "https"?`,
		head + `proxy: {"http": "h", "server": "hunter2"}`: `unknown key "server"`,
		head + "proxy: {http: h,hunter: x}":                "not shown",
	} {
		var got string
		problems := load(text).Problems
		for _, p := range problems {
			got += p.String()
		}
		if len(problems) != min(1, len(want)) || !strings.Contains(got, want) || strings.Contains(got, "hunter") {
			t.Errorf("%s\ngot %q, want %q", text, got, want)
		}
	}
}

func TestAReplacedListGetsANote(t *testing.T) {
	const fleet = head + "auditd:\n  rules: [a, b]\nnode: {taints: [{key: k, effect: e}]}"
	for layers, want := range map[[2]string]string{
		{"auditd: {rules: [b, c]}"}:                   "b:1:10: note: auditd.rules: this list replaces the one at a:4, and drops 1 item of it\n",
		{"auditd: {rules: }", "auditd: {rules: [c]}"}: "c:1:10: note: auditd.rules: this list replaces the one at a:4, and drops 2 items of it\n",
		{"auditd: {rules: [c, b, a]}"}:                "",
		{"auditd: {rules: []}"}:                       "",
		{"auditd: null", "auditd: {rules: [c]}"}:      "",
		{"node: {taints: [{effect: e, key: k}]}"}:     "",
	} {
		if got := show(load(fleet, layers[0], layers[1]).Problems); got != want {
			t.Errorf("%q: got %q", layers, got)
		}
	}
}

func TestLocate(t *testing.T) {
	l := load(head+"node:\n  labels: {a: b}\n  taints: [x, [y]]\nclustr: {}\nteleport:\n  proxyServr: p", "kubelet:\n  maxPods: many\nnode: {labels: {c: d}}")
	r := diag.NewReport()
	r.At("hardening", "sysctls").Errorf("a default")
	r.At("node", "labels", "c").Errorf("a value")
	r.At("node", "labels").Key("a").Errorf("a key")
	r.At("node", "taints").Index(0).Errorf("a sibling of a failure")
	r.At("kubelet", "kubeReserved", "cpu").Errorf("an ancestor")
	r.At("cluster", "name").Errorf("a misspelt section")
	r.At("kubelet", "maxPods").Errorf("at a failure")
	r.At("node", "taints").Index(1).At("key").Errorf("below a failure")
	r.At("teleport").Errorf("the parent of a misspelt key")
	r.At("teleport", "proxyServer").Errorf("the key that was meant")
	const want = `a:4:12: node.labels: a key
a:5:12: node.taints[0]: a sibling of a failure
a:5:15: node.taints[1]: expected a map, found a list
a:6:1: unknown key "clustr"
a:8:3: teleport: unknown key "proxyServr"
b:1:1: kubelet.kubeReserved.cpu: an ancestor
b:2:12: kubelet.maxPods: expected a whole number, found text
b:3:20: node.labels.c: a value
hardening.sysctls: a default
cluster.name: a misspelt section
`
	if got := show(l.Locate(r.Problems())); got != want {
		t.Errorf("got:\n%swant:\n%s", got, want)
	}
}

func TestSecretFileContents(t *testing.T) {
	for content, want := range map[string]string{
		"pw": "pw", "pw\n": "pw", "pw\r\n": "pw", "pw\n\n": "pw\n", "p\r\nw \n": "p\r\nw ",
		"\ufeffpw\r\n": "pw", "\xff\xfep\x00w\x00\r\x00\n\x00": "pw", "\x00p\x00w": "pw",
	} {
		l := mustLoad(t, withPassword("{file: /p}"))
		l.ResolveSecrets(secretFiles(map[string]string{"/p": content}))
		if got := l.Config.Containerd.Registries["r"].Mirrors[0].Credentials.Password.Reveal(); got != want {
			t.Errorf("%q reads as %q, want %q", content, got, want)
		}
	}
}

func TestResolveSecrets(t *testing.T) {
	text := withPassword("{file: /missing}") + "      ca: {file: /ca}\nproxy: {http: {file: /empty}}\nteleport: {joinToken: {file: /missing}}"
	read := secretFiles(map[string]string{"/ca": "pem", "/empty": "\n"})

	l := mustLoad(t, text)
	if l.ResolveSecrets(read, "teleport"); len(l.Problems) > 0 || l.Config.Teleport.JoinToken.Known() || l.Config.Containerd.Registries["r"].CA.Known() {
		t.Errorf("a missing token must stay unknown, and other sections unread:\n%s", show(l.Problems))
	}
	l.ResolveSecrets(read)
	const want = `a:9:13: containerd.registries.r.mirrors[0].credentials.password: cannot read the secret file /missing: file does not exist
a:11:9: proxy.http: the secret file /empty is empty
`
	if got := show(l.Problems); got != want {
		t.Errorf("got:\n%swant:\n%s", got, want)
	}
	if got := l.Config.Containerd.Registries["r"].CA.Reveal(); got != "pem" {
		t.Errorf("a secret in a map's value is %q", got)
	}
	if got := l.SecretFiles(); !slices.Equal(got, []string{"/ca", "/empty", "/missing"}) {
		t.Errorf("SecretFiles() = %q", got)
	}
}

func TestHashAndFingerprint(t *testing.T) {
	resolved := func(content string) *Loaded {
		l := mustLoad(t, withPassword("{file: /p}"))
		l.ResolveSecrets(secretFiles(map[string]string{"/p": content}))
		return l
	}
	with := func(text string) *Loaded { return mustLoad(t, head+text) }
	for name, tc := range map[string]struct {
		a, b                      *Loaded
		sameHash, sameFingerprint bool
	}{
		"layout":         {with("node: {pool: p, labels: {a: 1, b: 2}}"), mustLoad(t, "node:\n  labels: {b: '2'} # why", head+"node: {labels: {a: 1}, pool: p}"), true, true},
		"value":          {with("node: {pool: p}"), with("node: {pool: q}"), false, false},
		"no taints":      {with(""), with("node: {taints: []}"), false, false},
		"inline secret":  {mustLoad(t, withPassword("a")), mustLoad(t, withPassword("b")), true, false},
		"secret in file": {resolved("a"), resolved("b"), true, false},
		"proxy password": {with("proxy: {http: 'http://u:a@p'}"), with("proxy: {http: 'http://u:b@p'}"), true, false},
		"proxy host":     {with("proxy: {http: 'http://u:a@p'}"), with("proxy: {http: 'http://u:a@q'}"), false, false},
	} {
		if (tc.a.Hash() == tc.b.Hash()) != tc.sameHash || (tc.a.Fingerprint() == tc.b.Fingerprint()) != tc.sameFingerprint {
			t.Errorf("%s: hashes %s %s, fingerprints %.8s %.8s", name, tc.a.Hash(), tc.b.Hash(), tc.a.Fingerprint(), tc.b.Fingerprint())
		}
	}
	if a, b := resolved("a"), resolved("b"); a.Fingerprint("teleport") != b.Fingerprint("teleport") || a.Fingerprint("containerd") == b.Fingerprint("containerd") {
		t.Error("a section's fingerprint must follow its own secrets only")
	}
}

func TestYAMLLoadsBackEqual(t *testing.T) {
	l := mustLoad(t, example(t), "node: {taints: []}\nazure: {}\nteleport: {joinToken: \"a'\\n $b\"}\ndisks: {data: [{lun: 0, label: 1, mountPoint: /d}]}")
	again := mustLoad(t, string(l.YAML()))
	if !reflect.DeepEqual(again.Config, l.Config) || string(again.YAML()) != string(l.YAML()) {
		t.Errorf("got:\n%swant:\n%s", again.YAML(), l.YAML())
	}
	l.ResolveSecrets(func(string) ([]byte, error) { return []byte("from-a-file"), nil })
	if strings.Contains(string(l.YAML()), "from-a-file") {
		t.Error("YAML holds the content of a secret file")
	}
}

// A changed byte would roll every node pool whose bootstrap data holds the config.
func TestYAMLIsStable(t *testing.T) {
	const want = head + `node:
  labels:
    a: "1.10"
    b: "no"
  taints:
    - k:NoSchedule
teleport:
  joinToken: {file: /t}
`
	if got := mustLoad(t, "teleport:\n joinToken:\n  file: /t\nnode: {taints: [{key: k, effect: NoSchedule}], labels: {b: no, a: 1.10}}\n"+head).YAML(); string(got) != want {
		t.Errorf("got:\n%s", got)
	}
}

func TestSecretsOfABrokenConfig(t *testing.T) {
	l := load(withPassword("secret-replaced"), `
x-login: {password: secret-anchored}
containerd:
  registries:
    r:
      mirrors: [{endpoint: "https://me:secret%2Durl@m.example", credentails: {username: shop, password: secret-nested}}]
    s: {credentials: {pasword: secret-misspelt, auth: [secret-listed], identityToken: {file: /token}}}
proxy: {http: "http://proxy.example", https: "http://me:secret-proxy@proxy.example"}
teleport:
  proxyServr: teleport.example
  token: secret-renamed
  labels: {joinToken: secret-indented}
`)
	l.ResolveSecrets(secretFiles(map[string]string{"/token": "secret-file"}))
	want := []string{
		"http://me:secret-proxy@proxy.example", "secret%2Durl", "secret-anchored", "secret-file", "secret-indented", "secret-listed",
		"secret-misspelt", "secret-nested", "secret-proxy", "secret-renamed", "secret-replaced", "secret-url",
	}
	if got := slices.Sorted(slices.Values(l.Secrets())); !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
	got := string(l.RedactedYAML(nil))
	if strings.Contains(got, "secret") || !strings.Contains(got, "pasword: <redacted>") || !strings.Contains(got, "https://<redacted>@m.example") {
		t.Errorf("got:\n%s", got)
	}
	if got := string(load("password: 'secret").RedactedYAML(nil)); got != "{}\n" {
		t.Errorf("a file that is not YAML shows as %q", got)
	}
}

func large(n int) string {
	var registries, rules, sysctls strings.Builder
	for i := range n {
		fmt.Fprintf(&registries, "    r%d.example:\n      mirrors:\n        - endpoint: https://m%[1]d.example\n          credentials: *login\n", i)
		fmt.Fprintf(&rules, "    - -w /etc/f%d -p wa\n", i)
		fmt.Fprintf(&sysctls, "    net.x.k%d: 1\n", i)
	}
	return head + "x-login: &login {username: u, password: p}\ncontainerd:\n  registries:\n" + registries.String() +
		"auditd:\n  rules:\n" + rules.String() + "hardening:\n  sysctls:\n" + sysctls.String()
}

func TestHundredTimesABigConfig(t *testing.T) {
	const n = 10_000
	c := mustLoad(t, large(n), "hardening: {sysctls: {net.x.k9999: 2}}").Config
	if len(c.Containerd.Registries) != n || len(c.Auditd.Rules) != n || len(c.Hardening.Sysctls) != n || c.Hardening.Sysctls["net.x.k9999"] != "2" {
		t.Errorf("got %d registries, %d rules and %d sysctls", len(c.Containerd.Registries), len(c.Auditd.Rules), len(c.Hardening.Sysctls))
	}
}

func BenchmarkLoad(b *testing.B) {
	for _, tc := range []struct{ name, text string }{{"example", example(b)}, {"100", large(100)}, {"1000", large(1000)}, {"10000", large(10_000)}} {
		sources := []Source{{Name: "a", Data: []byte(tc.text)}}
		b.Run(tc.name, func(b *testing.B) {
			for b.Loop() {
				Load(sources)
			}
		})
	}
}

func BenchmarkHash(b *testing.B) {
	l := mustLoad(b, example(b))
	for b.Loop() {
		l.Hash()
	}
}
