//go:build differential

package differential_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"
)

const (
	nobody         = 65534
	kubeletTimeout = 30 * time.Second
)

// enterSandbox runs in the new namespaces. It puts the sandbox's files in place and says so, and then gives up root.
// A change of user clears the signal that --kill-child relies on, so setpriv sets it again.
const enterSandbox = `mount --no-mtab --no-canonicalize --all --fstab fstab && ip link set lo up && echo ready && cd / &&
exec setpriv --reuid 65534 --regid 65534 --clear-groups --no-new-privs --pdeathsig KILL /opt/kubelet "$@"`

// sandbox runs a kubelet as nobody, without new privileges, in new network, mount and PID namespaces and under a
// timeout. The kubelet sees directories of the sandbox as /etc, /var and /run, so rendered files lie at their own paths.
type sandbox struct{ dir string }

func newSandbox(t *testing.T, kubelet string) sandbox {
	if _, err := os.Stat(kubelet); err != nil || os.Geteuid() != 0 {
		t.Fatalf("this needs root, for the namespaces, and the kubelet that .ci/install --all-kubelets puts at %s", kubelet)
	}
	// t.TempDir is too long for the path of a socket.
	s := sandbox{must(os.MkdirTemp("", "kubelet"))}
	t.Cleanup(func() { check(os.RemoveAll(s.dir)) })
	cgroups := must(mountinfo.GetMounts(mountinfo.FSTypeFilter("cgroup2")))
	if len(cgroups) == 0 {
		t.Fatal("no cgroup2 file system is mounted")
	}
	for _, name := range []string{"/opt/kubelet", "/kmsg", "/tmp/.keep", "/run/containerd/.keep"} {
		s.write(name, 0o644, nil)
	}
	// A node has cgroup v2 alone, a kernel log that the kubelet may open, and a shared mount below its directory.
	// unshare has made all mounts private by then, so nothing propagates to the host.
	fstab := kubelet + " opt/kubelet none bind\n" + cgroups[0].Mountpoint + ` /sys/fs/cgroup none bind,ro
kmsg /dev/kmsg none bind
opt /opt none rbind
run /run none bind
var /var none bind,shared
tmp /tmp none bind
etc /etc none bind
`
	// Older kubelets ask a cloud's metadata service if the firmware names that cloud.
	if _, err := os.Stat("/sys/class/dmi"); err == nil {
		fstab += "tmpfs /sys/class/dmi tmpfs ro\n"
	}
	s.write("/fstab", 0o644, []byte(fstab))
	return s
}

// write makes a file, and the directories above it, for nobody.
func (s sandbox) write(name string, mode os.FileMode, content []byte) {
	name = filepath.Join(s.dir, name)
	check(os.MkdirAll(filepath.Dir(name), 0o755))
	check(os.WriteFile(name, content, mode))
	for ; name != s.dir; name = filepath.Dir(name) {
		check(os.Chown(name, nobody, nobody))
	}
}

// reset removes what an earlier kubelet was given or has left.
func (s sandbox) reset() {
	check(errors.Join(os.RemoveAll(s.dir+"/etc"), os.RemoveAll(s.dir+"/var")))
}

// dialer connects within a kubelet's network namespace.
type dialer func(address string) (net.Conn, error)

// errExited says that the kubelet ended by itself.
var errExited = errors.New("the kubelet exited")

// run starts the kubelet, and kills it once watch returns. The context of watch ends when the kubelet does, or at
// the timeout. The error is errExited, that of starting the process, or else that of watch.
func (s sandbox) run(args, env []string, watch func(context.Context, dialer) error) (output string, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), kubeletTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, "unshare", "-n", "-m", "-p", "-f", "--kill-child", "--mount-proc", "sh", "-c", enterSandbox, "sh")
	cmd.Args = append(cmd.Args, args...)
	cmd.Dir = s.dir
	// The kubelet lives for a moment, so collecting its garbage is only lost time.
	cmd.Env = append([]string{"PATH=/usr/sbin:/usr/bin:/sbin:/bin", "GOMAXPROCS=1", "GOGC=off", "GOMEMLIMIT=1GiB"}, env...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	pipe := must(cmd.StdoutPipe())
	cmd.Stderr = cmd.Stdout
	// Pdeathsig follows the thread that starts the process, which must therefore outlive it.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := cmd.Start(); err != nil {
		return "", err
	}
	lines := bufio.NewReader(pipe)
	if line, _ := lines.ReadString('\n'); line != "ready\n" {
		cancel()
		panic(fmt.Sprintf("the sandbox could not be set up: %s%s: %v", line, must(io.ReadAll(lines)), cmd.Wait()))
	}

	watched := make(chan error)
	go func() {
		runtime.LockOSThread() // for good, so that the thread ends with the goroutine
		namespace, err := os.Open(fmt.Sprintf("/proc/%d/ns/net", cmd.Process.Pid))
		if err == nil {
			err = errors.Join(unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNET), namespace.Close())
		}
		if err == nil {
			err = watch(ctx, func(address string) (net.Conn, error) { return net.DialTimeout("tcp", address, time.Second) })
		}
		cancel()
		watched <- err
	}()
	log := must(io.ReadAll(lines))
	_ = cmd.Wait() // the state says how it ended
	cancel()
	err = <-watched
	if cmd.ProcessState.Exited() {
		err = errExited
	}
	return string(log), err
}
