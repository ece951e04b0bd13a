//go:build conformance

package inject_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/flatcar/ignition/config/v2_3/types"
	"go.yaml.in/yaml/v3"

	"github.com/nodeagent/nodeagent/test/conformance/capitest"
)

// The sysext's download has no mode, so Cluster API would refuse it under a strict of ours.
func TestSysextKeepsKubernetesAndStillEnablesNodeagent(t *testing.T) {
	eachSample(t, []sample{sysext, realSysext}, func(t *testing.T, s sample) {
		for _, m := range s.inject(t, "shop", fleetFlags(t)...).after {
			var config types.Config
			must(t, json.Unmarshal([]byte(m.Data), &config))
			links := config.Storage.Links
			if len(links) != 1 || links[0].Path != "/etc/extensions/kubernetes.raw" {
				t.Fatalf("%s: its links are %+v", m, links)
			}
			if !slices.ContainsFunc(config.Storage.Files, func(f types.File) bool {
				return f.Path == links[0].Target && strings.Contains(f.Contents.Source, "kubernetes-v1.34.3")
			}) {
				t.Errorf("%s: nothing downloads %s", m, links[0].Target)
			}

			// This is what systemd does on a first boot, where Flatcar's last preset disables all else.
			n := provision(t, m)
			write(t, n.root+"/usr/lib/systemd/system-preset/99-default.preset", 0o644, "disable *\n")
			run(t, exec.Command("systemctl", "--root", n.root, "preset-all"))
			for _, unit := range []string{"nodeagent.service", "teleport.service"} {
				if _, err := os.Readlink(n.root + "/etc/systemd/system/multi-user.target.wants/" + unit); err != nil {
					t.Errorf("%s: %s is not enabled: %v", m, unit, err)
				}
			}
		}
	})
}

func TestChartsDropInSurvivesALargeConfig(t *testing.T) {
	eachSample(t, []sample{chartV1beta2, realChart8}, func(t *testing.T, s sample) {
		machines := s.inject(t, "shop", append(fleetFlags(t), "--for", cmp.Or(s.roomy, "*")+"="+largeLayer(t))...).after
		n := provision(t, machines[slices.IndexFunc(machines, func(m capitest.Machine) bool { return m.Role == "worker" })])
		if dropIn := n.file("/etc/systemd/system/kubeadm.service.d/10-flatcar.conf"); !strings.Contains(dropIn, "EnvironmentFile=/run/metadata/*") {
			t.Errorf("the chart's drop-in is %q", dropIn)
		}
		if config := n.file(configPath); len(config) <= 10240 || !strings.Contains(config, lastRule) {
			t.Errorf("the config has %d bytes", len(config))
		}
	})
}

func TestMachinePoolGetsBootstrapData(t *testing.T) {
	eachSample(t, []sample{machinePool, realPool}, func(t *testing.T, s sample) {
		if !slices.ContainsFunc(s.inject(t, "shop", "--config", minimalConfig, "--hash-names").after, func(m capitest.Machine) bool {
			_, hasConfig := m.File(configPath)
			return m.Kind == "KubeadmConfig" && m.Pool == "shop-mp-0" && hasConfig
		}) {
			t.Error("the pool has no KubeadmConfig with nodeagent")
		}
	})
}

// TestMinimalConfig shows that our files survive the class's own patches. Here someone adds one after ours.
func TestLaterPatchThatReplacesFilesStopsTheJoin(t *testing.T) {
	eachSample(t, []sample{classV1beta1, realClass}, func(t *testing.T, s sample) {
		injected := s.inject(t, "shop", "--config", minimalConfig).output
		for _, m := range s.bootstrap(t, withLastPatch(t, injected, `
name: later
definitions:
  - selector: {apiVersion: bootstrap.cluster.x-k8s.io/v1beta1, kind: KubeadmConfigTemplate, matchResources: {machineDeploymentClass: {names: ["*"]}}}
    jsonPatches: [{op: replace, path: /spec/template/spec/files, value: [{path: /etc/other, content: other}]}]
  - selector: {apiVersion: controlplane.cluster.x-k8s.io/v1beta1, kind: KubeadmControlPlaneTemplate, matchResources: {controlPlane: true}}
    jsonPatches: [{op: replace, path: /spec/template/spec/kubeadmConfigSpec/files, value: [{path: /etc/other, content: other}]}]
`), "shop") {
			if m.Pool == "spot-0" {
				continue
			}
			n := provision(t, m)
			gate := n.runGate(t)
			if gate.code == 0 || bytes.Contains(gate.stdout, []byte("kubeadm join")) || !strings.Contains(n.file("/dev/console"), "NOT_DELIVERED") {
				t.Errorf("%s: the gate exits %d and prints %q", m, gate.code, gate.stdout)
			}
		}
	})
}

