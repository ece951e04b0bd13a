package bundle

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"io"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nodeagent/nodeagent/internal/config"
	"github.com/nodeagent/nodeagent/internal/diagnose/diagnosetest"
	"github.com/nodeagent/nodeagent/internal/engine/state"
	"github.com/nodeagent/nodeagent/internal/format/kubeletflags"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/paths"
	"github.com/nodeagent/nodeagent/internal/model/redact"
)

// Every planted secret holds this.
const mark = "s3cr3t"

func unpack(t *testing.T, m *Manifest) map[string]string {
	t.Helper()
	archive, err := m.Archive()
	if err != nil {
		t.Fatal(err)
	}
	plain, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		t.Fatal(err)
	}
	files := map[string]string{}
	for r := tar.NewReader(plain); ; {
		header, err := r.Next()
		if err != nil {
			return files
		}
		content, _ := io.ReadAll(r)
		files[strings.TrimPrefix(header.Name, m.Name()+"/")] = string(content)
	}
}

func sections(password string) string {
	return `# the password was s3cr3t-comment
containerd:
  registries:
    docker.io:
      mirrors:
        - {endpoint: "https://a.invalid", credentials: {username: u, password: "` + password + `"}}
        - {endpoint: "https://b.invalid", credentials: {username: u, password: {file: /etc/mirror-password}}}
proxy: {https: "http://u:s3cr3t-proxy@proxy.invalid:3128"}
teleport: {proxyServer: "teleport.invalid:443", joinToken: s3cr3t-teleport}
`
}

