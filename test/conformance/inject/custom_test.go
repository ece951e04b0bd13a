//go:build conformance

package inject_test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/nodeagent/nodeagent/internal/format/castore/castoretest"
	"github.com/nodeagent/nodeagent/test/conformance/capitest"
)

// awkward holds what clusterctl, Go's templates, Jinja, YAML or a data URL would each change.
const awkward = `${CLUSTER_NAME} ${UNSET} $$ $HOME {{ ds.meta_data.name }} {{ .builtin.cluster.name }} {% raw %} {# 100% %41 %% caffè ☃ 😀 \n "' <&> #`

// usersTexts are by their paths. Together they are too large for one entry of files.
var usersTexts = map[string]string{
	"/etc/own/awkward":   "  " + awkward + " \r\n\t\n\n",
	"/etc/own/long-line": strings.Repeat("a long line ", 900) + "without an end",
	"/etc/own/empty":     "",

	"/etc/systemd/system/own.service":          "[Service]\nExecStart=/bin/echo ${HOME} $$ %H {{ a }} \\\n  caffè\n[Install]\nWantedBy=multi-user.target\n",
	"/etc/systemd/system/own.service.d/a.conf": "# " + awkward + "\n[Service]\nNice=1",
}

// usersSecret is not even text.
const usersSecret = "\ufeff" + awkward + "\x00\xff\r\n"

// customFlags name a config with usersTexts, a file from usersSecret, and a CA from the Secret that they return.
func customFlags(t *testing.T) (flags []string, ca string) {
	t.Helper()
	config := "apiVersion: nodeagent/v1\nkind: NodeConfig\ntrust: {certificates: {own: {file: /etc/nodeagent/secrets/own.pem}}}\n" +
		fmt.Sprintf("units: {own.service: {enabled: true, content: %q, dropIns: {a.conf: %q}}}\n",
			usersTexts["/etc/systemd/system/own.service"], usersTexts["/etc/systemd/system/own.service.d/a.conf"]) +
		"files:\n  /etc/own/secret: {secret: {file: /etc/nodeagent/secrets/own}}\n"
	for path, text := range usersTexts {
		if strings.HasPrefix(path, "/etc/own/") {
			config += fmt.Sprintf("  %s: {content: %q}\n", path, text)
		}
	}
	dir := t.TempDir()
	return []string{
		"--config", write(t, dir+"/config.yaml", 0o644, config),
		"--secret", "/etc/nodeagent/secrets/own=" + write(t, dir+"/secret", 0o600, usersSecret),
		"--secret-from", "/etc/nodeagent/secrets/own.pem=own/ca",
	}, castoretest.New(t, "Own", 1).PEM()
}

func checkUsersTexts(t *testing.T, n node, ca string) {
	t.Helper()
	for path, want := range usersTexts {
		if got := string(read(t, n.root+path)); got != want {
			t.Errorf("%s: %s is %.200q, want %.200q", n, path, got, want)
		}
	}
	if got := n.file("/etc/own/secret"); got != usersSecret {
		t.Errorf("%s: the secret is %q", n, got)
	}
	if !strings.Contains(n.file("/etc/ssl/certs/nodeagent-own.pem"), ca) {
		t.Errorf("%s: the CA is missing", n)
	}
	if n.Format == "cloud-config" && n.Role == "worker" {
		checkJinja(t, n.Machine)
	}
}

// checkJinja has cloud-init fill in the document, which may change nothing but the node's name.
func checkJinja(t *testing.T, m capitest.Machine) {
	t.Helper()
	dir := t.TempDir()
	out := run(t, exec.Command("cloud-init", "devel", "render", write(t, dir+"/user-data", 0o600, m.Data),
		"--instance-data", write(t, dir+"/instance.json", 0o600, `{"ds": {"meta_data": {"local_hostname": "node"}}}`))).stdout
	want := strings.ReplaceAll(strings.TrimPrefix(m.Data, "## template: jinja\n"), `{{ ds.meta_data["local_hostname"] }}`, "node")
	if !strings.HasPrefix(m.Data, "## template: jinja\n") || strings.TrimSpace(string(out)) != strings.TrimSpace(want) {
		t.Errorf("%s: Jinja makes %d bytes of %d", m, len(out), len(want))
	}
}

func TestUsersTextArrivesByteForByte(t *testing.T) {
	eachSample(t, []sample{sysext, machinePool, classV1beta1, realSysext, realPool, realClass}, func(t *testing.T, s sample) {
		flags, ca := customFlags(t)
		load := s.load
		s.load = func(t *testing.T) []byte { return append(load(t), secret("own", "ca", ca)...) }
		for _, n := range s.inject(t, longName, flags...).check(t) {
			checkUsersTexts(t, n, ca)
		}
	})
}

