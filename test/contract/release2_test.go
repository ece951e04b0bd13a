package contract

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/nodeagent/nodeagent/internal/cli"
	"github.com/nodeagent/nodeagent/internal/engine/state"
	"github.com/nodeagent/nodeagent/internal/host/treetest"
	"github.com/nodeagent/nodeagent/internal/model/paths"
)

// The files in release2 were written by the second release, and are never regenerated. Its state is that of
// config.yaml applied to a tree with a containerd config of its own, after a rollout has given the indexer
// the token second-token.
const release2 = "testdata/release2/"

func release2Machine(dir string, args ...string) []string {
	return append(args, "--root", dir, "--cpus=4", "--memory=16Gi", "--kubelet-version=1.34", "--containerd-version=2.2")
}

func wantToken(t *testing.T, dir, token string) {
	t.Helper()
	if got := read(t, dir+"/etc/indexer.token"); got != token+"\n" {
		t.Errorf("the token is %q, want %s", got, token)
	}
}

func TestRelease2StateOpensWhole(t *testing.T) {
	wantWhole(t, oldNode(t, release2), state.Node.State)
}

func TestRelease2RolloutBoots(t *testing.T) {
	dir := oldNode(t, release2)
	treetest.Write(t, dir, "/etc/nodeagent/secrets/mirror-password", 0o600, "first-password\n")
	nodeagent(t, cli.ExitOK, release2Machine(dir, "hook", "boot")...)
	wantToken(t, dir, "second-token")
}

func TestRelease2LastGoodConfigBoots(t *testing.T) {
	dir := oldNode(t, release2)
	if err := os.Remove(dir + paths.Rollout); err != nil {
		t.Fatal(err)
	}
	nodeagent(t, cli.ExitFailed, release2Machine(dir, "hook", "boot")...)
	wantToken(t, dir, "second-token")
}

func TestRelease2RollsBack(t *testing.T) {
	dir := oldNode(t, release2)
	nodeagent(t, cli.ExitOK, release2Machine(dir, "rollback")...)
	wantToken(t, dir, "first-token")
}

func TestRelease2ConfigRendersTheSameBytes(t *testing.T) {
	binary := []string{"--binary-url=https://downloads.example.com/nodeagent", "--binary-sha512=" + strings.Repeat("0", 128)}
	for name, args := range map[string][]string{
		"capi":       slices.Concat([]string{"render", "capi", "--secret-name=shop-node"}, binary),
		"ignition":   slices.Concat([]string{"render", "ignition"}, binary),
		"cloud-init": slices.Concat([]string{"render", "cloud-init"}, binary),
		"rollout":    {"render", "rollout", "--secret-name=shop-node", "--selector=pool=search"},
		"inject":     slices.Concat([]string{"inject", "--secret-name=shop-node", release2 + "cluster.yaml"}, binary),
	} {
		got := nodeagent(t, cli.ExitOK, append(args, "-c", release2+"config.yaml", "--kubelet-version=1.34")...)
		if diff := cmp.Diff(read(t, release2+"render/"+name), string(got)); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}
