// Package treetest builds and describes directory trees for tests.
package treetest

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/nodeagent/nodeagent/internal/model/paths"
)

// Main runs a package's tests with their temporary directories in memory, where the system offers that.
// Tests that build thousands of trees are then several times as quick.
func Main(m *testing.M) {
	const memory = "/dev/shm"
	if dir, err := os.MkdirTemp(memory, "nodeagent-test-"); err == nil {
		defer func() { _ = os.RemoveAll(dir) }()
		_ = os.Setenv("TMPDIR", dir) // otherwise the tests are only slower
	}
	syscall.Umask(0o022)
	m.Run()
}

// Tree maps each path to a description: a line with its mode and link target, then its content.
type Tree map[string]string

// Read describes everything below dir but nodeagent's state. Owners other than the caller are part of it.
func Read(tb testing.TB, dir string) Tree {
	tb.Helper()
	tree, err := walk(dir, false)
	if err != nil {
		tb.Fatal(err)
	}
	maps.DeleteFunc(tree, func(name, _ string) bool { return strings.HasPrefix(name, paths.StateDir) })
	return tree
}

// Exact describes everything below dir, with inodes and times, so that any write at all shows.
func Exact(dir string) (Tree, error) { return walk(dir, true) }

func walk(dir string, exact bool) (Tree, error) {
	tree := Tree{}
	return tree, filepath.Walk(dir, func(name string, info fs.FileInfo, err error) error {
		if err != nil || name == dir {
			return err
		}
		head, content := info.Mode().String(), []byte(nil)
		if st, ok := info.Sys().(*syscall.Stat_t); ok {
			if int(st.Uid) != os.Geteuid() {
				head += fmt.Sprintf(" %d:%d", st.Uid, st.Gid)
			}
			if exact {
				head += fmt.Sprintf(" %d %d", st.Ino, info.ModTime().UnixNano())
			}
		}
		switch {
		case info.Mode().IsRegular():
			content, err = os.ReadFile(name)
		case info.Mode().Type() == fs.ModeSymlink:
			var target string
			target, err = os.Readlink(name)
			head = "link to " + target
		}
		tree[strings.TrimPrefix(name, dir)] = head + "\n" + string(content)
		return err
	})
}

// String lists the tree in order.
func (t Tree) String() string {
	var b strings.Builder
	for _, name := range slices.Sorted(maps.Keys(t)) {
		fmt.Fprintf(&b, "== %s %s", name, t[name])
		if !strings.HasSuffix(t[name], "\n") {
			b.WriteString("\n\\ no newline\n")
		}
	}
	return b.String()
}

// Write creates a file below dir, with its parents.
func Write(tb testing.TB, dir, name string, mode fs.FileMode, content string) {
	tb.Helper()
	name = prepare(tb, dir, name)
	if err := os.WriteFile(name, []byte(content), mode); err != nil {
		tb.Fatal(err)
	}
	if err := os.Chmod(name, mode); err != nil {
		tb.Fatal(err)
	}
}

// Link creates a symlink below dir, with its parents.
func Link(tb testing.TB, dir, name, target string) {
	tb.Helper()
	if err := os.Symlink(target, prepare(tb, dir, name)); err != nil {
		tb.Fatal(err)
	}
}

func prepare(tb testing.TB, dir, name string) string {
	tb.Helper()
	name = filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		tb.Fatal(err)
	}
	return name
}

// Image returns a new directory with the files of a Flatcar image that nodeagent meets.
func Image(tb testing.TB) string {
	tb.Helper()
	dir := tb.TempDir()
	Write(tb, dir, "/usr/share/baselayout/hosts", 0o644, "127.0.0.1 localhost\n")
	Link(tb, dir, "/etc/hosts", "../usr/share/baselayout/hosts")
	Write(tb, dir, "/usr/share/audit/rules.d/00-clear.rules", 0o640, "-D\n")
	Write(tb, dir, "/usr/share/audit/rules.d/99-default.rules", 0o640, "-a exclude,always -F msgtype>=1000\n")
	Link(tb, dir, "/etc/audit/rules.d/99-default.rules", "/usr/share/audit/rules.d/99-default.rules")
	Write(tb, dir, "/etc/group", 0o644, "root:x:0:root\nwheel:x:10:core,root\ndocker:x:233:core\n")
	Write(tb, dir, "/etc/gshadow", 0o640, "root:*::root\nwheel:*::core,root\ndocker:*::core\n")
	Write(tb, dir, "/etc/containerd/config.toml", 0o644, "version = 2\n")
	Write(tb, dir, "/etc/sysconfig/kubelet", 0o644, "KUBELET_EXTRA_ARGS=--pod-infra-container-image=registry.k8s.io/pause:3.9 --v=2\n")
	Write(tb, dir, "/etc/systemd/system/kubelet.service.d/10-kubeadm.conf", 0o644, "[Service]\nEnvironmentFile=-/etc/sysconfig/kubelet\n")
	Link(tb, dir, "/etc/systemd/system/update-engine.service", "/dev/null")
	Write(tb, dir, "/var/lib/misc/keep", 0o644, "")
	if os.Geteuid() == 0 {
		if err := os.Chown(dir+"/etc/containerd/config.toml", 12, 34); err != nil {
			tb.Fatal(err)
		}
	}
	return dir
}
