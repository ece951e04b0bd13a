package helmimport

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"maps"
	"net/url"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
	"go.yaml.in/yaml/v3"

	"github.com/nodeagent/nodeagent/internal/format/envfile"
	"github.com/nodeagent/nodeagent/internal/format/kubeletflags"
	"github.com/nodeagent/nodeagent/internal/model/spec"
)

// TestImportMatchesWhatHelmRendered reads the chart's files and nodeagent's with the same code.
func TestImportMatchesWhatHelmRendered(t *testing.T) {
	dir := cmp.Or(os.Getenv("NODEAGENT_SHARED"), "../../../shared") + "/manifests/"
	if _, err := os.Stat(dir); err != nil {
		t.Skip("no real manifests:", err)
	}
	values, err := os.ReadFile(dir + "cluster-azure.values.yaml")
	must(t, err)
	for _, version := range ChartVersions() {
		manifests, err := os.ReadFile(dir + "cluster-azure-" + version + ".yaml")
		must(t, err)
		for kind, opts := range map[string]Options{
			"KubeadmConfigTemplate": {ChartVersion: version, Pool: "def00"},
			"KubeadmControlPlane":   {ChartVersion: version, ControlPlane: true},
		} {
			t.Run(version+" "+kind, func(t *testing.T) {
				chart, chartFiles := findBootstrap(t, manifests, kind)
				l, _ := imported(t, opts, string(values))
				result, files := render(t, l)

				equal(t, "containerd", readContainerd(t, files), readContainerd(t, chartFiles))
				equal(t, "Teleport", readTeleport(t, files), readTeleport(t, chartFiles))
				equal(t, "the kubelet's config", readKubelet(t, files, kubeletflags.ConfigDir+"/"), readKubelet(t, chartFiles, "/etc/kubernetes/patches/kubelet"))
				equal(t, "labels", result.Kubelet.Labels, chart.labels(t))
				equal(t, "taints", l.Config.Node.Taints, chart.Join.Registration.Taints)

				proxy := submatches(`Environment="(.+)"`, chartFiles["/etc/systemd/system/containerd.service.d/http-proxy.conf"])
				equal(t, "the chart's proxy variables", len(proxy), 6)
				for _, variable := range proxy {
					name, want, _ := strings.Cut(variable, "=")
					got, _ := envfile.Lookup(result.Proxy, name)
					for entry := range strings.SplitSeq(want, ",") {
						contains(t, ","+got+",", ","+entry+",")
					}
				}
			})
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type bootstrap struct {
	Files []struct {
		Path, Content string
		From          struct{ Secret struct{ Name, Key string } } `yaml:"contentFrom"`
	}
	Join struct {
		Registration struct {
			Args   yaml.Node `yaml:"kubeletExtraArgs"`
			Taints []spec.Taint
		} `yaml:"nodeRegistration"`
	} `yaml:"joinConfiguration"`
}

// findBootstrap returns an object's bootstrap config and the content of its files.
func findBootstrap(t *testing.T, manifests []byte, kind string) (found bootstrap, files map[string]string) {
	type object struct {
		Kind     string
		Metadata struct{ Name string }
		Data     map[string]string
		Spec     struct {
			ControlPlane *bootstrap `yaml:"kubeadmConfigSpec"`
			Template     struct{ Spec *bootstrap }
		}
	}
	secrets := map[string]map[string]string{}
	for decoder := yaml.NewDecoder(bytes.NewReader(manifests)); ; {
		var o object
		if decoder.Decode(&o) != nil {
			break
		}
		switch o.Kind {
		case "Secret":
			secrets[o.Metadata.Name] = o.Data
		case kind:
			found = *cmp.Or(o.Spec.ControlPlane, o.Spec.Template.Spec)
		}
	}
	files = map[string]string{}
	for _, f := range found.Files {
		content, err := base64.StdEncoding.DecodeString(cmp.Or(f.Content, secrets[f.From.Secret.Name][f.From.Secret.Key]))
		must(t, err)
		files[f.Path] = string(content)
	}
	return found, files
}

func (b bootstrap) labels(t *testing.T) map[string]string {
	args := map[string]string{}
	var list []struct{ Name, Value string } // v1beta2
	if b.Join.Registration.Args.Decode(&list) != nil {
		must(t, b.Join.Registration.Args.Decode(&args))
	}
	for _, arg := range list {
		args[arg.Name] = arg.Value
	}
	return kubeletflags.Pairs(strings.ReplaceAll(args["node-labels"], "${COREOS_AZURE_IPV4_DYNAMIC}", "10.0.16.4"))
}

type containerdFiles struct {
	Pause    string
	SELinux  bool
	Binaries map[string]string
	// Mirrors has each registry's endpoints in the order tried, and Logins each host's USER:PASSWORD in base64.
	Mirrors map[string][]string
	Logins  map[string]string
}

func readContainerd(t *testing.T, files map[string]string) containerdFiles {
	var daemon struct {
		Plugins map[string]struct {
			Pause      string `toml:"sandbox_image"`
			SELinux    bool   `toml:"enable_selinux"`
			Containerd struct {
				Runtimes map[string]struct{ Options struct{ BinaryName string } }
			}
			Registry struct {
				Mirrors map[string]struct{ Endpoint []string }
				Configs map[string]struct {
					Auth struct{ Auth, Username, Password string }
				}
			}
		}
	}
	must(t, toml.Unmarshal([]byte(files["/etc/containerd/config.toml"]), &daemon))
	cri := daemon.Plugins["io.containerd.grpc.v1.cri"]
	c := containerdFiles{cri.Pause, cri.SELinux, map[string]string{}, map[string][]string{}, map[string]string{}}
	for name, runtime := range cri.Containerd.Runtimes {
		c.Binaries[name] = runtime.Options.BinaryName
	}
	for host, login := range cri.Registry.Configs {
		c.Logins[host] = cmp.Or(login.Auth.Auth, base64.StdEncoding.EncodeToString([]byte(login.Auth.Username+":"+login.Auth.Password)))
	}
	for name, mirror := range cri.Registry.Mirrors {
		c.Mirrors[name] = append(mirror.Endpoint, "https://"+name)
	}
	for name, text := range files {
		if path.Base(name) != "hosts.toml" {
			continue
		}
		var hosts struct {
			Server string
			Host   map[string]struct {
				Header struct{ Authorization []string }
			}
		}
		must(t, toml.Unmarshal([]byte(text), &hosts))
		c.Mirrors[path.Base(path.Dir(name))] = append(submatches(`(?m)^\[host\."(.+)"\]$`, text), hosts.Server)
		for endpoint, host := range hosts.Host {
			for _, header := range host.Header.Authorization {
				u, err := url.Parse(endpoint)
				must(t, err)
				c.Logins[u.Host] = strings.TrimPrefix(header, "Basic ")
			}
		}
	}
	for name, endpoints := range c.Mirrors {
		if i := slices.Index(endpoints, "https://docker.io"); i >= 0 {
			endpoints[i] = "https://registry-1.docker.io"
		}
		c.Mirrors[name] = slices.Compact(endpoints)
	}
	return c
}

type teleportFile struct {
	Teleport struct {
		Proxy   string `yaml:"proxy_server"`
		DataDir string `yaml:"data_dir"`
		Join    struct {
			Method string
			Token  string `yaml:"token_name"`
		} `yaml:"join_params"`
	}
	SSH struct {
		Labels   map[string]string
		Commands []struct{ Name string }
	} `yaml:"ssh_service"`
}

func readTeleport(t *testing.T, files map[string]string) (file teleportFile) {
	must(t, yaml.Unmarshal([]byte(files["/etc/teleport.yaml"]), &file))
	return file
}

// readKubelet returns the fields that docs/migration.md does not list as changing, each as JSON.
func readKubelet(t *testing.T, files map[string]string, prefix string) map[string]string {
	fields := map[string]any{}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if strings.HasPrefix(name, prefix) {
			must(t, yaml.Unmarshal([]byte(files[name]), &fields))
		}
	}
	kept := map[string]string{}
	for _, name := range []string{
		"allowedUnsafeSysctls", "evictionMaxPodGracePeriod", "featureGates", "kernelMemcgNotification", "protectKernelDefaults",
		"serializeImagePulls", "systemReserved",
	} {
		text, err := json.Marshal(fields[name])
		must(t, err)
		kept[name] = string(text)
	}
	if kept["systemReserved"] == "null" {
		t.Fatalf("no kubelet config at %s", prefix)
	}
	return kept
}
