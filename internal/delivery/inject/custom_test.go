package inject

import (
	"strings"
	"testing"

	"github.com/nodeagent/nodeagent/internal/delivery"
)

const (
	tokenFile  = "/etc/nodeagent/secrets/token"
	withSecret = "files: {/etc/token: {secret: {file: " + tokenFile + "}, owner: core}}\n" +
		"trust: {certificates: {corp: {file: /etc/nodeagent/secrets/corp.pem}}}\n"
	fromSecrets = `format: ignition
files:
- {path: /etc/token, owner: core, permissions: "0600", encoding: base64, contentFrom: {secret: {name: own, key: token}}}
- {path: /etc/ssl/certs/corp.pem, permissions: "0644", contentFrom: {secret: {name: ca, key: ca.pem}}}
preKubeadmCommands: [update-ca-certificates]`
)

func TestSecretFilesOfFilesAndTrustAreDelivered(t *testing.T) {
	opts := options(withSecret)
	_, problems := mustInject(t, worker("a", ignition), opts)
	has(t, problems, "secrets/token is not delivered", "secrets/corp.pem is not delivered")

	opts.Secrets.SecretName = "node"
	out, _ := mustInject(t, worker("a", ignition), opts)
	for _, key := range []string{"token", "corp.pem"} {
		if f := findFile(specOf(t, out, "a"), "/etc/nodeagent/secrets/"+key); f.Text("contentFrom", "secret", "key") != key || f.Text("permissions") != "0600" {
			t.Errorf("%s does not come from the Secret:\n%s", key, out)
		}
	}
}

func TestReplaceKeepsAFilesSecret(t *testing.T) {
	for _, manifests := range []string{worker("ta", fromSecrets), join(class(""), worker("ta", fromSecrets), worker("tb", fromSecrets))} {
		opts := options(withSecret)
		opts.Secrets.SecretName = "node"
		has(t, Inject(sources(manifests), opts).Problems.Errors(), "/etc/token (from the Secret own/token) conflicts", "`update-ca-certificates …` in preKubeadmCommands conflicts")

		opts.Replace = true
		out, problems := mustInject(t, manifests, opts)
		has(t, problems, "moved the file /etc/token (from the Secret own/token) to "+tokenFile)
		lacks(t, problems, "warning")
		lacks(t, out, "path: /etc/token", "/etc/ssl/certs", "update-ca-certificates", "name: node\n")
		spec := specOf(t, out, "ta")
		if f := findFile(spec, tokenFile); f.Text("contentFrom", "secret", "name") != "own" || f.Text("encoding") != "base64" || f.Get("owner") != nil {
			t.Errorf("the token:\n%s", out)
		}
		if f := findFile(spec, "/etc/nodeagent/secrets/corp.pem"); f.Text("contentFrom", "secret", "key") != "ca.pem" || f.Text("permissions") != "0600" {
			t.Errorf("the CA:\n%s", out)
		}
		if again, _ := mustInject(t, out, opts); again != out {
			t.Errorf("a second run gives\n%s", again)
		}
	}
}

func TestAFlagBeatsAFilesSecret(t *testing.T) {
	opts := options(withSecret)
	opts.Replace = true
	for name, want := range map[string]string{"own": "changed: its encoding", "other": "lost: what it holds"} {
		opts.Secrets.SecretFrom = map[string]delivery.SecretKey{tokenFile: {Name: name, Key: "token"}}
		out, problems := mustInject(t, worker("a", fromSecrets), opts)
		has(t, problems, "removed the file /etc/token", want)
		if got := findFile(specOf(t, out, "a"), tokenFile).Text("contentFrom", "secret", "name"); got != name {
			t.Errorf("the token comes from %q", got)
		}
	}
}

func TestReplaceLeavesAUnitsOtherDropIns(t *testing.T) {
	opts := options(`units: {own.service: {enabled: true, content: "[Service]\nExecStart=/bin/true\n[Install]\nWantedBy=multi-user.target\n"}}`)
	opts.Replace = true
	out, problems := mustInject(t, worker("a", additional(`systemd:
  units:
  - name: own.service
    enabled: true
    contents: "[Service]\nExecStart=/bin/true\n[Install]\nWantedBy=multi-user.target"
    dropins: [{name: stays.conf, contents: "[Service]\nNice=1"}]`)), opts)
	lacks(t, problems, "warning")
	left := specOf(t, out, "a").Text("ignition", "containerLinuxConfig", "additionalConfig")
	has(t, left, "name: own.service", "stays.conf")
	lacks(t, left, "enabled", "ExecStart")
}

func TestReplaceWarnsOfClusterctlsVariables(t *testing.T) {
	opts := options(`files: {/a: {content: "$HOME"}, /b: {content: "${NAME}"}}`)
	opts.Replace = true
	const spec = `files: [{path: /a, content: "$$HOME"}, {path: /b, content: "${NAME}"}]`
	_, problems := mustInject(t, worker("${CLUSTER_NAME}-md", spec), opts)
	has(t, problems, "/b: the config's files have it; lost: the values of its variables")
	lacks(t, problems, "/a: the config's files have it;")

	_, problems = mustInject(t, worker("md", strings.Replace(spec, "$$", "$", 1)), opts)
	lacks(t, problems, "warning")
}