// withLastPatch adds a patch to the ClusterClass, which is the first document.
func withLastPatch(t *testing.T, manifests []byte, patch string) []byte {
	t.Helper()
	first, rest, _ := bytes.Cut(manifests, []byte("\n---\n"))
	var class, added yaml.Node
	must(t, yaml.Unmarshal(first, &class))
	must(t, yaml.Unmarshal([]byte(patch), &added))
	patches := class.Content[0]
	for _, key := range []string{"spec", "patches"} {
		patches = patches.Content[1+slices.IndexFunc(patches.Content, func(n *yaml.Node) bool { return n.Value == key })]
	}
	patches.Content = append(patches.Content, added.Content[0])
	first, err := yaml.Marshal(&class)
	must(t, err)
	return slices.Concat(first, []byte("---\n"), rest)
}

func TestTooLargeAControlPlaneIsRefused(t *testing.T) {
	large := chartV1beta2
	large.load = chart("auditRules=480")
	eachSample(t, []sample{large, realChart8}, func(t *testing.T, s sample) {
		s.inject(t, "shop", "--config", minimalConfig, "--replace").checkEstimates(t)

		const config = `apiVersion: nodeagent/v1
kind: NodeConfig
containerd:
  registries:
    docker.io:
      mirrors: [{endpoint: https://mirror.invalid, ca: {file: /etc/nodeagent/secrets/bundle.pem}}]
`
		dir := t.TempDir()
		o := try(t, inject(s.load(t), "--config", write(t, dir+"/config.yaml", 0o644, config), "--replace",
			"--secret", "/etc/nodeagent/secrets/bundle.pem="+write(t, dir+"/bundle.pem", 0o644, certificates(15000))))
		want := regexp.MustCompile(`<stdin>:\d+: KubeadmControlPlane .*65535.*largest: .*bundle\.pem`)
		if o.code != 2 || len(o.stdout) > 0 || !want.MatchString(o.stderr) {
			t.Errorf("exit %d, %d bytes of output, and\n%s", o.code, len(o.stdout), o.stderr)
		}
	})
}

func TestRenderPrintsEachKind(t *testing.T) {
	t.Parallel()
	for kind, roles := range map[string][]string{
		"KubeadmConfigTemplate":       {"worker"},
		"KubeadmConfig":               {"worker"},
		"KubeadmControlPlane":         {"init", "join"},
		"KubeadmControlPlaneTemplate": {"init", "join"},
	} {
		role := "worker"
		if len(roles) > 1 {
			role = "control-plane"
		}
		layer := write(t, t.TempDir()+"/role.yaml", 0o644, "cluster: {name: shop}\nnode: {role: "+role+", pool: web}\n")
		for _, version := range []string{"v1beta1", "v1beta2"} {
			for _, format := range []string{"ignition", "cloud-config"} {
				t.Run(kind+"/"+version+"/"+format, func(t *testing.T) {
					t.Parallel()
					out := run(t, nodeagent("render", "capi", "--root", t.TempDir(), "--config", minimalConfig, "--config", layer,
						"--kind", kind, "--api-version", version, "--format", format)).stdout
					machines := capitest.Bootstrap(t, out)
					if !slices.EqualFunc(machines, roles, func(m capitest.Machine, role string) bool {
						return m.Kind == kind && m.Role == role && m.Format == format
					}) {
						t.Fatalf("the machines are %v", machines)
					}
					provision(t, machines[0]).nodeagent(t, "apply")
				})
			}
		}
	}
}
