package contract

import (
	"io/fs"
	"maps"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/nodeagent/nodeagent/internal/cli"
	"github.com/nodeagent/nodeagent/internal/config"
	"github.com/nodeagent/nodeagent/internal/format/kubeletflags"
	"github.com/nodeagent/nodeagent/internal/host/treetest"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

// refusedNode unpacks a joined node on which the first release applied a config that is now refused.
func refusedNode(t *testing.T) string {
	dir := t.TempDir()
	for _, f := range txtar.Parse([]byte(read(t, "testdata/release1-node.txtar"))).Files {
		kind, name, _ := strings.Cut(f.Name, " ")
		octal, unended := strings.CutSuffix(kind, "-unended")
		content := string(f.Data)
		if unended || kind == "link" {
			content = strings.TrimSuffix(content, "\n")
		}
		if mode, err := strconv.ParseUint(octal, 8, 32); err == nil {
			treetest.Write(t, dir, name, fs.FileMode(mode), content)
		} else {
			treetest.Link(t, dir, name, content)
		}
	}
	return dir
}

func TestRelease1NodeOutlivesTodaysChecks(t *testing.T) {
	dir := refusedNode(t)
	// The refused sections are hardening, auditd and disks.
	refused := func() treetest.Tree {
		files := treetest.Read(t, dir)
		maps.DeleteFunc(files, func(name, _ string) bool {
			return !strings.HasPrefix(name, "/etc/audit") && !strings.Contains(name, "sysctl") && !strings.Contains(name, "sysext") &&
				!strings.HasSuffix(name, ".mount") && !strings.HasSuffix(name, "disks.conf")
		})
		return files
	}
	before := refused()
	want := func(code int, said string, args ...string) {
		t.Helper()
		var out strings.Builder
		if got := cli.Main(append(args, "--root", dir), nil, &out, &out); got != code || !strings.Contains(out.String(), said) {
			t.Fatalf("%v: exit %d, want %d and %q:\n%s", args, got, code, said, &out)
		}
		if diff := cmp.Diff(before, refused()); diff != "" {
			t.Fatalf("%v changes the refused sections' files:\n%s", args, diff)
		}
	}
	on := func(cpus, kubelet string, args ...string) []string {
		return append(args, "--cpus", cpus, "--memory=16Gi", "--kubelet-version", kubelet, "--containerd-version=1.7")
	}
	wantKubelet := func(file, text string, present bool) {
		t.Helper()
		if content := read(t, dir+file); strings.Contains(content, text) != present {
			t.Errorf("want %s in %s: %t, got:\n%s", text, file, present, content)
		}
	}
	warning := "warning: " + string(fault.ConfigInvalid)

	want(cli.ExitRefused, "3 errors", on("4", "1.34", "apply")...)
	wantKubelet(kubeletflags.EnvFile, "--pod-infra-container-image", true)
	want(cli.ExitOK, "the kubelet is 1.35 now", on("4", "1.35", "hook", "pre-kubelet")...)
	wantKubelet(kubeletflags.StartEnvFile, "--pod-infra-container-image", false)

	want(cli.ExitOK, warning, on("4", "1.35", "rollback")...)
	wantKubelet(kubeletflags.ConfigFile, `"maxPods": 50`, true)
	wantKubelet(kubeletflags.EnvFile, "--pod-infra-container-image", false)
	want(cli.ExitOK, string(fault.Held), on("4", "1.35", "hook", "boot")...)

	dir = refusedNode(t)
	want(cli.ExitOK, "", "hook", "teleport-init")
	want(cli.ExitOK, warning, on("16", "1.34", "hook", "boot")...)
	wantKubelet(kubeletflags.ConfigFile, `"cpu": "150m"`, true)
	want(cli.ExitOK, "", "hook", "post-kubeadm")
	want(cli.ExitOK, warning, on("16", "1.34", "verify")...)
	want(cli.ExitOK, string(fault.ConfigInvalid), on("16", "1.34", "status")...)

	// What was kept is still nodeagent's own, and goes with the config that asked for it.
	treetest.Write(t, dir, config.DefaultFile, 0o600, "apiVersion: nodeagent/v1\nkind: NodeConfig\n")
	nodeagent(t, cli.ExitOK, on("16", "1.34", "apply", "--root", dir)...)
	for _, name := range []string{"var-lib-containerd.mount", "systemd-sysext.service"} {
		if _, had := before["/etc/systemd/system/"+name]; !had {
			t.Errorf("the old node lacks %s", name)
		}
		if _, err := os.Lstat(dir + "/etc/systemd/system/" + name); err == nil {
			t.Errorf("%s is left", name)
		}
	}
}
