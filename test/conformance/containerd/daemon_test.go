//go:build conformance && linux

package containerd_test

import (
	"encoding/json"
	"strings"
	"testing"

	criapi "k8s.io/cri-api/pkg/apis/runtime/v1"
)

// effective is the part of CRI's own account of its config that all releases share.
type effective struct {
	Containerd struct {
		DefaultRuntimeName string
		Runtimes           map[string]struct {
			RuntimeType, RuntimePath, BaseRuntimeSpec string
			PodAnnotations                            []string
			Options                                   struct {
				BinaryName, ConfigPath, TypeURL string
				SystemdCgroup, NoNewKeyring     bool
				Limits                          struct{ Sizes []int }
			}
		}
	}
	EnableSelinux bool
	EnableCDI     *bool
	CNI           struct {
		ConfDir    string
		MaxConfNum int
	}
	DrainExecSyncIOTimeout string
}

func (n *node) effective() effective {
	n.t.Helper()
	status, err := criapi.NewRuntimeServiceClient(n.conn).Status(n.t.Context(), &criapi.StatusRequest{Verbose: true})
	must(n.t, err)
	var config effective
	must(n.t, json.Unmarshal([]byte(status.Info["config"]), &config))
	return config
}

// wantKeysKnown relies on 2.x, which logs a key that it ignores; 1.7 says nothing.
func (n *node) wantKeysKnown() {
	n.t.Helper()
	for line := range strings.Lines(n.read("/log")) {
		if strings.Contains(line, "unknown key") {
			n.t.Error(line)
		}
	}
}

func TestExampleWorker(t *testing.T) {
	eachRelease(t, func(t *testing.T, n *node) {
		n.write("/etc/nodeagent/secrets/mirror-password", "password\n")
		n.write("/etc/nodeagent/secrets/teleport-token", "token\n")
		n.applyFile("../../../examples/worker.yaml")
		n.start()
		n.wantKeysKnown()
		config := n.effective().Containerd
		if runc := config.Runtimes["runc"]; config.DefaultRuntimeName != "runc" || runc.RuntimeType != "io.containerd.runc.v2" || !runc.Options.SystemdCgroup {
			t.Errorf("runtimes: %+v", config)
		}
	})
}

func TestRuntimesAndOptions(t *testing.T) {
	eachRelease(t, func(t *testing.T, n *node) {
		n.apply(`
			defaultRuntime: nvidia
			runtimes:
				nvidia: {binary: /usr/bin/nvidia-container-runtime}
				kata: {type: io.containerd.kata.v2, configPath: /etc/kata.toml, podAnnotations: [io.katacontainers.*], privilegedWithoutHostDevices: true}
				gvisor: {type: io.containerd.runsc.v1, configPath: /etc/runsc.toml}
			maxConcurrentDownloads: 7
			discardUnpackedLayers: true
			enableSELinux: true`)
		n.start()
		n.wantKeysKnown()
		config := n.effective()
		runtimes := config.Containerd.Runtimes
		nvidia, kata := runtimes["nvidia"], runtimes["kata"]
		if config.Containerd.DefaultRuntimeName != "nvidia" || !config.EnableSelinux || !runtimes["runc"].Options.SystemdCgroup ||
			nvidia.Options.BinaryName != "/usr/bin/nvidia-container-runtime" || !nvidia.Options.SystemdCgroup ||
			runtimes["gvisor"].Options.TypeURL != "io.containerd.runsc.v1.options" ||
			kata.RuntimeType != "io.containerd.kata.v2" || kata.Options.ConfigPath != "/etc/kata.toml" || len(kata.PodAnnotations) != 1 {
			t.Errorf("effective config: %+v", config)
		}
	})
}

func TestPauseImageIsPinnedAndPulledWithTheNodesCredentials(t *testing.T) {
	eachRelease(t, func(t *testing.T, n *node) {
		n.serve(server{name: "private.test", user: "u", password: "secret", bearer: true})
		// Without a tag, the image is stored under a name that differs from this one.
		n.apply(`
			sandboxImage: private.test/pause
			registries:
				private.test: {TRUST, credentials: {username: u, password: secret}}`)
		n.start()
		for image, pinned := range map[string]bool{"private.test/pause": true, "private.test/app": false} {
			n.pull(image)
			status, err := criapi.NewImageServiceClient(n.conn).ImageStatus(t.Context(), &criapi.ImageStatusRequest{Image: &criapi.ImageSpec{Image: image}})
			must(t, err)
			if status.Image.Pinned != pinned {
				t.Errorf("%s: pinned is %t", image, status.Image.Pinned)
			}
		}
	})
}

func TestDropInsAreReportedAndNotRead(t *testing.T) {
	eachRelease(t, func(t *testing.T, n *node) {
		dropIn := "version = 3\n" + `[plugins."io.containerd.cri.v1.runtime".containerd.runtimes.extra]`
		if n.release == "1.7" {
			dropIn = "version = 2\n" + `[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.extra]`
		}
		n.write("/etc/containerd/conf.d/extra.toml", dropIn+"\nruntime_type = 'io.containerd.runc.v2'\n")
		n.write(configPath, "version = 2\nimports = ['/etc/containerd/conf.d/*.toml']\n")
		if out := n.apply(" {}"); !strings.Contains(out, "conf.d/extra.toml has no effect") {
			t.Errorf("nodeagent printed:\n%s", out)
		}
		n.start()
		if runtimes := n.effective().Containerd.Runtimes; len(runtimes) != 1 || !runtimes["runc"].Options.SystemdCgroup {
			t.Errorf("runtimes: %+v", runtimes)
		}
	})
}

func TestRunningWithoutCRIIsNotReady(t *testing.T) {
	eachRelease(t, func(_ *testing.T, n *node) {
		n.apply(" {}")
		plugin := map[bool]string{true: "io.containerd.grpc.v1.cri", false: "io.containerd.cri.v1.images"}[n.release == "1.7"]
		// Inline mirrors beside config_path fail the plugin, and leave the daemon up.
		n.write(configPath, n.read(configPath)+"[plugins.'"+plugin+"'.registry.mirrors.'a.test']\nendpoint = ['https://b.test']\n")
		n.launch()
		n.waitUntil("the failed plugin is named", func(err error) bool { return err != nil && strings.Contains(err.Error(), "failed to load") })
	})
}
