package delivery

import (
	"encoding/base64"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nodeagent/nodeagent/internal/format/kubeletflags"
	"github.com/nodeagent/nodeagent/internal/format/unitconf"
	"github.com/nodeagent/nodeagent/internal/host/treetest"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/paths"
)

// scratchNode holds an attachment's files in a directory. Its scripts find every absolute path of ours there, and
// stand-ins for systemctl and nodeagent that log their calls and fail if $FAIL is a part of them.
type scratchNode struct {
	t   *testing.T
	dir string
	Attachment
}

func newScratchNode(t *testing.T, config string) scratchNode {
	a, _, err := Attach(Input{Config: []byte(config)}, Secrets{})
	if err != nil {
		t.Fatal(err)
	}
	n := scratchNode{t, t.TempDir(), a}
	for _, f := range append(a.Files, File{Path: paths.Identity}) {
		content := f.Content
		if f.Encoding != "" {
			decoded, _ := base64.StdEncoding.DecodeString(content)
			content = string(decoded)
		}
		treetest.Write(t, n.dir, f.Path, 0o600, n.moved(content))
	}
	for _, program := range []string{"systemctl", "nodeagent"} {
		treetest.Write(t, n.dir, "/opt/bin/"+program, 0o755, "#!/bin/sh\necho \"$*\"\ncase \"$*\" in *is-active*|*\"$FAIL\"*) exit 1; esac\n")
	}
	return n
}

func (n scratchNode) moved(script string) string {
	return strings.NewReplacer("/etc/", n.dir+"/etc/", "/opt/", n.dir+"/opt/", "/dev/console", n.dir+"/console").Replace(script)
}

func (n scratchNode) run(shell, script, fail string) string {
	cmd := exec.Command(shell, "-c", n.moved(script))
	cmd.Env = append(os.Environ(), "PATH="+n.dir+"/opt/bin:"+os.Getenv("PATH"), "FAIL="+fail)
	out, _ := cmd.CombinedOutput()
	return string(out)
}

func TestTheGateFailsClosed(t *testing.T) {
	for shell, start := range map[string]string{"bash": "set -e\n", "sh": ""} { // Ignition's script, and cloud-init's
		joins := func(n scratchNode, fail string) bool {
			return strings.Contains(n.run(shell, start+n.PreKubeadm+"\necho kubeadm ran", fail), "kubeadm ran")
		}
		whole := newScratchNode(t, "config\n")
		if !joins(whole, "nothing") || joins(whole, "start nodeagent.service") || joins(whole, "pre-kubeadm") {
			t.Errorf("%s: kubeadm must run if, and only if, nodeagent succeeds", shell)
		}
		for _, path := range whole.Paths {
			n := newScratchNode(t, "config\n")
			if err := os.Remove(n.dir + path); err != nil {
				t.Fatal(err)
			}
			if joins(n, "nothing") {
				t.Errorf("%s: kubeadm runs without %s", shell, path)
			}
			if console, _ := os.ReadFile(n.dir + "/console"); !strings.Contains(string(console), "nodeagent: NOT_DELIVERED: "+n.dir+path+" is missing") {
				t.Errorf("%s: without %s the console has %q", shell, path, console)
			}
		}
	}
}

func TestPartsAreJoinedOnce(t *testing.T) {
	config := strings.Repeat("a line with $ and \r\n", 1000)
	n := newScratchNode(t, config)
	unit, _ := os.ReadFile(filepath.Join(n.dir, "/etc/systemd/system", joinUnitName))
	script := kubeletflags.Split(unitconf.Parse(facts.File{Content: unit}).Get("ExecStart").Text)[2]
	for range 2 {
		if out, err := exec.Command("sh", "-ec", script).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
	}
	joined, _ := os.ReadFile(n.dir + paths.Config)
	left, _ := filepath.Glob(n.dir + paths.Config + ".*")
	if string(joined) != config || len(left) > 0 {
		t.Errorf("the config has %d of %d bytes, and %v are left", len(joined), len(config), left)
	}
}
