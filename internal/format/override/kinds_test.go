package override_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"github.com/nodeagent/nodeagent/internal/compile/pipeline"
	"github.com/nodeagent/nodeagent/internal/config"
	"github.com/nodeagent/nodeagent/internal/diagnose/diagnosetest"
	"github.com/nodeagent/nodeagent/internal/format/override"
	"github.com/nodeagent/nodeagent/internal/host/gather"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/paths"
)

// everything is laid over sections, and switches on what else renders a file.
const everything = `
profile: giantswarm
hardening: {selinux: permissive, denyModules: [sctp], ssh: false}
containerd: {rlimits: {nofile: {soft: 1024, hard: 4096}}}
memory: {hugePages: {2Mi: 64Mi}, swap: {size: 1Gi}}
trust: {certificates: {corp: {file: /x}}}
time: {servers: [ntp.test]}
files: {/etc/motd: {content: x}}
units: {a.service: {dropIns: {a.conf: ""}}}
kubelet: {acrCredentialProvider: {enabled: true}}
azure: {}
report: {node: true}
`

func TestEveryRenderedFileIsOfAKnownKind(t *testing.T) {
	loaded := config.Load([]config.Source{{Name: "a", Data: []byte(diagnosetest.Header + sections)}, {Name: "b", Data: []byte(everything)}})
	for field, value := range reflect.ValueOf(loaded.Config).Fields() {
		if value.IsZero() {
			t.Errorf("this test's config lacks the section %s, so its files are not checked", field.Name)
		}
	}
	machine := gather.Offline(gather.Stated{CPUs: 4, MemoryBytes: 16 << 30})
	machine.Azure = &facts.Azure{VMSize: "Standard_D4s_v5"}
	res := pipeline.Compile(loaded, machine, pipeline.Options{})
	if errs := res.Problems.Errors(); len(errs) > 0 {
		t.Fatal(errs)
	}
	for _, f := range slices.Concat(res.Node.Files, res.Teleport.Files) {
		if !f.Custom && !override.Covers(f.Path) {
			t.Errorf("nothing says who else could defeat %s; add its kind to kinds.go", f.Path)
		}
	}
	if override.Covers("/etc/udev/rules.d/90-nodeagent.rules") {
		t.Error("a kind that no feature renders counts as covered")
	}
}

// image returns the files of the lab's images, laid over each other.
func image(t *testing.T, layers ...string) files {
	all := files{}
	for _, layer := range layers {
		dir := "../../../test/lab/image/" + layer
		err := filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() {
				return err
			}
			content, err := os.ReadFile(name)
			all[name[len(dir):]] = string(content)
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	all["/etc/nsswitch.conf"] = "-> ../usr/share/baselayout/nsswitch.conf"
	return all
}

func TestStockImagesRaiseNoAlarm(t *testing.T) {
	flatcar := image(t, "rootfs", "sysext-containerd", "sysext-kubernetes")
	flatcar[etc+"kubelet.service.d/10-kubeadm.conf"] = remove
	flatcar[paths.ContainerdConfig] = remove

	// After the roles containerd and node of kubernetes-sigs/image-builder, for Flatcar on Azure.
	builder := image(t, "rootfs", "sysext-containerd", "image-builder")
	builder[etc+"containerd.service.d/10-opt-bin-custom.conf"] = "[Service]\nExecStartPre=mkdir -p /run/x\nExecStart=\nExecStart=/opt/bin/containerd --config /etc/containerd/config.toml"
	builder[etc+"containerd.service.d/memory-pressure.conf"] = "[Service]\nOOMScoreAdjust=-999"
	builder[etc+"containerd.service.d/http-proxy.conf"] = "[Service]\nEnvironment=HTTPS_PROXY=http://build.invalid"
	builder["/etc/sysctl.d/99-sysctl.conf"] = "net.ipv4.ip_forward=1\nvm.overcommit_memory=1\nkernel.panic=10\nkernel.panic_on_oops=1\n" +
		"fs.inotify.max_user_instances=8192\nfs.inotify.max_user_watches=524288"
	builder[paths.ContainerdConfig] = `version = 2
		imports = ["/etc/containerd/conf.d/*.toml"]
		[` + cri + `]
		sandbox_image = "registry.k8s.io/pause:3.10"
		registry = {config_path = "/etc/containerd/certs.d", headers.X-Meta-Source-Client = ["azure/capz"]}
		containerd.runtimes.runc = {runtime_type = "io.containerd.runc.v2", options.SystemdCgroup = true}`

	for name, theirs := range map[string]files{"Flatcar": flatcar, "image-builder": builder} {
		n := diagnosetest.New(t, sections)
		theirs.put(t, n)
		for _, when := range []string{"before", "after"} {
			snapshot := n.Snapshot()
			got := snapshot.Resolved.Others
			if !snapshot.Compiled() || len(got.Overrides) > 0 || slices.ContainsFunc(got.Remarks, func(p diag.Problem) bool { return p.Severity != diag.Note }) {
				t.Errorf("%s, %s apply: got %+v", name, when, got)
			}
			n.Apply(sections)
		}
	}
}
