package contract

import (
	"bytes"
	"encoding/base64"
	"errors"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"
	"github.com/google/go-cmp/cmp"

	"github.com/nodeagent/nodeagent/internal/agent/report"
	"github.com/nodeagent/nodeagent/internal/cli"
	"github.com/nodeagent/nodeagent/internal/config"
	"github.com/nodeagent/nodeagent/internal/engine/state"
	"github.com/nodeagent/nodeagent/internal/feature"
	"github.com/nodeagent/nodeagent/internal/feature/featuretest"
	"github.com/nodeagent/nodeagent/internal/host/tree"
	"github.com/nodeagent/nodeagent/internal/host/treetest"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/pkg/teleport"
)

// The files in format1 were written by the first release, and are never regenerated. Its state is that of
// config.yaml applied to a tree with a containerd config of its own, and then applied again with
// --set-secret giving the password second-password.
const format1 = "testdata/format1/"

func nodeagent(t *testing.T, wantCode int, args ...string) []byte {
	t.Helper()
	var stdout, stderr bytes.Buffer
	if code := cli.Main(args, nil, &stdout, &stderr); code != wantCode {
		t.Fatalf("%v: exit %d, want %d:\n%s", args, code, wantCode, &stderr)
	}
	return stdout.Bytes()
}

func read(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// oldNode returns a joined node with a release's state, and a config that is broken.
func oldNode(t *testing.T, release string) string {
	dir := t.TempDir()
	if err := os.CopyFS(dir+state.Home, os.DirFS(release+"state")); err != nil {
		t.Fatal(err)
	}
	treetest.Write(t, dir, facts.KubeletKubeconfig, 0o600, "")
	treetest.Write(t, dir, config.DefaultFile, 0o600, "broken: [")
	return dir
}

func wantPassword(t *testing.T, dir, password string) {
	t.Helper()
	if got := read(t, dir+"/etc/containerd/config.toml"); !strings.Contains(got, password) {
		t.Errorf("no %s in:\n%s", password, got)
	}
}

func TestFormat1StateOpensWhole(t *testing.T) {
	wantWhole(t, oldNode(t, format1), state.Node.State, state.Teleport.State)
}

func wantWhole(t *testing.T, dir string, names ...string) {
	t.Helper()
	for _, name := range names {
		record, _, err := state.Read(tree.New(dir), name)
		if err != nil {
			t.Fatal(err)
		}
		// Once there is a format 2, this becomes a comparison with what the migration must give.
		if diff := cmp.Diff(read(t, dir+name), string(state.Encode(record))); diff != "" {
			t.Errorf("%s loses something:\n%s", name, diff)
		}
	}
	if last := report.Last(tree.New(dir)); last == nil || last.Generation != 2 {
		t.Errorf("the last run is %v", last)
	}
}

func TestFormat1LastGoodConfigBoots(t *testing.T) {
	dir := oldNode(t, format1)
	nodeagent(t, cli.ExitFailed, "hook", "boot", "--root", dir, "--cpus=4", "--memory=16Gi")
	wantPassword(t, dir, "second-password")
}

func TestFormat1RollsBack(t *testing.T) {
	dir := oldNode(t, format1)
	nodeagent(t, cli.ExitOK, "rollback", "--root", dir)
	wantPassword(t, dir, "first-password")
}

func TestFormat1JournalIsUndone(t *testing.T) {
	dir := oldNode(t, format1)
	if err := errors.Join(os.Rename(dir+state.Node.State, dir+state.Node.WAL), os.Remove(dir+state.Node.Copy)); err != nil {
		t.Fatal(err)
	}
	nodeagent(t, cli.ExitRefused, "hook", "boot", "--root", dir, "--cpus=4", "--memory=16Gi")
	wantPassword(t, dir, "first-password")
}

// A changed byte would roll every node pool that is upgraded. So the only differences are the corrections in
// testdata/corrections, each of which docs/install.md lists as an upgrade step.
func TestFormat1ConfigRendersTheSameBytes(t *testing.T) {
	for name, args := range map[string][]string{
		"ignition": {"ignition"}, "ignition-2.3": {"ignition", "--ignition-version=2.3"}, "butane": {"butane"},
		"cloud-init": {"cloud-init"}, "coreos-cloudinit": {"cloud-init", "--dialect=coreos"},
		"capi": {"capi"}, "capi-cloud-config": {"capi", "--format=cloud-config"},
	} {
		args = append([]string{"render"}, append(args, "-c", format1+"config.yaml",
			"--binary-url=https://downloads.example.com/nodeagent", "--binary-sha512="+strings.Repeat("0", 128))...)
		changed := udiff.Unified("format1/render/"+name, name, read(t, format1+"render/"+name), string(nodeagent(t, cli.ExitOK, args...)))
		if diff := cmp.Diff(read(t, "testdata/corrections/"+name+".diff"), changed); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

// The corrections show the old unit only as base64. This shows that ExecReload is all that changed in it,
// and that a node knows the old one, which it replaces without restarting Teleport.
func TestFormat1TeleportUnitDiffersOnlyInItsReload(t *testing.T) {
	rendered := featuretest.Render(teleport.Config{ProxyServer: "teleport.invalid:443"}.Render, feature.Input{})
	unit := rendered.File("/etc/systemd/system/teleport.service")
	if !strings.Contains(read(t, format1+"render/capi"), "content: "+base64.StdEncoding.EncodeToString(unit.Superseded)+"\n") {
		t.Errorf("the first release did not write:\n%s", unit.Superseded)
	}
	reload := regexp.MustCompile("(?m)^ExecReload=.*$")
	if diff := cmp.Diff(string(reload.ReplaceAll(unit.Superseded, nil)), string(reload.ReplaceAll(unit.Content, nil))); diff != "" {
		t.Error(diff)
	}
}
