//go:build release

// Package release tries what make dist has built, away from the checkout.
package release

import (
	"bytes"
	"debug/elf"
	"debug/macho"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/nodeagent/nodeagent/internal/host/treetest"
)

const repo = "../.."

func run(t *testing.T, dir string, args ...string) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%s%s", args, err, out, &stderr)
	}
	return strings.TrimSpace(string(out))
}

func abs(t *testing.T, name string) string {
	name, err := filepath.Abs(name)
	if err != nil {
		t.Fatal(err)
	}
	return name
}

func unpack(t *testing.T, platform string) string {
	dir := t.TempDir()
	run(t, dir, "tar", "xf", abs(t, repo+"/dist/nodeagent-"+platform+".tar.gz"))
	return dir
}

// mainJob injects and applies the archive's examples with the command given, and returns the node.
func mainJob(t *testing.T, archive string, nodeagent ...string) treetest.Tree {
	t.Helper()
	root := t.TempDir()
	treetest.Write(t, root, "/etc/nodeagent/secrets/mirror-password", 0o600, "p")
	treetest.Write(t, root, "/etc/nodeagent/secrets/teleport-token", 0o600, "t")
	run(t, archive, append(nodeagent, "apply", "-c", "examples/worker.yaml", "--root", root, "--cpus=4", "--memory=16372856Ki")...)
	if out := run(t, archive, append(nodeagent, "inject", "-c", "examples/inject/fleet.yaml", "examples/inject/cluster.yaml")...); !strings.Contains(out, "/etc/nodeagent/gate.sh") {
		t.Errorf("the manifests lack nodeagent:\n%s", out)
	}
	if commit := run(t, repo, "git", "rev-parse", "HEAD"); !strings.Contains(run(t, archive, append(nodeagent, "version")...), commit) {
		t.Errorf("version does not report %s", commit)
	}
	node := treetest.Read(t, root)
	if !strings.Contains(node["/etc/kubernetes/kubelet.conf.d/50-nodeagent.conf"], "2014Mi") {
		t.Errorf("the node is not configured:\n%s", node)
	}
	return node
}

func TestEveryWayToInstallGivesTheSameNode(t *testing.T) {
	amd64 := unpack(t, "linux-amd64")
	want := mainJob(t, amd64, "./nodeagent")

	t.Run("arm64 under emulation", func(t *testing.T) {
		if diff := cmp.Diff(want, mainJob(t, unpack(t, "linux-arm64"), "qemu-aarch64", "./nodeagent")); diff != "" {
			t.Error(diff)
		}
	})
	t.Run("go install from a clone", func(t *testing.T) {
		clone, bin := t.TempDir(), t.TempDir()
		run(t, ".", "git", "clone", "-q", "file://"+abs(t, repo), clone)
		if strings.Contains(run(t, clone, "go", "mod", "edit", "-json"), `"Old"`) {
			t.Error("go.mod has a replace")
		}
		run(t, clone, "env", "GOBIN="+bin, "GOFLAGS=-buildvcs=auto", "go", "install", "./cmd/nodeagent")
		if err := os.RemoveAll(clone); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, mainJob(t, amd64, bin+"/nodeagent")); diff != "" {
			t.Error(diff)
		}
	})
}

func TestTheArchiveHasHelmsAndKustomizesFiles(t *testing.T) {
	run(t, unpack(t, "linux-amd64")+"/packaging", "test", "-x", "helm/post-renderer", "-a", "-f", "helm/plugin.yaml", "-a", "-f", "kustomize/nodeagent.yaml")
}

func TestSumsCoverEveryArtifact(t *testing.T) {
	checked := run(t, repo+"/dist", "sha512sum", "--check", "--strict", "SHA512SUMS")
	for _, name := range []string{
		"linux-amd64.tar.gz", "linux-arm64.tar.gz", "darwin-amd64.tar.gz", "darwin-arm64.tar.gz",
		"linux-amd64.gz", "linux-arm64.gz", "linux-amd64.raw", "linux-arm64.raw", "schema.json",
	} {
		if !strings.Contains(checked, name+": OK") {
			t.Errorf("no sum for %s in:\n%s", name, checked)
		}
	}
}

func TestBinariesAreStaticAndSmall(t *testing.T) {
	for _, arch := range []string{"amd64", "arm64"} {
		binary := unpack(t, "linux-"+arch) + "/nodeagent"
		file, err := elf.Open(binary)
		if err != nil {
			t.Fatal(err)
		}
		if file.Section(".interp") != nil || file.Close() != nil {
			t.Errorf("%s is not static", arch)
		}
		for name, limit := range map[string]int64{binary: 20e6, repo + "/dist/nodeagent-linux-" + arch + ".gz": 7e6} {
			if info, err := os.Stat(name); err != nil {
				t.Error(err)
			} else if info.Size() > limit {
				t.Errorf("%s has %d bytes, more than %d", name, info.Size(), limit)
			}
		}
		if mac, err := macho.Open(unpack(t, "darwin-"+arch) + "/nodeagent"); err != nil || mac.Close() != nil {
			t.Errorf("darwin-%s: %v", arch, err)
		}
	}
}

func TestTheBinaryHasItsLibraries(t *testing.T) {
	modules := run(t, unpack(t, "linux-amd64"), "go", "version", "-m", "nodeagent")
	for _, module := range []string{"coreos/go-systemd/v22", "pelletier/go-toml/v2", "containerd/containerd", "flatcar/ignition", "shirou/gopsutil/v3"} {
		if !strings.Contains(modules, "\tgithub.com/"+module+"\t") {
			t.Errorf("no %s in:\n%s", module, modules)
		}
	}
}

// The second build is of a copy in another place, at a later time.
func TestReleaseIsReproducible(t *testing.T) {
	elsewhere := t.TempDir()
	run(t, repo, "sh", "-c", `{ git ls-files -z --cached --others --exclude-standard; printf '.git\0'; } | xargs -0 cp -R --parents -t "$0"`, elsewhere)
	run(t, elsewhere, "make", "dist")
	if diff := cmp.Diff(run(t, repo, "cat", "dist/SHA512SUMS"), run(t, elsewhere, "cat", "dist/SHA512SUMS")); diff != "" {
		t.Error(diff)
	}
}
