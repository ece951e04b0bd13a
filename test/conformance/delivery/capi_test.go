//go:build conformance

package delivery_test

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/flatcar/ignition/config/v2_3"
	"github.com/flatcar/ignition/config/v2_3/types"
	"github.com/google/go-cmp/cmp"

	"github.com/nodeagent/nodeagent/test/conformance/capitest"
)

// renderCAPI returns the machines that Cluster API makes of `render capi`: a worker, or two control planes.
func renderCAPI(t *testing.T, config string, args ...string) []capitest.Machine {
	t.Helper()
	out := render(t, config, slices.Concat([]string{"capi"}, download, args)...)
	return capitest.Bootstrap(t, out, "--secret-size", "*/teleport-token=32")
}

func TestClusterAPIAcceptsEveryVariant(t *testing.T) {
	for _, version := range []string{"v1beta1", "v1beta2"} {
		for _, format := range []string{"ignition", "cloud-config"} {
			args := []string{"--api-version", version, "--format", format, "--namespace", "org", "--secret-name", "node"}
			worker := renderCAPI(t, configs[0], args...)[0]
			if worker.Format != format {
				t.Errorf("%v: the format is %s", args, worker.Format)
			}
			if got := fmt.Sprint(worker.Spec.JoinConfiguration.NodeRegistration.Taints); got != "[{gpu on NoSchedule}]" {
				t.Errorf("%v: the worker's taints are %s", args, got)
			}
			if from := worker.Spec.Files[len(worker.Spec.Files)-1].ContentFrom; from == nil || fmt.Sprint(from.Secret) != "{node teleport-token}" {
				t.Errorf("%v: the token comes from %v", args, from)
			}
			if format == "ignition" && !worker.Spec.Ignition.ContainerLinuxConfig.Strict {
				t.Errorf("%v: without strict, a warning about our additionalConfig would pass", args)
			}
			for _, control := range renderCAPI(t, configs[1], args...) {
				if !strings.Contains(kubeadmConfig(t, control), "taints: []") {
					t.Errorf("%v: taints: [] is lost, so kubeadm would taint %s", args, control)
				}
				if commands := control.Spec.PostKubeadmCommands; len(commands) != 1 {
					t.Errorf("%v: postKubeadmCommands are %q", args, commands)
				}
			}
		}
	}
}

func kubeadmConfig(t *testing.T, m capitest.Machine) string {
	t.Helper()
	for _, path := range []string{"/etc/kubeadm.yml", "/run/kubeadm/kubeadm.yaml", "/run/kubeadm/kubeadm-join-config.yaml"} {
		if content, ok := m.File(path); ok {
			return content
		}
	}
	t.Fatalf("%s has no kubeadm config", m)
	return ""
}

func substitute(t *testing.T, text []byte) string {
	t.Helper()
	out, err := capitest.Run(t, text, "substitute", "--var", "CLUSTER_NAME=shop")
	must(t, err)
	return string(out)
}

