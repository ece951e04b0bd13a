//go:build conformance && linux

package containerd_test

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
	"sigs.k8s.io/yaml"

	"github.com/nodeagent/nodeagent/internal/format/containerdconf"
	"github.com/nodeagent/nodeagent/internal/format/override"
	"github.com/nodeagent/nodeagent/internal/format/unitconf"
	"github.com/nodeagent/nodeagent/internal/host/tree"
	"github.com/nodeagent/nodeagent/internal/model/desired"
)

// recipe returns the first block in a language below a heading of docs/recipes.md.
func recipe(t *testing.T, heading, language string) string {
	page, err := os.ReadFile("../../../docs/recipes.md")
	must(t, err)
	block := regexp.MustCompile("(?s)\n## " + heading + "\n.*?```" + language + "\n(.*?)```").FindSubmatch(page)
	if block == nil {
		t.Fatalf("no %s block below %q", language, heading)
	}
	return string(block[1])
}

const mirroredPool = `apiVersion: nodeagent/v1
kind: NodeConfig
containerd:
  registries:
    _default:
      fallback: false
      mirrors: [{endpoint: mirror.test, ca: {file: ` + caPath + `}, credentials: {username: u, password: secret}}]
`

// gpuNode has a mirror that takes credentials, and a containerd unit like Flatcar's.
func gpuNode(n *node) (upstream *registry) {
	n.serve(server{name: "mirror.test", user: "u", password: "secret"})
	n.write("/usr/lib/systemd/system/containerd.service",
		"[Service]\nEnvironment=CONTAINERD_CONFIG=/usr/share/containerd/config.toml\nExecStart=/usr/bin/containerd --config ${CONTAINERD_CONFIG}\n")
	n.write("/layers/10-pool.yaml", mirroredPool)
	return n.serve(server{name: "up.test"})
}

// restart starts containerd with the config that its unit names.
func (n *node) restart() {
	n.t.Helper()
	if n.stop != nil {
		n.stop()
	}
	root := tree.New(n.root)
	service := unitconf.Parse(unitconf.Files(root, desired.Containerd)...)
	n.config = override.ContainerdConfig(service.Command(service.Environment(root))).Text
	n.start()
}

// nodeagent runs a command on the layers, and returns its output whatever its verdict.
func (n *node) nodeagent(args ...string) (output string, ok bool) {
	args = append(args, "--root", n.root, "-c", n.path("/layers"), "--containerd-version", n.release, "--cpus", "4", "--memory", "16Gi")
	out, err := exec.Command(os.Getenv(binaryVariable), args...).CombinedOutput()
	return string(out), err == nil
}

func (n *node) applyLayers() string {
	n.t.Helper()
	out, ok := n.nodeagent("apply")
	if !ok {
		n.t.Fatal(out)
	}
	return out
}

func TestSysextRecipe(t *testing.T) {
	eachRelease(t, func(t *testing.T, n *node) {
		upstream := gpuNode(n)
		// What nvidia-runtime.sysext of Flatcar's sysext-bakery does to containerd.
		n.write("/usr/lib/systemd/system/containerd.service.d/10-nvidia.conf",
			"[Unit]\nAfter=nvidia.service\n[Service]\nExecStart=\nExecStart=/usr/bin/containerd --config /etc/containerd/config-nvidia.toml\n")
		n.write("/etc/containerd/config-nvidia.toml", "version = 2\n")

		if out := n.applyLayers(); !strings.Contains(out, "not even its mirrors") || !strings.Contains(out, "docs/recipes.md") {
			t.Errorf("without the recipe, nodeagent printed:\n%s", out)
		}
		n.restart()
		n.failToPull("up.test/app")

		n.write("/layers/20-gpu.yaml", recipe(t, "GPUs with Flatcar's NVIDIA sysext", "yaml"))
		for range 2 { // the second time stands for a boot
			if out := n.applyLayers(); strings.Contains(out, "warning") {
				t.Errorf("nodeagent printed:\n%s", out)
			}
			n.restart()
			n.pull("up.test/app")
			c := n.effective().Containerd
			if nvidia := c.Runtimes["nvidia"].Options; c.DefaultRuntimeName != "nvidia" || nvidia.BinaryName != "/usr/bin/nvidia-container-runtime" || !nvidia.SystemdCgroup {
				t.Errorf("runtimes: %+v", c)
			}
		}
		wantUnasked(t, upstream)
	})
}

