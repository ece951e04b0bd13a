//go:build conformance

package inject_test

import (
	"bytes"
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/nodeagent/nodeagent/test/conformance/capitest"
)

const (
	minimalConfig = "testdata/configs/minimal.yaml"
	fleetConfig   = "testdata/configs/fleet.yaml"
	// inlinePassword is in fleetConfig.
	inlinePassword = "${HOME} $$ {{ ds.x }} {{ .builtin }} {% raw %} {# x"
	// longName is as long as inject takes a variable cluster name to be.
	longName = "shop-prod-europe"
)

// Nothing downloads this.
var download = []string{"--binary-url", "https://files.invalid/nodeagent.gz", "--binary-sha512", strings.Repeat("ab", 64)}

// fleetFlags returns flags for fleetConfig, with one secret embedded. The other is in fleetSecret.
func fleetFlags(t *testing.T) []string {
	t.Helper()
	password := write(t, filepath.Join(t.TempDir(), "password"), 0o600, "embedded-password")
	return append([]string{
		"--config", fleetConfig, "--replace",
		"--secret", "/etc/nodeagent/secrets/mirror-password=" + password,
		"--secret-from", "/etc/nodeagent/secrets/teleport-token=teleport/token",
	}, download...)
}

var fleetSecret = secret("teleport", "token", "token-from-a-secret")

const lastRule = "-w /etc/watched/the-last-directory -p wa -k watched"

// largeLayer returns a config that does not fit in one entry of files.
func largeLayer(t *testing.T) string {
	t.Helper()
	text := "apiVersion: nodeagent/v1\nkind: NodeConfig\nauditd:\n  enabled: true\n  rules:\n"
	for i := 0; len(text) < 12000; i++ {
		text += fmt.Sprintf("    - -w /etc/watched/directory-number-%04d -p wa -k watched\n", i)
	}
	return write(t, filepath.Join(t.TempDir(), "large.yaml"), 0o644, text+"    - "+lastRule+"\n")
}

// injection is a sample's way through inject and Cluster API.
type injection struct {
	output        []byte
	messages      string // inject's, with clusterctl's variables filled in
	before, after []capitest.Machine
}

func (s sample) inject(t *testing.T, cluster string, flags ...string) injection {
	t.Helper()
	manifests := append(s.load(t), fleetSecret...)
	o := run(t, inject(manifests, flags...))
	if again := run(t, inject(o.stdout, flags...)); !bytes.Equal(again.stdout, o.stdout) {
		t.Error("a second run changes the output")
	}
	messages := strings.NewReplacer("${CLUSTER_NAME}", cluster, "${CLUSTER_CLASS_NAME}", "example").Replace(o.stderr)
	in := injection{o.stdout, messages, s.bootstrap(t, manifests, cluster), s.bootstrap(t, o.stdout, cluster)}

	// A template whose references were not renamed with it would have no pool, or be refused.
	sameMachine := func(a, b capitest.Machine) bool {
		return a.Cluster == b.Cluster && a.Pool == b.Pool && a.Role == b.Role && a.Format == b.Format
	}
	if !slices.EqualFunc(in.before, in.after, sameMachine) {
		t.Fatalf("the machines were %v, and are %v", in.before, in.after)
	}
	return in
}

func (in injection) isClass() bool { return bytes.Contains(in.output, []byte("kind: ClusterClass")) }

// check holds for every sample and config. It returns the nodes, with nodeagent applied.
func (in injection) check(t *testing.T) []node {
	t.Helper()
	in.checkEstimates(t)
	var nodes []node
	for i, m := range in.after {
		in.checkOperatorsPart(t, in.before[i], m)
		n := provision(t, m)
		checkOurPart(t, n)
		in.checkIdentity(t, n)
		n.nodeagent(t, "validate")
		n.nodeagent(t, "apply")
		if gate := provision(t, m).runGate(t); gate.code != 0 || !bytes.HasSuffix(gate.stdout, []byte("kubeadm join\n")) {
			t.Errorf("%s: the gate stays shut: %s%s", m, gate.stdout, gate.stderr)
		}
		nodes = append(nodes, n)
	}
	return nodes
}

