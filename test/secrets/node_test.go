//go:build !race

package secrets

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/nodeagent/nodeagent/internal/agent"
	"github.com/nodeagent/nodeagent/internal/config"
	"github.com/nodeagent/nodeagent/internal/diagnose/bundle"
	"github.com/nodeagent/nodeagent/internal/diagnose/diagnosetest"
	"github.com/nodeagent/nodeagent/internal/format/kubeletflags"
	"github.com/nodeagent/nodeagent/internal/host/gather"
	"github.com/nodeagent/nodeagent/internal/host/tree"
	"github.com/nodeagent/nodeagent/internal/host/treetest"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/paths"
)

// theirs has files of other people that nodeagent reads, in their own syntax. Each of a file's texts is tried alone,
// since one may keep the next from being read.
var theirs = map[string][]string{
	desired.UnitDir + "/containerd.service.d/99-x.conf": {
		"[Service]\nSlice=%s\nEnvironment=HTTPS_PROXY=%[1]s\nEnvironmentFile=\nExecStart=\nExecStart=/usr/bin/containerd --config %[1]s --root %[1]s\n",
		"[Service]\nEnvironmentFile=/etc/theirs\nLimitNOFILE=%s\nExecStart=\nExecStart=%[1]s\n",
	},
	"/etc/theirs": {"HTTPS_PROXY=%s\nNO_PROXY=%[1]s\nKUBELET_EXTRA_ARGS=%[1]s\n"},
	desired.UnitDir + "/kubelet.service.d/99-x.conf": {
		"[Service]\nExecStart=\nExecStart=/opt/bin/kubelet --config-dir=%s --token %[1]s\n",
		"[Service]\nEnvironmentFile=%s\nExecStart=\nExecStart=/opt/bin/kubelet $KUBELET_EXTRA_ARGS --config=%[1]s --max-pods=%[1]s --anonymous-auth=%[1]s $%[1]s\n",
		"[Service]\nEnvironmentFile=/etc/theirs\nSlice=%s\n",
	},
	desired.UnitDir + "/teleport.service.d/99-x.conf": {"[Service]\nExecStart=\nExecStart=/opt/bin/teleport start --token %s\n"},
	kubeletflags.ConfigDir + "/60-x.conf": {
		"maxPods: %q\nstaticPodURLHeader: {X-Key: [%[1]q]}\nevictionHard: {%[1]q: %[1]q}\n", "%q", "%s: [", "apiVersion: %q\nkind: %[1]q\n",
		"authorization: {mode: %q}\ntlsCipherSuites: [%[1]q]\nreadOnlyPort: %[1]q\npodPidsLimit: %[1]q\nauthentication: {x509: {clientCAFile: %[1]q}}\n",
	},
	kubeletflags.MainConfig: {"cpuManagerPolicy: %q\nfeatureGates: {%[1]q: true}\nstreamingConnectionIdleTimeout: %[1]q\ntlsCertFile: %[1]q\n"},
	paths.KubeletDefaults: {
		"KUBELET_EXTRA_ARGS=--max-pods=%s --manifest-url-header=%[1]s --token=%[1]s %[1]s\n", "KUBELET_EXTRA_ARGS=--feature-gates=%s --hostname-override=%[1]s\n",
	},
	facts.KubeadmFlags: {"KUBELET_KUBEADM_ARGS=--max-pods=%s --token=%[1]s --authorization-mode=%[1]s --read-only-port %[1]s\n"},
	paths.ContainerdConfig: {
		"version = 2\n" + cri + ".registry.configs.\"a.invalid\".auth]\npassword = %q\n[debug]\naddress = %[1]q\n",
		"version = 2\nroot = %q\nimports = [%[1]q]\n%[1]q = 1\n" + cri + ".registry.mirrors.%[1]q]\nendpoint = [%[1]q]\n" +
			cri + ".registry.configs.%[1]q.auth]\nauth = 'x'\n" + cri + ".containerd.runtimes.%[1]q]\nruntime_type = %[1]q\n",
		"a = %s\n",
	},
	paths.KubeadmConfig: {
		"kind: JoinConfiguration\ndiscovery: {bootstrapToken: {token: %q}}\nnodeRegistration: {kubeletExtraArgs: {max-pods: %[1]q}}\n", "kind: JoinConfiguration\ndiscovery: %q\n",
	},
	facts.KubeletKubeconfig:                            {"kind: Config\nusers: [{user: {token: %q, client-certificate-data: %[1]q}}]\n", "kind: Config\nclusters: %q\n"},
	paths.AuditRulesDir + "/10-x.rules":                {"-a never,exit -S all -k %s\n", "-e %s\n-b %[1]s\n-w /var/lib/containerd/ -p rwxa -k %[1]s\n%[1]s\n"},
	"/etc/sysctl.d/99-x.conf":                          {"net.ipv4.ip_forward = %s\nnet.ipv4.conf.%[1]s.rp_filter = 1\n"},
	"/etc/modprobe.d/x.conf":                           {"install overlay /bin/false %s\n"},
	"/etc/systemd/logind.conf.d/zz.conf":               {"[Login]\nInhibitDelayMaxSec=%s\n"},
	"/etc/gshadow":                                     {"docker:%s::core\n"},
	desired.HostsFile:                                  {"127.0.0.1 localhost # %s\n"},
	"/etc/containerd/certs.d/other.invalid/hosts.toml": {"[host.\"https://m.invalid\".header]\nX-Key = %q\n"},
}

