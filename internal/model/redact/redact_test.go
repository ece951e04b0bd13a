package redact

import (
	"encoding/base64"
	"fmt"
	"net/url"
	"strings"
	"testing"
)

func TestKnownSecretsGoInEveryForm(t *testing.T) {
	const secret = `p@ss "w/rd\+?`
	b64 := base64.StdEncoding.EncodeToString
	for _, form := range []string{
		secret, fmt.Sprintf("%q", secret), url.QueryEscape(secret), url.PathEscape(secret), url.UserPassword("u", secret).String(),
		b64([]byte(secret)), b64([]byte("u:" + secret)), b64([]byte("us:" + secret)), b64([]byte("usr:" + secret + "\n")),
	} {
		if got := New(secret).Text("before " + form + " after"); !strings.Contains(got, "<redacted>") || len(got) > len("before  after<redacted>")+11 {
			t.Errorf("%s became %s", form, got)
		}
	}
}

func TestPartsOfSecrets(t *testing.T) {
	for secret, text := range map[string]string{
		"http://u:hunter2@proxy:3128":                          "hunter2",
		base64.StdEncoding.EncodeToString([]byte("u:hunter2")): "hunter2",
		"//hunter2":             "//hunter2",
		"Bearer hunter2hunter":  "hunter2hunter",
		"first line\nhunter2\n": "hunter2",
	} {
		if got := New(secret).Text(text); got != "<redacted>" {
			t.Errorf("knowing %q, %q became %q", secret, text, got)
		}
	}
}

func TestUnknownSecretsGoByTheirLook(t *testing.T) {
	for _, text := range []string{
		`  password = "hunter2"`, `token_name: hunter2`, `# password: hunter2 old`, `{"auth":"hunter2"}`, `get https://u:hunter2@h/`,
		`Authorization: Basic hunter2hunter2`, `--token abcdef.hunter2hunter2hu`, `a?access_token=hunter2&b`,
		"-----BEGIN EC PRIVATE KEY-----\nhunter2\n-----END EC PRIVATE KEY-----",
	} {
		if got := New().Text(text); strings.Contains(got, "hunter2") {
			t.Errorf("%q became %q", text, got)
		}
	}
	for _, text := range []string{"failed to fetch anonymous token: 401 Unauthorized", `"authorization": {`, "maxPods: 110", "--set-secret: no such file"} {
		if got := New().Text(text); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestOpaqueKeepsOnlyTheShape(t *testing.T) {
	got := New().Opaque([]byte(`# was hunter2
version = 2
root = '/var/lib/containerd'
[plugins.cri.registry]
  pw = """
  hunter2 = 1
  """
  pin = 12345
key: |
  hunter2: 1
hunter2==
`), []byte("root = '/var/lib/containerd'\n"))
	want := `# <redacted>
version = 2
root = '/var/lib/containerd'
[plugins.cri.registry]
  pw = <redacted>
  <redacted>
  <redacted>
  pin = <redacted>
key: <redacted>
  <redacted>
<redacted>
`
	if got != want {
		t.Errorf("got\n%s", got)
	}
}

func FuzzOpaque(f *testing.F) {
	f.Add("a = 1\n", "\n[host.x]")
	f.Fuzz(func(t *testing.T, before, after string) {
		const secret = "zq9-unknown-secret"
		if strings.Contains(before+after, "unknown") {
			return
		}
		for _, line := range []string{"pw = '" + secret + "'", "pw: " + secret, secret, "# " + secret} {
			if got := New().Opaque([]byte(before + "\n" + line + "\n" + after)); strings.Contains(got, secret) {
				t.Errorf("%q shows in %q", line, got)
			}
		}
	})
}