// checkEstimates compares each object's estimate with the largest of its machines.
func (in injection) checkEstimates(t *testing.T) {
	t.Helper()
	estimates := map[string]int{}
	for _, match := range regexp.MustCompile(`: (Kubeadm\w+ \S+): .*at most (\d+) of 65535`).FindAllStringSubmatch(in.messages, -1) {
		size, err := strconv.Atoi(match[2])
		must(t, err)
		estimates[match[1]] = max(estimates[match[1]], size)
	}
	sizes := map[string]int{}
	for i, m := range in.after {
		object := m.Kind + " " + in.before[i].Name
		sizes[object] = max(sizes[object], len(m.Data))
	}
	for object, size := range sizes {
		estimate := estimates[object]
		t.Logf("%s: estimated %d bytes, real %d (%+.1f%%)", object, estimate, size, float64(100*(estimate-size))/float64(size))
		if estimate < size || estimate > size*105/100 {
			t.Errorf("%s: the estimate is below the real size, or more than 5%% above", object)
		}
	}
}

// madeByClusterAPI matches the files that hold keys, tokens or commands, and so differ between runs.
var madeByClusterAPI = regexp.MustCompile(`^/etc/kubeadm\.|^/run/kubeadm/|^/etc/kubernetes/pki/`)

// checkOperatorsPart wants each file, unit and command as it was, unless inject said that it removed it.
func (in injection) checkOperatorsPart(t *testing.T, before, after capitest.Machine) {
	t.Helper()
	var removed string
	for line := range strings.Lines(in.messages) {
		if strings.Contains(line, before.Kind+" "+before.Name+": removed ") {
			removed += line
		}
	}
	for _, f := range before.Files {
		content, ok := after.File(f.Path)
		if madeByClusterAPI.MatchString(f.Path) || ok && strings.TrimSpace(content) == strings.TrimSpace(string(f.Content)) {
			continue
		}
		name := path.Base(f.Path)
		if mountPoint, isMount := strings.CutSuffix(name, ".mount"); isMount {
			name = "the mount on /" + strings.ReplaceAll(mountPoint, "-", "/")
		}
		if !strings.Contains(removed, name) {
			t.Errorf("%s: %s is lost or changed without a word", after, f.Path)
		}
	}
	lost := slices.DeleteFunc(slices.Concat(before.Spec.PreKubeadmCommands, before.Spec.PostKubeadmCommands), func(command string) bool {
		return slices.Contains(after.Spec.PreKubeadmCommands, command) || slices.Contains(after.Spec.PostKubeadmCommands, command)
	})
	if listed := strings.Count(removed, "removed the command"); listed != len(lost) {
		t.Errorf("%s: inject lists %d removed commands, but these are gone: %q", after, listed, lost)
	}
	was, is := before.Spec.Ignition.ContainerLinuxConfig, after.Spec.Ignition.ContainerLinuxConfig
	if was.Strict != is.Strict || removed == "" && was != is {
		t.Errorf("%s: containerLinuxConfig was %+v, and is %+v", after, was, is)
	}
}

func checkOurPart(t *testing.T, n node) {
	t.Helper()
	for file, want := range map[string]string{
		configPath:                              "kind: NodeConfig",
		"/etc/systemd/system/nodeagent.service": "hook boot",
		"/etc/systemd/system/kubeadm.service.d/50-nodeagent.conf": "Requires=nodeagent.service",
		"/etc/systemd/system-preset/10-nodeagent.preset":          "enable nodeagent.service",
	} {
		if !strings.Contains(n.file(file), want) {
			t.Errorf("%s: no %q in %s", n, want, file)
		}
	}
	hasHook := slices.ContainsFunc(n.Spec.PostKubeadmCommands, func(c string) bool { return strings.Contains(c, "hook post-kubeadm") })
	if hasHook != (n.Role != "worker") {
		t.Errorf("%s: postKubeadmCommands are %q", n, n.Spec.PostKubeadmCommands)
	}
	// cloud-init runs the whole document through Jinja. The samples use it only for the node's name.
	if text := strings.ReplaceAll(n.Data, `{{ ds.meta_data["local_hostname"] }}`, ""); n.Format == "cloud-config" {
		if at := regexp.MustCompile(`.*\{[{%#].*`).FindString(text); at != "" {
			t.Errorf("%s: Jinja would act on %q", n, at)
		}
	}
}

