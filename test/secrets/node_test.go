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
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/paths"
)

// theirs has files of other people that nodeagent reads, in their own syntax.
var theirs = map[string]string{
	desired.UnitDir + "/containerd.service.d/99-x.conf": "[Service]\nSlice=%s\nEnvironment=HTTPS_PROXY=%[1]s\nEnvironmentFile=\nExecStart=\nExecStart=/usr/bin/containerd --config %[1]s\n",
	desired.UnitDir + "/kubelet.service.d/99-x.conf":    "[Service]\nExecStart=\nExecStart=/opt/bin/kubelet --config-dir=%s --token %[1]s\n",
	desired.UnitDir + "/teleport.service.d/99-x.conf":   "[Service]\nExecStart=\nExecStart=/opt/bin/teleport start --token %s\n",
	kubeletflags.ConfigDir + "/60-x.conf":               "maxPods: %q\nstaticPodURLHeader: {X-Key: [%[1]q]}\nevictionHard: {%[1]q: %[1]q}\n",
	kubeletflags.ConfigDir + "/70-x.conf":               "%q",
	paths.KubeletDefaults:                               "KUBELET_EXTRA_ARGS=--max-pods=%s --manifest-url-header=%[1]s --token=%[1]s %[1]s\n",
	facts.KubeadmFlags:                                  "KUBELET_KUBEADM_ARGS=--max-pods=%s --token=%[1]s\n",
	paths.ContainerdConfig:                              "version = 2\n[plugins.\"io.containerd.grpc.v1.cri\".registry.configs.\"a.invalid\".auth]\npassword = %q\n[debug]\naddress = %[1]q\n",
	paths.KubeadmConfig:                                 "kind: JoinConfiguration\ndiscovery: {bootstrapToken: {token: %q}}\n",
	paths.AuditRulesDir + "/10-x.rules":                 "-a never,exit -S all -k %s\n",
	"/etc/sysctl.d/99-x.conf":                           "net.ipv4.ip_forward = %s\n",
	"/etc/containerd/certs.d/other.invalid/hosts.toml":  "[host.\"https://m.invalid\".header]\nX-Key = %q\n",
}

// edits are lines that someone may have added to a file of ours.
var edits = []string{
	"%s", "# %s", "Key=%s", "key = %q", "key: %s", `  "key": %q,`, "ExecStart=/usr/bin/x --token %s", "ExecStart=/usr/bin/x -p %s \\\n  --key=%[1]s",
	"Environment=A=%s", "%s=1", "[host.%q]",
}

func TestSecretsInOtherPeoplesFiles(t *testing.T) {
	t.Parallel()
	g := newGenerator()
	for _, shape := range g.some(6, shapes) {
		n := diagnosetest.New(t, base+"proxy: {https: 'http://proxy.invalid:3128'}\n")
		var planted []secret
		plant := func(format string) string {
			planted = append(planted, g.shaped(shape))
			return fmt.Sprintf(format, planted[len(planted)-1].text)
		}
		files := n.Snapshot().State.Files
		// First beside our files, which verify trusts only while they are as written, and then in their place.
		for _, name := range slices.Sorted(maps.Keys(theirs)) {
			n.Write(name, plant(theirs[name]))
		}
		wantHidden(t, "beside our files", bundled(t, n, nil)+said(t, n.Dir, nodeCommands...)+bundled(t, n, nil), planted...)
		for _, file := range files {
			var content string
			for _, edit := range edits {
				content += plant(edit) + "\n"
			}
			n.Write(file.Path, content)
		}
		wantHidden(t, "in our files", said(t, n.Dir, nodeCommands...), planted...)
	}
}

func TestSecretsInLogs(t *testing.T) {
	t.Parallel()
	g := newGenerator()
	for _, shape := range shapes {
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
