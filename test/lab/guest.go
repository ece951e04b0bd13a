//go:build linux

package lab

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// Guest is a VM and its disks. Its methods fail the current test or step.
type Guest struct {
	t       testing.TB
	lab     *Lab
	machine Machine
	dir     string
	qemu    *process
	started time.Time
	logged  int // how often logState has run
}

// Boot creates a VM and returns as soon as it takes commands, which is early in its boot.
func (l *Lab) Boot(m Machine) *Guest {
	l.t.Helper()
	g := l.PowerOn(m)
	g.waitForAgent()
	return g
}

// PowerOn creates a VM and returns at once. It is for a boot that should stop in the initramfs.
func (l *Lab) PowerOn(m Machine) *Guest {
	l.t.Helper()
	g := &Guest{t: l.t, lab: l, machine: m, dir: l.t.TempDir()}
	must(g.t, runOnHost("qemu-img", "create", "-f", "qcow2", "-F", "raw", "-b", filepath.Join(l.image, "root.img"), g.path("root.qcow2")))
	must(g.t, os.WriteFile(g.path("console.log"), nil, 0o600)) // Console may be asked before QEMU has opened it
	g.launch(g.firstBootArguments())
	l.guest = g
	g.t.Cleanup(func() {
		if g.t.Failed() && g.logged == 0 {
			g.logState()
		}
		g.PowerCut()
	})
	return g
}

// Start boots a stopped guest again from its disks, and returns as Boot does.
func (g *Guest) Start() {
	g.t.Helper()
	g.PowerOn()
	g.waitForAgent()
}

// PowerOn is Start without the wait.
func (g *Guest) PowerOn() {
	g.t.Helper()
	g.launch(nil)
}

// Shutdown stops the guest cleanly.
func (g *Guest) Shutdown() {
	g.t.Helper()
	// The answer can be lost to the shutdown itself; WaitOff notices if nothing happened.
	_, _ = g.send("systemctl start --no-block --job-mode=replace-irreversibly poweroff.target", "", 10*time.Second)
	g.WaitOff()
}

// WaitOff waits until the guest has powered off or reset by itself.
func (g *Guest) WaitOff() {
	g.t.Helper()
	select {
	case <-g.qemu.exited:
	case <-time.After(patience):
		g.t.Fatalf("the guest is still running after %v", patience)
	}
}

// PowerCut stops the guest at once. Whatever its kernel had not written to disk is lost.
func (g *Guest) PowerCut() { g.qemu.kill() }

// Reboot shuts the guest down cleanly and starts it again.
func (g *Guest) Reboot() {
	g.t.Helper()
	g.Shutdown()
	g.Start()
}

// SetSize changes the VM's size from its next start.
func (g *Guest) SetSize(size Size) { g.machine.Size = size }

// SetDisks changes the VM's data disks from its next start. A LUN that returns has its old content.
func (g *Guest) SetDisks(disks ...Disk) { g.machine.Disks = disks }

// BlankLocalDisks does to a stopped guest what a deallocation does: its local disks come back raw.
func (g *Guest) BlankLocalDisks() {
	g.t.Helper()
	for i := range g.machine.LocalDisks {
		must(g.t, os.Remove(g.ownImage(localDiskName(i))))
	}
}

// Uptime is the time since the guest was last powered on.
func (g *Guest) Uptime() time.Duration { return time.Since(g.started) }

// Console returns the serial console's output over all boots so far.
func (g *Guest) Console() string {
	g.t.Helper()
	data, err := os.ReadFile(g.path("console.log"))
	must(g.t, err)
	return strings.ReplaceAll(string(data), "\r", "")
}

func (g *Guest) path(name string) string { return filepath.Join(g.dir, name) }

func (g *Guest) running() bool {
	select {
	case <-g.qemu.exited:
		return false
	default:
		return true
	}
}

func (g *Guest) launch(kernelArguments []string) {
	g.t.Helper()
	agentClient.CloseIdleConnections()
	g.started = time.Now()
	g.qemu = startProcess(g.t, g.path("qemu.log"), "qemu-system-x86_64", g.qemuArguments(kernelArguments)...)
}

func (g *Guest) waitForAgent() {
	g.t.Helper()
	Eventually(g.t, patience, "the guest to boot", func() error {
		if !g.running() {
			g.t.Fatalf("the guest stopped while booting\n%s", tail(g.path("qemu.log"), 10))
		}
		conn, err := net.DialTimeout("tcp", agentAddress, 250*time.Millisecond)
		if err != nil {
			return err
		}
		return conn.Close()
	})
}

// logState leaves in the test's log what someone would look at first.
func (g *Guest) logState() {
	g.logged++
	console := g.Console()
	// The log of an Ignition that succeeded is long and says nothing.
	start := max(0, strings.LastIndex(console, "Ignition finished successfully"), len(console)-6000)
	g.t.Logf("serial console:\n%s", console[start:])
	if !g.running() {
		return
	}
	state, err := g.send(`set +e; systemctl --failed --no-legend; systemctl list-jobs --no-legend
		journalctl -b -o short-monotonic -n 40 -u 'nodeagent*' -u 'teleport*' -u kubeadm -u 'cloud-*'
		journalctl -b -o short-monotonic -n 10 -t bash # kubeadm.sh, of which -u misses the short-lived commands
		for unit in containerd kubelet; do journalctl -b -o short-monotonic -n 8 -u $unit | cut -c-400; done`, "", 20*time.Second)
	if err != nil {
		g.t.Logf("the guest does not answer: %v", err)
		return
	}
	g.t.Logf("failed units, waiting jobs and journals:\n%s%s", state.Stdout, state.Stderr)
}
