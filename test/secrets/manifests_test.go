//go:build !race

package secrets

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/nodeagent/nodeagent/internal/config"
	"github.com/nodeagent/nodeagent/internal/config/yamldoc"
	"github.com/nodeagent/nodeagent/internal/diagnose/diagnosetest"
	"github.com/nodeagent/nodeagent/internal/host/treetest"
	"github.com/nodeagent/nodeagent/internal/model/diag"
)

const (
	manifests = "../../examples/inject/cluster.yaml"
	values    = "../../internal/helmimport/testdata/values.yaml"
)

// eachVariant calls try with the file, once for each key and each scalar, with a secret in its stead.
func eachVariant(t *testing.T, name string, try func(at diag.Path, text string, s secret)) {
	data, err := os.ReadFile(name)
	docs, problems, _ := yamldoc.ParseAll(name, data)
	if err != nil || len(problems) > 0 {
		t.Fatal(err, problems)
	}
	g := newGenerator()
	plant := func(at diag.Path, text *string) {
		old := *text
		for _, shape := range g.some(1, shapes) {
			s := g.shaped(shape)
			*text = s.text
			var stream strings.Builder
			for _, doc := range docs {
				stream.WriteString("---\n" + string(yamldoc.Marshal(doc)))
			}
			try(at, stream.String(), s)
		}
		*text = old
	}
	var walk func(*yamldoc.Node, diag.Path)
	walk = func(n *yamldoc.Node, at diag.Path) {
		if kind := n.Kind; n.IsScalar() {
			n.Kind = yamldoc.String
			plant(at, &n.Text)
			n.Kind = kind
		}
		for i, item := range n.Items {
			walk(item, at.Index(i))
		}
		for i, e := range n.Entries {
			plant(at.Child("KEY"), &n.Entries[i].Key)
			walk(e.Value, at.Child(e.Key))
		}
	}
	for _, doc := range docs {
		walk(doc, nil)
	}
}

func TestSecretsInHelmValues(t *testing.T) {
	t.Parallel()
	refused := 0
	eachVariant(t, values, func(at diag.Path, text string, s secret) {
		dir := t.TempDir()
		treetest.Write(t, dir, "/values.yaml", 0o600, text)
		r := nodeagent(t, dir, "import DIR/values.yaml --pool payments --secrets-dir DIR/secrets")
		if r.refused {
			refused++
		}
		// What is carried over into a public value of the config is public.
		if s.find(r.stdout) == "" || strings.HasSuffix(at.String(), "password") || strings.HasPrefix(s.text, "https://user:") {
			wantHidden(t, at.String(), r.String(), s)
		}
	})
	if refused < 10 {
		t.Errorf("only %d were refused", refused)
	}
}

func TestSecretsInManifests(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	treetest.Write(t, dir, config.DefaultFile, 0o600, diagnosetest.Header+"auditd: {enabled: true}")
	refused := 0
	eachVariant(t, manifests, func(at diag.Path, text string, s secret) {
		treetest.Write(t, dir, "/cluster.yaml", 0o600, text)
		r := nodeagent(t, dir, "inject -c DIR"+config.DefaultFile+" DIR/cluster.yaml")
		if r.refused {
			refused++
		}
		// A message must say which object it is about.
		if key := at[len(at)-1]; key != "name" && key != "namespace" && key != "clusterName" {
			wantHidden(t, at.String(), r.stderr, s)
		}
	})
	if refused < 10 {
		t.Errorf("only %d were refused", refused)
	}
}

// overlaps are parts of a kubeadm config whose job nodeagent takes over, so that inject describes them.
var overlaps = []string{
	`preKubeadmCommands: [%q]`, `postKubeadmCommands: [%q]`, `files: [{path: /opt/setup.sh, content: %q}]`,
	`files: [{path: /etc/containerd/config.toml, content: %q}]`, `files: [{path: /etc/containerd/certs.d/a.invalid/hosts.toml, content: %q}]`,
	`files: [{path: /etc/teleport.yaml, content: %q}]`, `files: [{path: /etc/sysctl.d/hardening.conf, content: %q}]`,
	`files: [{path: /etc/audit/rules.d/99-default.rules, content: %q}]`, `files: [{path: /etc/default/kubelet, content: %q}]`,
	`files: [{path: /etc/systemd/system/containerd.service.d/http-proxy.conf, content: %q}]`,
	`files: [{path: /etc/kubernetes/patches/kubeletconfiguration.yaml, content: %q}]`,
	`joinConfiguration: {nodeRegistration: {kubeletExtraArgs: {max-pods: %q, node-labels: %[1]q, feature-gates: %[1]q}}}`,
	`ignition: {containerLinuxConfig: {additionalConfig: %q}}`,
}

var overlapContents = []string{
	"%s", "sysctl -w net.ipv4.ip_forward=%s", "export HTTPS_PROXY=%s", "echo %s > /etc/teleport.yaml; systemctl restart containerd %[1]s",
	"[Service]\nEnvironment=HTTPS_PROXY=%s\nEnvironment=NO_PROXY=%[1]s\nExecStart=/bin/x --token %[1]s\n", "KUBELET_EXTRA_ARGS=--token %s --max-pods=%[1]s",
	"version = 2\n[plugins.\"io.containerd.grpc.v1.cri\".registry.mirrors.%q]\nendpoint = [%[1]q]\n", "[host.%q]\nca = %[1]q\n",
	"teleport: {auth_token: %q, %[1]q: 1}\nmaxPods: %[1]q\nstaticPodURLHeader: {%[1]q: [a]}", "-w /etc -k %s\n", "net.ipv4.ip_forward = %s\n",
	"systemd: {units: [{name: teleport.service, contents: %q}]}",
}

func TestSecretsInWhatInjectTakesOver(t *testing.T) {
	t.Parallel()
	g := newGenerator()
	dir := t.TempDir()
	treetest.Write(t, dir, config.DefaultFile, 0o600, diagnosetest.Header+base+"proxy: {https: 'http://proxy.invalid:3128'}\n")
	described := 0
	for _, overlap := range overlaps {
		for _, content := range overlapContents {
			for _, shape := range g.some(1, shapes) {
				s := g.shaped(shape)
				treetest.Write(t, dir, "/pool.yaml", 0o600, "apiVersion: bootstrap.cluster.x-k8s.io/v1beta1\nkind: KubeadmConfig\nmetadata: {name: shop-a}\n"+
					"spec:\n  format: ignition\n  "+fmt.Sprintf(overlap, fmt.Sprintf(content, s.text))+"\n")
				r := nodeagent(t, dir, "inject -c DIR"+config.DefaultFile+" DIR/pool.yaml "+g.some(1, []string{"", "--replace"})[0])
				if strings.Contains(r.stderr, "pool.yaml:6") {
					described++
				}
				wantHidden(t, overlap, r.stderr, s)
			}
		}
	}
	if described < 40 {
		t.Errorf("only %d were described", described)
	}
}
