package engine_test

import (
	"os"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"

	"github.com/nodeagent/nodeagent/internal/engine"
	"github.com/nodeagent/nodeagent/internal/engine/state"
	"github.com/nodeagent/nodeagent/internal/host/treetest"
	"github.com/nodeagent/nodeagent/internal/model/change"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

// onMachine runs a test on a new machine, with a clock that waits for nothing.
func onMachine(t *testing.T, test func(t *testing.T, m *machine)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) { test(t, newMachine(t)) })
}

func only(files ...desired.File) *desired.State { return &desired.State{Files: files} }

func (m *machine) wantFile(name, want string) {
	m.t.Helper()
	if got := treetest.Read(m.t, m.dir)[name]; got != want {
		m.t.Fatalf("%s is %q, want %q", name, got, want)
	}
}

func TestDroppingEverythingRestoresTheImage(t *testing.T) {
	onMachine(t, func(_ *testing.T, m *machine) {
		treetest.Write(m.t, m.dir, "/var/lib/kubelet/pod", 0o644, "")
		if err := os.Chmod(m.dir+"/var/lib/kubelet", 0o750); err != nil {
			m.t.Fatal(err)
		}
		image := m.snapshot()
		m.mustApply(full("a"))
		m.wantFile("/etc/hosts", "-rw-r--r--\n127.0.0.1 localhost\n127.0.0.1 a # nodeagent\n")
		m.wantFile("/etc/gshadow", "-rw-r-----\nroot:*::root\nwheel:*::root\ndocker:*::core\n")
		m.wantFile("/usr/share/baselayout/hosts", image.Files["/usr/share/baselayout/hosts"])
		m.mustApply(full("bb"))
		m.mustApply(nothing())
		m.node.Running["sshkeys.service"] = "" // unmasking starts nothing
		m.expect(image)
	})
}

func TestOthersFilesStay(t *testing.T) {
	onMachine(t, func(_ *testing.T, m *machine) {
		m.mustApply(full("a"))
		treetest.Write(m.t, m.dir, "/etc/containerd/certs.d/a/ca.crt", 0o644, "theirs")
		m.mustApply(nothing())
		m.wantFile("/etc/containerd/certs.d/a/ca.crt", "-rw-r--r--\ntheirs")
		m.wantFile("/etc/containerd/certs.d/a/hosts.toml", "")
	})
}

func TestDirectoryModeIsNotRecursive(t *testing.T) {
	onMachine(t, func(t *testing.T, m *machine) {
		treetest.Write(t, m.dir, "/var/lib/kubelet/pod", 0o666, "data")
		if err := os.Chmod(m.dir+"/var/lib/kubelet", 0o700); err != nil {
			t.Fatal(err)
		}
		m.mustApply(full("a"))
		m.wantFile("/var/lib/kubelet", "drwxr-x---\n")
		m.wantFile("/var/lib/kubelet/pod", "-rw-rw-rw-\ndata")
	})
}

func TestRotatedTokenIsKept(t *testing.T) {
	onMachine(t, func(t *testing.T, m *machine) {
		m.mustApply(full("a"))
		m.mustApply(full("bb"))
		m.wantFile(tokenFile, "-rw-------\n"+secret+"bb")
		treetest.Write(t, m.dir, tokenFile, 0o600, "rotated")
		if _, err := m.rollback(); err != nil {
			t.Fatal(err)
		}
		treetest.Write(t, m.dir, tokenFile, 0o644, "rotated")
		m.mustApply(full("ccc"))
		m.mustApply(nothing())
		m.wantFile(tokenFile, "-rw-------\nrotated")

		treetest.Write(t, m.dir, tokenFile, 0o600, "\n")
		m.mustApply(full("a"))
		m.wantFile(tokenFile, "-rw-------\n"+secret+"a")
	})
}

func TestRollbackKeepsLaterEditsOfSharedFiles(t *testing.T) {
	onMachine(t, func(t *testing.T, m *machine) {
		m.mustApply(full("a"))
		treetest.Write(t, m.dir, "/etc/group", 0o644, "root:x:0:root\nwheel:x:10:root\ndocker:x:233:core\nnew:x:9:\n")
		treetest.Write(t, m.dir, "/etc/gshadow", 0o640, "wheel:*::root,ann\n")
		treetest.Write(t, m.dir, "/etc/hosts", 0o644, "127.0.0.1 localhost\n127.0.0.1 a # nodeagent\n::1 theirs\n")
		p, err := m.rollback()
		if err != nil {
			t.Fatal(err)
		}
		m.wantFile("/etc/group", "-rw-r--r--\nroot:x:0:root\nwheel:x:10:core,root\ndocker:x:233:core\nnew:x:9:\n")
		m.wantFile("/etc/hosts", "-rw-r--r--\n127.0.0.1 localhost\n::1 theirs\n")
		if !strings.Contains(strings.Join(p.Notes, "\n"), "/etc/gshadow has been edited since") {
			t.Errorf("notes: %q", p.Notes)
		}
	})
}

func FuzzRevertLines(f *testing.F) {
	f.Add("a:x:1:u\nb\n", "a:x:1:\nb\nc\n")
	f.Fuzz(func(t *testing.T, before, after string) {
		reverted, _ := engine.RevertLines([]byte(after), state.TextChange{Before: []byte(before), After: []byte(after)})
		for line := range strings.Lines(before) {
			if !strings.Contains("\n"+string(reverted), "\n"+strings.TrimSuffix(line, "\n")+"\n") {
				t.Errorf("%q is not back in %q", line, reverted)
			}
		}
	})
}