func (in injection) checkIdentity(t *testing.T, n node) {
	t.Helper()
	type identity struct {
		Cluster struct{ Name string }
		Node    struct{ Role, Pool string }
	}
	var got, want identity
	must(t, yaml.Unmarshal([]byte(n.file(identityPath)), &got))
	want.Cluster.Name = n.Cluster
	want.Node.Role = "control-plane"
	if n.Role == "worker" {
		want.Node.Role = "worker"
		want.Node.Pool = n.Pool
		if !in.isClass() {
			want.Node.Pool = strings.TrimPrefix(n.Pool, n.Cluster+"-")
		}
	}
	if got != want {
		t.Errorf("%s: its identity is %+v, want %+v", n, got, want)
	}
}

func eachSample(t *testing.T, samples []sample, test func(*testing.T, sample)) {
	t.Helper()
	t.Parallel()
	for _, s := range samples {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			test(t, s)
		})
	}
}

func TestMinimalConfig(t *testing.T) {
	eachSample(t, samples, func(t *testing.T, s sample) {
		flags := []string{"--config", minimalConfig}
		if s.configuresNodes {
			if o := try(t, inject(s.load(t), flags...)); o.code != 2 || len(o.stdout) > 0 || !strings.Contains(o.stderr, "--replace") {
				t.Errorf("without --replace: exit %d, %d bytes of output, and\n%s", o.code, len(o.stdout), o.stderr)
			}
			flags = append(flags, "--replace")
		}
		s.inject(t, "shop", flags...).check(t)
	})
}

func TestFleetConfigWithEveryFlag(t *testing.T) {
	eachSample(t, samples, func(t *testing.T, s sample) {
		flags := append(fleetFlags(t), "--hash-names")
		if s.etcdDisk != "" {
			flags = append(flags, "--for", s.etcdDisk+"=testdata/configs/disks.yaml")
		}
		in := s.inject(t, longName, flags...)
		for i, n := range in.check(t) {
			for _, want := range []struct{ path, text string }{
				{"/etc/containerd/config.toml", inlinePassword},
				{"/etc/containerd/config.toml", "embedded-password"},
				{"/etc/nodeagent/secrets/teleport-token", "token-from-a-secret"},
				{"/etc/nodeagent/fetch.env", download[1]},
			} {
				if !strings.Contains(n.file(want.path), want.text) {
					t.Errorf("%s: no %q in %s", n, want.text, want.path)
				}
			}
			if n.Role != "worker" && s.etcdDisk != "" && !strings.Contains(n.file("/etc/systemd/system/var-lib-kubelet.mount"), "/var/lib/kubelet") {
				t.Errorf("%s: its layer of disks is missing", n)
			}
			if !in.isClass() && n.Role == "worker" && n.Name == in.before[i].Name {
				t.Errorf("%s: it keeps its name, so its pool does not roll", n)
			}
		}
	})
}

func TestConfigLargerThanAFile(t *testing.T) {
	eachSample(t, samples, func(t *testing.T, s sample) {
		glob := cmp.Or(s.roomy, "*")
		for _, n := range s.inject(t, longName, append(fleetFlags(t), "--for", glob+"="+largeLayer(t))...).check(t) {
			if matches, _ := path.Match(glob, n.Name); !matches {
				continue
			}
			rules, err := filepath.Glob(n.root + "/etc/audit/rules.d/*")
			must(t, err)
			if !slices.ContainsFunc(rules, func(file string) bool { return bytes.Contains(read(t, file), []byte(lastRule)) }) {
				t.Errorf("%s: the config's last rule is in none of %v", n, rules)
			}
		}
	})
}