const cri = `[plugins."io.containerd.grpc.v1.cri"`

// edits are lines that someone may have added to a file of ours.
var edits = []string{
	"%s", "# %s", "Key=%s", "key = %q", "key: %s", `  "key": %q,`, "ExecStart=/usr/bin/x --token %s", "ExecStart=/usr/bin/x -p %s \\\n  --key=%[1]s",
	"Environment=A=%s", "%s=1", "[host.%q]",
}

func TestSecretsInOtherPeoplesFiles(t *testing.T) {
	t.Parallel()
	g := newGenerator()
	for _, shape := range append(g.some(1, shapes[1:]), shapes[0]) {
		for round := range 5 {
			n := diagnosetest.New(t, base+"proxy: {https: 'http://proxy.invalid:3128'}\n")
			planted := map[string]secret{}
			for _, name := range slices.Sorted(maps.Keys(theirs)) {
				// Our config.toml is in place in the later rounds, since verify looks further only while it is.
				if texts := theirs[name]; round < len(texts) || name != paths.ContainerdConfig {
					planted[name] = g.shaped(shape)
					n.Write(name, fmt.Sprintf(texts[round%len(texts)], planted[name].text))
				}
			}
			output := bundled(t, n, nil) + said(t, n.Dir, "plan"+onRoot, "verify --cis"+onRoot, "apply"+onRoot) + bundled(t, n, nil)
			output += said(t, n.Dir, g.some(2, nodeCommands)...)
			for name, s := range planted {
				wantHidden(t, name, output, s)
			}
		}
	}
}

func TestSecretsInArguments(t *testing.T) {
	g := newGenerator()
	n := diagnosetest.New(t, base)
	for _, shape := range g.some(4, shapes) {
		s := g.shaped(shape)
		for i, service := range []string{desired.Kubelet, desired.Containerd} {
			n.Run(strconv.Itoa(i+1), service, "--config="+s.text, "--token", s.text, "--max-pods="+s.text, s.text)
		}
		wantHidden(t, "a running service", bundled(t, n, nil), s)
	}
}

func TestSecretsInEditsOfOurFiles(t *testing.T) {
	t.Parallel()
	g := newGenerator()
	for _, shape := range g.some(2, shapes) {
		n := diagnosetest.New(t, base+"proxy: {https: 'http://proxy.invalid:3128'}\n")
		var planted []secret
		var content string
		for _, edit := range edits {
			planted = append(planted, g.shaped(shape))
			content += fmt.Sprintf(edit, planted[len(planted)-1].text) + "\n"
		}
		for _, file := range n.Snapshot().State.Files {
			n.Write(file.Path, content)
		}
		wantHidden(t, "our files", said(t, n.Dir, nodeCommands...), planted...)
	}
}