// toolkitRuntimes are the handlers that nvidia-container-toolkit 1.20 adds, with their programs' suffixes.
var toolkitRuntimes = map[string]string{"nvidia": "", "nvidia-cdi": ".cdi", "nvidia-legacy": ".legacy"}

// editAsTheToolkit imports conf.d, and puts a copy of CRI's table there, with runc's entry for each of its runtimes.
func (n *node) editAsTheToolkit(program string) {
	var config, dropIn containerdconf.Table
	must(n.t, toml.Unmarshal([]byte(n.read(configPath)), &config))
	must(n.t, toml.Unmarshal([]byte(n.read(configPath)), &dropIn))
	plugin := map[bool]string{true: containerdconf.CRI, false: containerdconf.CRIRuntime}[n.release == "1.7"]
	cri := dropIn["plugins"].(containerdconf.Table)[plugin].(containerdconf.Table)
	for name, suffix := range toolkitRuntimes {
		runtime := containerdconf.Table{"runtime_type": "io.containerd.runc.v2", "options": containerdconf.Table{"SystemdCgroup": true, "BinaryName": program + suffix}}
		cri["containerd"].(containerdconf.Table)["runtimes"].(containerdconf.Table)[name] = runtime
	}
	config["imports"] = []string{"/etc/containerd/conf.d/*.toml"}
	for name, document := range map[string]containerdconf.Table{
		configPath:                              config,
		"/etc/containerd/conf.d/99-nvidia.toml": {"version": config["version"], "plugins": containerdconf.Table{plugin: cri}},
	} {
		text, err := toml.Marshal(document)
		must(n.t, err)
		n.write(name, string(text))
	}
}

func TestOperatorRecipe(t *testing.T) {
	const heading = "GPUs with the GPU operator"
	var values struct{ Toolkit struct{ InstallDir string } }
	must(t, yaml.Unmarshal([]byte(recipe(t, heading, "yml")), &values))
	program := values.Toolkit.InstallDir + "/toolkit/nvidia-container-runtime"

	eachRelease(t, func(t *testing.T, n *node) {
		upstream := gpuNode(n)
		wantGPUs := func(when string) {
			n.restart()
			n.pull("up.test/" + when)
			c := n.effective()
			for name, suffix := range toolkitRuntimes {
				if o := c.Containerd.Runtimes[name].Options; o.BinaryName != program+suffix || !o.SystemdCgroup {
					t.Errorf("%s: %s has %+v", when, name, o)
				}
			}
			if c.Containerd.DefaultRuntimeName != "runc" || c.EnableCDI != nil && !*c.EnableCDI {
				t.Errorf("%s: %+v", when, c)
			}
		}
		n.write("/layers/20-gpu.yaml", recipe(t, heading, "yaml"))
		n.applyLayers()
		wantGPUs("untouched")

		n.editAsTheToolkit(program)
		wantGPUs("edited")
		if out, ok := n.nodeagent("verify"); ok || !strings.Contains(out, configPath) {
			t.Errorf("verify printed:\n%s", out)
		}

		// A boot puts config.toml back in the same way.
		if out := n.applyLayers(); !strings.Contains(out, "99-nvidia.toml has no effect") {
			t.Errorf("nodeagent printed:\n%s", out)
		}
		wantGPUs("restored")
		wantUnasked(t, upstream)
	})
}