func TestUsersTextArrivesThroughRender(t *testing.T) {
	t.Parallel()
	flags, ca := customFlags(t)
	// With this layer, the config is too large for additionalConfig too.
	larger := write(t, t.TempDir()+"/larger.yaml", 0o644, "files: {/etc/own/more: {content: "+strings.Repeat("x", 15000)+"}}\n")
	for _, more := range [][]string{{"--format", "ignition"}, {"--format", "ignition", "--config", larger}, {"--format", "cloud-config"}} {
		out := run(t, nodeagent(slices.Concat([]string{"render", "capi", "--root", t.TempDir()}, flags, more)...)).stdout
		m := sample{variables: true}.bootstrap(t, append(out, secret("own", "ca", ca)...), "shop")[0]
		n := provision(t, m)
		if _, inParts := m.File(partsUnit); inParts && strings.Count(m.Data, "nodeagent-parts.service") < 2 {
			t.Errorf("%v: nothing enables the unit that joins the parts", more)
		}
		n.nodeagent(t, "apply")
		checkUsersTexts(t, n, ca)
	}
}

// TestMigration runs import and inject as docs/migration.md does, and wants to know all that the chart then still does.
func TestMigration(t *testing.T) {
	const cluster = "test-wc-private"
	for _, version := range []string{"2", "8"} {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			ca := castoretest.New(t, "Corp", 1).PEM()
			manifests := sharedChartWith("cluster-azure-"+version+".yaml", ca)(t)
			dir := t.TempDir()
			values := write(t, dir+"/values.yaml", 0o644, string(shared("cluster-azure.values.yaml")(t)))
			for only, nodes := range map[string]string{cluster + "-def00-?????": "--pool=def00", cluster: "--control-plane"} {
				config := run(t, nodeagent("import", values, "--chart-version", version, nodes)).stdout
				o := run(t, inject(manifests, "--config", write(t, dir+"/config.yaml", 0o644, string(config)), "--only", only, "--replace",
					"--secret-from", "/etc/nodeagent/secrets/teleport-token="+cluster+"-teleport-join-token/joinToken"))
				for line := range strings.Lines(o.stderr) {
					expected := []string{"hardening.conf", "kubeletconfiguration", "credentials.password"}
					if strings.Contains(line, "warning") && !slices.ContainsFunc(expected, func(s string) bool { return strings.Contains(line, s) }) {
						t.Errorf("%s: %s", nodes, line)
					}
				}
				manifests = o.stdout
			}
			for _, m := range (sample{}).bootstrap(t, manifests, cluster) {
				n := provision(t, m)
				checkOnlyKubeadmsIsLeft(t, n)
				n.nodeagent(t, "apply")
				timesyncd, err := filepath.Glob(n.root + "/etc/systemd/timesyncd.conf.d/*")
				must(t, err)
				if len(timesyncd) != 1 || !strings.Contains(string(read(t, timesyncd[0])), "NTP=ntp.example.com") {
					t.Errorf("%s: the time server is in none of %v", n, timesyncd)
				}
				if !strings.Contains(n.file("/etc/ssl/certs/nodeagent-corp.pem"), ca) {
					t.Errorf("%s: the CA is missing", n)
				}
			}
		})
	}
}

func checkOnlyKubeadmsIsLeft(t *testing.T, n node) {
	t.Helper()
	ours := strings.Fields(n.file("/etc/nodeagent/delivered"))
	kubeadms := []string{"/etc/nodeagent/", "/etc/kubernetes/", "/etc/kubeadm.", "/etc/systemd/system/kubeadm.service"}
	if n.Role != "worker" {
		kubeadms = append(kubeadms, "/opt/bin/configure-apiserver-", "/etc/systemd/system/etcd3-")
	}
	for _, f := range n.Files {
		if !slices.Contains(ours, f.Path) && !slices.ContainsFunc(kubeadms, func(start string) bool { return strings.HasPrefix(f.Path, start) }) {
			t.Errorf("%s: %s is left", n, f.Path)
		}
	}
	for _, command := range n.Spec.PreKubeadmCommands {
		if !slices.ContainsFunc([]string{"kubeadm.yml", "apiserver", "/etc/kubernetes", gatePath}, func(s string) bool { return strings.Contains(command, s) }) {
			t.Errorf("%s: the command %q is left", n, command)
		}
	}
}
