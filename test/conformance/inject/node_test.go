//go:build conformance

package inject_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/nodeagent/nodeagent/test/conformance/capitest"
)

const (
	configPath   = "/etc/nodeagent/config.yaml"
	identityPath = "/etc/nodeagent/config.d/00-identity.yaml"
	gatePath     = "/etc/nodeagent/gate.sh"
	partsUnit    = "/etc/systemd/system/nodeagent-parts.service"
)

// node is a directory with the files of a machine's bootstrap data.
type node struct {
	capitest.Machine
	root string
}

// provision writes the files, and joins those that came in parts with the commands of the unit that does so at boot.
func provision(t *testing.T, m capitest.Machine) node {
	t.Helper()
	n := node{m, t.TempDir()}
	for _, f := range m.Files {
		write(t, n.root+f.Path, f.Mode, string(f.Content))
	}
	unit, _ := m.File(partsUnit)
	for _, match := range regexp.MustCompile(`(?m)^ExecStart=(.*)$`).FindAllStringSubmatch(unit, -1) {
		run(t, exec.Command("/bin/sh", "-c", n.belowRoot(match[1])))
	}
	return n
}

// belowRoot makes a script work on the node's files.
func (n node) belowRoot(script string) string {
	return regexp.MustCompile(`/(etc|opt|dev)/`).ReplaceAllString(script, n.root+"$0")
}

func (n node) nodeagent(t *testing.T, args ...string) outcome {
	t.Helper()
	return run(t, nodeagent(slices.Concat(args, []string{"--root", n.root, "--cpus", "4", "--memory", "16Gi", "--kubelet-version", "1.34.3"})...))
}

// file returns "" for one that is not there.
func (n node) file(path string) string {
	content, _ := os.ReadFile(n.root + path)
	return string(content)
}

// runGate runs the last of the machine's preKubeadmCommands as cloud-init would, without set -e, and
// then "kubeadm". PATH holds tee, and stand-ins that succeed.
func (n node) runGate(t *testing.T) outcome {
	t.Helper()
	bin := n.root + "/opt/bin"
	for _, name := range []string{"systemctl", "nodeagent", "kubeadm"} {
		write(t, filepath.Join(bin, name), 0o755, "#!/bin/sh\necho "+name+" \"$@\"\n")
	}
	tee, err := exec.LookPath("tee")
	must(t, err)
	must(t, os.Symlink(tee, bin+"/tee"))
	write(t, n.root+"/dev/console", 0o600, "")
	for _, path := range []string{gatePath, "/etc/nodeagent/delivered"} {
		if text := n.file(path); text != "" {
			write(t, n.root+path, 0o644, n.belowRoot(text))
		}
	}
	commands := n.Spec.PreKubeadmCommands
	if len(commands) == 0 || !strings.Contains(commands[len(commands)-1], gatePath) {
		t.Fatalf("%s: the gate is not the last of %q", n, commands)
	}
	cmd := exec.Command("/bin/sh", "-c", n.belowRoot(commands[len(commands)-1])+"\nkubeadm join")
	cmd.Env = []string{"PATH=" + bin}
	return try(t, cmd)
}
