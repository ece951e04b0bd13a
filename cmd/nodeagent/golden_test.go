package main

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/nodeagent/nodeagent/internal/host/treetest"
)

const worker = "../../examples/worker.yaml"

// image returns a Flatcar-like tree with the examples' secrets.
func image(t *testing.T) string {
	dir := treetest.Image(t)
	treetest.Write(t, dir, "/etc/nodeagent/secrets/mirror-password", 0o600, "example-password\n")
	treetest.Write(t, dir, "/etc/nodeagent/secrets/teleport-token", 0o600, "example-token\n")
	return dir
}

// command runs nodeagent, which testscript has put on PATH, on a 4-core tree.
func command(dir, name string, args ...string) *exec.Cmd {
	return exec.Command("nodeagent", append([]string{name, "--root", dir, "--cpus", "4", "--memory", "16372856Ki"}, args...)...)
}

func run(t *testing.T, cmd *exec.Cmd, wantCode int) (output string) {
	t.Helper()
	var out bytes.Buffer
	cmd.Stdout, cmd.Stderr = &out, &out
	if err := cmd.Run(); err != nil && !errors.As(err, new(*exec.ExitError)) || cmd.ProcessState.ExitCode() != wantCode {
		t.Fatalf("%v: %v, want exit %d:\n%s", cmd.Args, err, wantCode, &out)
	}
	return out.String()
}

func TestWholeNodes(t *testing.T) {
	for name, flags := range map[string][]string{
		"worker":        nil,
		"control-plane": {"--kubelet-version", "1.35", "--containerd-version", "2.2"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := image(t)
			treetest.Write(t, dir, "/etc/kubeadm.yml", 0o600, "kind: InitConfiguration\n")
			run(t, command(dir, "apply", append(flags, "-c", "../../examples/"+name+".yaml")...), 0)
			got, golden := treetest.Read(t, dir).String(), "testdata/"+name+".golden"
			if *update {
				treetest.Write(t, ".", golden, 0o644, got)
			}
			want, err := os.ReadFile(golden)
			if diff := cmp.Diff(string(want), got); err != nil || diff != "" {
				t.Errorf("%v; if this is meant, run the test with -update (-want +got):\n%s", err, diff)
			}
		})
	}
}
