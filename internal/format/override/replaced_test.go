package override_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/nodeagent/nodeagent/internal/format/override"
	"github.com/nodeagent/nodeagent/internal/host/tree"
	"github.com/nodeagent/nodeagent/internal/host/treetest"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/paths"
	"github.com/nodeagent/nodeagent/pkg/containerd"
	"github.com/nodeagent/nodeagent/pkg/node"
)

const (
	cri = `plugins."io.containerd.grpc.v1.cri"`
	old = "the /etc/containerd/config.toml that nodeagent replaces "
)

func rendered(t *testing.T, c containerd.Config, version string) (state desired.State) {
	list, err := c.Files(node.Machine{ContainerdVersion: version})
	if err != nil {
		t.Fatal(err)
	}
	for _, f := range list {
		state.Files = append(state.Files, desired.File{Path: f.Path, Content: f.Content})
	}
	return state
}

// wantRemarks gives each remark's start, in order.
func wantRemarks(t *testing.T, state desired.State, theirs files, want ...string) {
	t.Helper()
	dir := t.TempDir()
	for name, content := range theirs {
		treetest.Write(t, dir, name, 0o600, content)
	}
	got := override.Find(tree.New(dir), override.Live{}, state)
	text := fmt.Sprint(got)
	if len(got.Remarks) != len(want) || len(got.Overrides) > 0 || strings.Contains(text, secret) {
		t.Fatalf("got %s, want %q", text, want)
	}
	for i, p := range got.Remarks {
		if !strings.HasPrefix(p.String(), want[i]) {
			t.Errorf("got  %s\nwant %s", p, want[i])
		}
	}
}

func TestEveryLostSettingIsNamed(t *testing.T) {
	wantRemarks(t, rendered(t, containerd.Config{}, "2.1.0"), files{paths.ContainerdConfig: `
		version = 2
		oom_score = -999
		disabled_plugins = []
		metrics.address = "127.0.0.1:1338"
		[plugins."a.plugin.of.the.future"]
		token = "` + secret + `"
		` + secret + ` = 1
		[` + cri + `]
		enable_cdi = true
		enable_unprivileged_ports = false
		registry.config_path = "/etc/containerd/certs.d"
		registry.configs."r.example".auth = {username = "u", password = "` + secret + `"}
		registry.configs."u:` + secret + `@s.example".tls.insecure_skip_verify = true
		[` + cri + `.containerd.runtimes.runc]
		runtime_type = "io.containerd.runc.v2"
		base_runtime_spec = "/etc/containerd/base.json"
		options = {SystemdCgroup = true, BinaryName = ""}`},
		"warning: "+old+`has credentials for "r.example"`,
		"warning: "+old+`has settings that the new one lacks or changes: metrics.address, plugins."a.plugin.of.the.future".token, `+
			`plugins."a.plugin.of.the.future".<redacted>, `+
			`containerd.runtimes.runc.base_runtime_spec, enable_cdi, enable_unprivileged_ports, registry.configs."<redacted>@s.example".tls.insecure_skip_verify`+"\n")
}

func TestLossesThatBreakANodeGetAdvice(t *testing.T) {
	state := rendered(t, containerd.Config{Registries: map[string]containerd.Registry{"kept.example": {}}}, "1.7.0")
	wantRemarks(t, state, files{"/etc/containerd/conf.d/gpu.toml": "", paths.ContainerdConfig: `
		imports = ["/etc/containerd/conf.d/*.toml", "more.toml"]
		root = "/mnt/containerd"
		[plugins."io.containerd.cri.v1.images"]
		snapshotter = "zfs"
		[` + cri + `]
		containerd.snapshotter = "overlayfs"
		containerd.runtimes = {runc = {}, kata.options = {ConfigPath = "/k", Other = 1}}
		cni = {bin_dir = "/cni", bin_dirs = ["/opt/cni/bin/"], conf_dir = "/net.d"}
		[` + cri + `.registry.mirrors]
		"docker.io".endpoint = ["https://registry-1.docker.io"]
		"kept.example".endpoint = ["https://m.example"]
		"quay.io".endpoint = ["https://u:` + secret + `@m.example"]`},
		"note: "+old+"imports /etc/containerd/conf.d",
		"warning: "+old+`imports "more.toml"`,
		"warning: "+old+`keeps images and containers in "/mnt/containerd"`,
		"warning: "+old+`has the snapshotter "zfs"`,
		"warning: "+old+`looks for CNI plugins in "/cni"`,
		"warning: "+old+`looks for CNI configs in "/net.d"`,
		"warning: "+old+`has the runtime "kata"`,
		"warning: "+old+`has mirrors for "quay.io"`,
		"warning: /etc/containerd/conf.d/gpu.toml has no effect")
	wantRemarks(t, state, files{paths.ContainerdConfig: "password = " + secret}, "warning: "+old+"cannot be parsed")
}

func TestAConfigAtAnotherPathIsReplacedToo(t *testing.T) {
	wantRemarks(t, rendered(t, containerd.Config{}, "2.1.0"), files{
		usr + "containerd.service":             "[Service]\nExecStart=/usr/bin/containerd --config ${CONTAINERD_CONFIG}",
		etc + "containerd.service.d/10-x.conf": "[Service]\nEnvironment=CONTAINERD_CONFIG=/etc/mine.toml",
		"/etc/mine.toml":                       "metrics.address = ':1338'",
	}, "warning: the /etc/mine.toml that nodeagent replaces has settings that the new one lacks or changes: metrics.address\n")
}

func TestTheSameSettingsInAnotherConfigVersionAreNoLoss(t *testing.T) {
	c := containerd.Config{DiscardUnpackedLayers: true, EnableSELinux: true, MaxConcurrentDownloads: 7, Runtimes: map[string]containerd.Runtime{"nvidia": {Binary: "/bin/nv"}}}
	for from, to := range map[string]string{"1.7.0": "2.1.0", "2.1.0": "1.7.0"} {
		theirs := files{}
		for _, f := range rendered(t, c, from).Files {
			_, theirs[f.Path], _ = strings.Cut(string(f.Content), "\n") // without the header
		}
		wantRemarks(t, rendered(t, c, to), theirs)
	}
}

func TestASettingThatIsPassedThroughIsNoLoss(t *testing.T) {
	c := containerd.Config{Config: map[string]json.RawMessage{
		"plugins": json.RawMessage(`{"io.containerd.grpc.v1.cri": {"containerd": {"snapshotter": "zfs"}, "cni": {"conf_dir": "/ours"}}}`),
	}}
	wantRemarks(t, rendered(t, c, "2.1.0"), files{paths.ContainerdConfig: "[" + cri + "]\ncontainerd.snapshotter = 'zfs'\ncni.conf_dir = '/etc/cni/net.d'"},
		"warning: "+old+"has settings that the new one lacks or changes: cni.conf_dir\n")
}