func TestNoSecretLeaves(t *testing.T) {
	const password = "s3cr3t new/+&"
	for name, c := range map[string]struct {
		damage func(*diagnosetest.Node)
		// logged are the further secrets that can still be known, and so be taken out of a log.
		logged []string
		config string
	}{
		"healthy":    {func(*diagnosetest.Node) {}, []string{"s3cr3t-old"}, "config/merged.yaml"},
		"misspelt":   {func(n *diagnosetest.Node) { n.Write(config.DefaultDir+"/a.yaml", "teleport: {joinTokn: s3cr3t-typo}") }, []string{"s3cr3t-typo"}, "config/merged.yaml"},
		"too new":    {func(n *diagnosetest.Node) { n.Write(state.Node.State, `{"format": 9, "x": "s3cr3t-state"}`) }, nil, "config/merged.yaml"},
		"unparsable": {func(n *diagnosetest.Node) { n.Write(config.DefaultFile, sections("s3cr3t-edit")+"\t{s3cr3t-stray") }, []string{"s3cr3t-edit"}, "config/1-config.yaml.shape"},
		"edited": {func(n *diagnosetest.Node) {
			for _, name := range []string{"/etc/containerd/config.toml", "/etc/teleport.yaml", "/etc/sysctl.d/90-nodeagent.conf", kubeletflags.EnvFile} {
				n.Write(name, "# s3cr3t-note\nanything = s3cr3t-value\n")
			}
		}, nil, "config/merged.yaml"},
	} {
		t.Run(name, func(t *testing.T) {
			n := diagnosetest.New(t, sections("s3cr3t-old"), facts.File{Path: "/etc/mirror-password", Content: []byte("s3cr3t-file\n")})
			n.Apply(sections(password))
			for name, content := range map[string]string{
				"/etc/kubeadm.yml":                                  "discovery: {bootstrapToken: {token: abcdef.s3cr3t0123456789}}\ncontrolPlane: {certificateKey: s3cr3t-certificates}",
				facts.KubeletKubeconfig:                             "users: [{user: {client-key-data: s3cr3t-key}}]",
				"/etc/kubernetes/azure.json":                        `{"aadClientSecret": "s3cr3t-azure"}`,
				"/etc/nodeagent/secrets/unused":                     "s3cr3t-unused",
				paths.TeleportToken:                                 "s3cr3t-rotated",
				desired.UnitDir + "/containerd.service.d/99-x.conf": "[Service]\nEnvironment=A=s3cr3t-unit\nEnvironmentFile=/etc/theirs\n",
				"/etc/theirs":                                       "HTTPS_PROXY=http://x:s3cr3t-theirs@other.invalid\n",
				kubeletflags.ConfigDir + "/60-x.conf":               "staticPodURLHeader: {X-Key: [s3cr3t-header]}\n",
			} {
				n.Write(name, content)
			}
			secrets := append([]string{password, "s3cr3t-file", "s3cr3t-proxy", "s3cr3t-teleport", "s3cr3t0123456789", "s3cr3t-certificates",
				"s3cr3t-key", "s3cr3t-azure", "s3cr3t-unused", "s3cr3t-rotated"}, c.logged...)
			log := []string{"kept line", "t h p[1]: password: s3cr3t-unknown", "-----BEGIN EC PRIVATE KEY-----", "s3cr3t-pem", "-----END EC PRIVATE KEY-----"}
			forms := []string{mark}
			for _, s := range secrets {
				encoded := base64.StdEncoding.EncodeToString([]byte("u:" + s))
				log, forms = append(log, "error: saw "+s+" and "+url.QueryEscape(s)+" and "+encoded), append(forms, encoded[4:len(encoded)-4])
			}
			n.States[desired.Containerd] = "failed/failed"
			n.Journal[desired.Containerd] = slices.Delete(slices.Clone(log), 1, 2)
			n.Write("/var/log/cloud-init-output.log", strings.Join(log, "\n"))
			c.damage(n)

			files := unpack(t, Collect(t.Context(), n.Snapshot(), Options{Run: func(context.Context, time.Duration, string, ...string) ([]byte, error) {
				return []byte(strings.Join(slices.Delete(slices.Clone(log), 1, 2), "\n")), nil
			}}))
			for name, content := range files {
				for line := range strings.Lines(name + "\n" + content) {
					if slices.ContainsFunc(forms, func(form string) bool { return strings.Contains(line, form) }) {
						t.Errorf("%s: %s", name, line)
					}
				}
				if strings.HasSuffix(name, ".json") && !json.Valid([]byte(content)) {
					t.Errorf("%s is no longer JSON", name)
				}
			}
			for name, want := range map[string]string{
				c.config: "containerd:", "logs/kubelet.log": "kept line", "status.json": "diagnosis", "verify.json": "error: saw",
				"files/etc/containerd/certs.d/docker.io/hosts.toml": "b.invalid", "manifest.json": "never collected",
			} {
				if !strings.Contains(files[name], want) {
					t.Errorf("%s lacks %q", name, want)
				}
			}
		})
	}
}

func TestBounds(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	m := Collect(ctx, diagnosetest.New(t, "").Snapshot(), Options{Run: func(_ context.Context, _ time.Duration, _ string, args ...string) ([]byte, error) {
		if slices.Contains(args, "--unit=containerd.service") {
			cancel()
			<-t.Context().Done() // ignores its own context
		}
		return []byte(strings.Repeat(strings.Repeat("-", 99)+"\n", maxEntry/99) + "the end\n"), nil
	}})
	if log := unpack(t, m)["logs/nodeagent.log"]; len(log) > maxEntry || !strings.HasSuffix(log, "the end\n") {
		t.Errorf("the log has %d bytes, or lacks its end", len(log))
	}
	if !slices.Contains(m.Missing, Missing{"logs/containerd.log", "the time was up"}) {
		t.Errorf("missing: %v", m.Missing)
	}
}

func FuzzScrubJSON(f *testing.F) {
	f.Add(`{"token": "a\"s3cr3t\\", "b": ["\u00733cr3t"]}`)
	r := redact.New(mark)
	f.Fuzz(func(t *testing.T, text string) {
		if out := scrub(r, "a.json", text); json.Valid([]byte(text)) && (!json.Valid([]byte(out)) || strings.Contains(out, mark)) {
			t.Errorf("%q became %q", text, out)
		}
	})
}