// The unit stood there before the first apply, so plan shows it, and a rollback would bring it back.
func TestAWordAsATokenInAnExistingUnit(t *testing.T) {
	dir := t.TempDir()
	treetest.Write(t, dir, config.DefaultFile, 0o600, diagnosetest.Header+base)
	treetest.Write(t, dir, desired.UnitDir+"/teleport.service", 0o644, "[Service]\nExecStart=/opt/bin/teleport start --token sesame\n")
	if output := said(t, dir, nodeCommands...); strings.Contains(output, "sesame") || !strings.Contains(output, "--token <redacted>") {
		t.Errorf("got:\n%s", output)
	}
}

func TestSecretsInLogs(t *testing.T) {
	t.Parallel()
	g := newGenerator()
	for _, shape := range append(g.some(4, shapes), "//%s") {
		inline, inFile, header, query := g.shaped(shape), g.shaped(shape), g.shaped(shape), g.shaped("%s")
		secrets := []secret{inline, inFile, header, query}
		var log []string
		for _, s := range secrets {
			log = append(log, "error: saw "+s.text, strconv.Quote(strconv.Quote(s.text)), url.QueryEscape(s.text), base64.StdEncoding.EncodeToString([]byte("u:"+s.text)))
		}
		// These are in no config.
		for _, line := range []string{"--token %s", "GET https://blob.invalid/a?se=1&sig=%s", "https://u:%s@h.invalid", "Authorization: Bearer %s", `{"password":"%s"}`} {
			secrets = append(secrets, g.shaped(line))
			log = append(log, secrets[len(secrets)-1].text)
		}

		n := diagnosetest.New(t, base, facts.File{Path: "/etc/password", Content: []byte(inFile.text)})
		n.Write(config.DefaultDir+"/a.yaml", fmt.Sprintf(`
containerd: {registries: {a.invalid: {credentials: {username: u, password: %q}}, b.invalid: {credentials: {username: u, password: {file: /etc/password}}}}}
kubelet: {config: {staticPodURL: "https://pods.invalid/a?sig=%s", staticPodURLHeader: {X-Key: [%q]}}}`, inline.text, query.text, header.text))
		n.Write("/var/log/cloud-init-output.log", strings.Join(log, "\n"))
		n.Journal[desired.Containerd] = log
		wantHidden(t, "the bundle", bundled(t, n, log), secrets...)
		wantHidden(t, "a failed apply", failedApply(t, n, log), secrets...)
	}
}

func bundled(t *testing.T, n *diagnosetest.Node, log []string) string {
	n.States[desired.Containerd] = "failed/failed"
	defer delete(n.States, desired.Containerd)
	archive, err := bundle.Collect(t.Context(), n.Snapshot(), bundle.Options{Run: func(context.Context, time.Duration, string, ...string) ([]byte, error) {
		return []byte(strings.Join(log, "\n")), nil
	}}).Archive()
	if err != nil || log != nil && !strings.Contains(unpacked(archive), "error: saw") {
		t.Fatalf("the bundle lacks the log: %v", err)
	}
	return unpacked(archive)
}

// failedApply returns what is recorded of an apply that another program answers with the log.
func failedApply(t *testing.T, n *diagnosetest.Node, log []string) string {
	n.Intercept = func(string, string) error { return errors.New(strings.Join(log, "\n")) }
	recorded := record(t, &agent.Agent{Root: n.Root, Live: n.Node})
	if !strings.Contains(recorded, "error: saw") {
		t.Fatalf("the error is missing: %s", recorded)
	}
	return recorded
}

func journalled(t *testing.T, dir string) string { return record(t, &agent.Agent{Root: tree.New(dir)}) }

// record applies, and returns the journal's entry and the report.
func record(t *testing.T, a *agent.Agent) string {
	var entry string
	a.Stated = gather.Stated{CPUs: 4, MemoryBytes: 16 << 30}
	a.LockTimeout = time.Minute
	a.Journal = func(_ bool, message string, fields map[string]string) { entry = fmt.Sprint(message, fields) }
	run, _ := json.Marshal(a.Apply(t.Context(), agent.ApplyOptions{})) // a report always marshals
	if entry == "" {
		t.Fatalf("no journal entry for %s", run)
	}
	return entry + "\n" + string(run)
}