func TestClusterctlChangesOnlyNames(t *testing.T) {
	for _, config := range configs {
		for _, format := range [][]string{
			{"capi"}, {"capi", "--format", "cloud-config"}, {"ignition"}, {"ignition", "--ignition-version", "2.3"},
			{"butane"}, {"cloud-init"}, {"cloud-init", "--dialect", "coreos"},
		} {
			out := render(t, config, append(format, download...)...)
			if diff := cmp.Diff(string(out), substitute(t, out)); diff != "" {
				t.Errorf("%s %v (-rendered +substituted):\n%s", config, format, diff)
			}
		}
	}
	template := render(t, configs[0], "capi", "--name", "${CLUSTER_NAME}-md-0", "--secret-name", "${CLUSTER_NAME}-node")
	want := render(t, configs[0], "capi", "--name", "shop-md-0", "--secret-name", "shop-node")
	if diff := cmp.Diff(string(want), substitute(t, template)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// ourPart returns a machine's Ignition config without what Cluster API itself adds.
func ourPart(t *testing.T, m capitest.Machine) types.Config {
	t.Helper()
	var config types.Config
	must(t, json.Unmarshal([]byte(m.Data), &config))
	config.Systemd.Units = slices.DeleteFunc(config.Systemd.Units, func(u types.Unit) bool {
		return u.Name == "kubeadm.service" && u.Contents != ""
	})
	config.Storage.Files = slices.DeleteFunc(config.Storage.Files, func(f types.File) bool {
		return strings.HasPrefix(f.Path, "/etc/kubeadm.") || strings.HasPrefix(f.Path, "/etc/kubernetes/pki/")
	})
	return config
}

func parseIgnition2(t *testing.T, document []byte) types.Config {
	t.Helper()
	config, report, err := v2_3.Parse(document)
	if err != nil || len(report.Entries) > 0 {
		t.Fatalf("Ignition 2.3: %v: %s", err, report)
	}
	return config
}

func provision2(t *testing.T, config types.Config) vm {
	t.Helper()
	m := vm{Files: map[string]vmFile{}}
	add := func(path string, f vmFile) {
		if _, exists := m.Files[path]; exists {
			t.Errorf("%s appears twice", path)
		}
		m.Files[path] = f
	}
	for _, f := range config.Storage.Files {
		add(f.Path, vmFile{fs.FileMode(*f.Mode), fromDataURL(t, f.Contents.Source)})
	}
	for _, u := range config.Systemd.Units {
		if u.Contents != "" {
			add(unitDir+u.Name, vmFile{0o644, u.Contents})
		}
		for _, d := range u.Dropins {
			add(unitDir+u.Name+".d/"+d.Name, vmFile{0o644, d.Contents})
		}
		if u.Enabled != nil && *u.Enabled {
			m.Enabled = append(m.Enabled, u.Name)
		}
		if u.Mask {
			m.Masked = append(m.Masked, u.Name)
		}
	}
	return m
}

// withRules returns a config that is too large for a file of a KubeadmConfig.
func withRules(t *testing.T, count int) string {
	t.Helper()
	text := "apiVersion: nodeagent/v1\nkind: NodeConfig\nauditd:\n  enabled: true\n  rules:\n"
	for i := range count {
		text += fmt.Sprintf("    - -w /etc/watched/directory-number-%04d -p wa -k watched\n", i)
	}
	return write(t, filepath.Join(t.TempDir(), "large.yaml"), 0o644, text)
}

func TestEveryIgnitionPathGivesTheSameMachine(t *testing.T) {
	for _, config := range append(slices.Clone(configs), withRules(t, 250)) {
		want := provision(t, render(t, config, append([]string{"ignition"}, download...)...))
		old := parseIgnition2(t, render(t, config, append([]string{"ignition", "--ignition-version", "2.3"}, download...)...))
		for name, got := range map[string]types.Config{"Ignition 2.3": old, "Cluster API": ourPart(t, renderCAPI(t, config)[0])} {
			if diff := cmp.Diff(want, provision2(t, got)); diff != "" {
				t.Errorf("%s through %s (-want +got):\n%s", config, name, diff)
			}
		}
	}
}

func TestSizeEstimateIsCloseAndNotLow(t *testing.T) {
	// A control plane of this size gets the warning, which is where the estimate shows.
	role := write(t, filepath.Join(t.TempDir(), "role.yaml"), 0o644, "node: {role: control-plane}\nproxy: {https: {file: /etc/proxy}}\n")
	secret := write(t, filepath.Join(t.TempDir(), "secret"), 0o600, strings.Repeat("text: é/+\n", 600))
	config, more := withRules(t, 300), []string{"--config", role, "--secret", "/etc/proxy=" + secret}
	args := slices.Concat([]string{"render", "capi", "--root", t.TempDir(), "--config", config}, more, download)
	out, err := exec.Command(nodeagent(t), args...).CombinedOutput()
	match := regexp.MustCompile(`takes (\d+) bytes of custom data`).FindSubmatch(out)
	if err != nil || match == nil {
		t.Fatalf("no size warning: %v\n%.500s", err, out)
	}
	estimate, err := strconv.Atoi(string(match[1]))
	must(t, err)
	actual, err := json.Marshal(ourPart(t, renderCAPI(t, config, more...)[0]))
	must(t, err)
	t.Logf("estimated %d bytes, transpiled %d", estimate, len(actual))
	if estimate < len(actual) || estimate > len(actual)*105/100 {
		t.Errorf("estimated %d bytes, but the transpiler writes %d", estimate, len(actual))
	}
}