func TestImageMaskIsRemovedAndReturns(t *testing.T) {
	onMachine(t, func(_ *testing.T, m *machine) {
		const mask = "/etc/systemd/system/auditd.service"
		treetest.Link(m.t, m.dir, mask, "/dev/null")
		m.mustApply(full("a"))
		m.wantFile(mask, "")
		if p := m.mustApply(full("a")); !p.Empty() {
			m.t.Errorf("a second apply changes %v", p.Changes)
		}
		m.mustApply(nothing())
		m.wantFile(mask, "link to /dev/null\n")
	})
}

func TestDeliveredFilesAreOurs(t *testing.T) {
	onMachine(t, func(_ *testing.T, m *machine) {
		const unit = "/etc/systemd/system/data.mount"
		treetest.Write(m.t, m.dir, unit, 0o644, "x")
		if p := m.mustApply(engine.Target{mainPart: only(desired.File{Path: unit, Mode: 0o644, Content: []byte("x"), Deliver: true})}); !p.Empty() {
			m.t.Errorf("a delivered file causes %v %v", p.Changes, p.Effects)
		}
		m.mustApply(nothing())
		m.wantFile(unit, "")
	})
}

func TestThingsInTheWay(t *testing.T) {
	for name, obstruct := range map[string]func(m *machine) error{
		"a directory for a file": func(m *machine) error { return os.MkdirAll(m.dir+kubeletConfig, 0o755) },
		"a file for a directory": func(m *machine) error { return os.WriteFile(m.dir+"/var/lib/kubelet", nil, 0o600) },
		"a pipe":                 func(m *machine) error { return syscall.Mkfifo(m.dir+tokenFile, 0o600) },
		"a dangling link":        func(m *machine) error { return os.Symlink("/nowhere", m.dir+"/etc/containerd/certs.d") },
		"a loop":                 func(m *machine) error { return os.Symlink("certs.d", m.dir+"/etc/containerd/certs.d") },
	} {
		t.Run(name, func(t *testing.T) {
			onMachine(t, func(t *testing.T, m *machine) {
				if err := obstruct(m); err != nil {
					t.Fatal(err)
				}
				before := m.snapshot()
				wantCode(t, m.apply(full("a")), fault.PathConflict)
				m.expect(before)
			})
		})
	}
}

func TestNoLinkLeadsOutside(t *testing.T) {
	for _, name := range []string{
		"/etc/containerd/certs.d", "/etc/kubernetes/kubelet.conf.d", "/var/lib/kubelet", tokenFile, kubeletConfig,
		state.Home, state.Home + "/lock", state.Node.State, state.Node.Copy, "/etc/containerd/.config.toml.nodeagent-tmp",
	} {
		for _, climb := range []string{"", strings.Repeat("../", 20)} {
			for _, victim := range []string{"", "/file"} {
				synctest.Test(t, func(t *testing.T) {
					m, outside := newMachine(t), t.TempDir()
					treetest.Write(t, outside, "/file", 0o644, "theirs")
					treetest.Link(t, m.dir, name, climb+outside+victim)
					before, _ := treetest.Exact(outside)
					if m.apply(full("a")) == nil {
						_, _ = m.rollback() // refusing is fine; only what lies outside matters
					}
					after, _ := treetest.Exact(outside)
					if info, err := os.Stat(outside); err != nil || info.Mode().Perm() == 0o750 || len(before) != 1 || !cmp.Equal(before, after) {
						t.Errorf("%s leads outside: %s", name, cmp.Diff(before, after))
					}
				})
			}
		}
	}
}

func TestOwnerIsSetRepairedAndRolledBack(t *testing.T) {
	onMachine(t, func(t *testing.T, m *machine) {
		const name = "/etc/owned"
		owned := func(owner desired.Owner) engine.Target {
			return engine.Target{mainPart: only(desired.File{Path: name, Mode: 0o640, Owner: owner, Content: []byte("x"), Effects: restart(desired.Kubelet)})}
		}
		first := owned(desired.Owner{UID: 500, GID: 501})
		m.mustApply(first)
		if p := m.mustApply(first); !p.Empty() {
			t.Errorf("a second apply changes %v", p.Changes)
		}
		if os.Geteuid() != 0 {
			t.Skip("only root can set owners")
		}
		m.wantFile(name, "-rw-r----- 500:501\nx")

		p := m.mustApply(owned(desired.Owner{UID: 7, GID: 8}))
		m.wantFile(name, "-rw-r----- 7:8\nx")
		if len(p.Changes) != 1 || p.Changes[0].Action != change.Chmod || len(p.Effects) > 0 {
			t.Errorf("changes %v, effects %v", p.Changes, p.Effects)
		}
		if _, err := m.rollback(); err != nil {
			t.Fatal(err)
		}
		m.wantFile(name, "-rw-r----- 500:501\nx")

		if err := os.Chown(m.dir+name, 0, 0); err != nil {
			t.Fatal(err)
		}
		m.mustApply(first)
		m.wantFile(name, "-rw-r----- 500:501\nx")
	})
}
