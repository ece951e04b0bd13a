//go:build conformance && linux

package containerd_test

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	criapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/nodeagent/nodeagent/internal/host/cri"
)

const (
	patience   = time.Minute
	configPath = "/etc/containerd/config.toml"
	// Where the file with the test CA's certificate is, for configs to name.
	caPath = "/etc/nodeagent/ca.pem"
)

// confine gives containerd the node's /etc and /run and empty directories for the rest, in a mount namespace of
// its own. So it reads nodeagent's files unedited, at their real paths, and touches nothing of the host's.
const confine = `set -e
mount -t tmpfs tmpfs /var/lib
mount -t tmpfs tmpfs /opt
mount --bind "$1/run" /run
mount --bind "$1/etc" /etc
exec /proc/self/fd/3 --config "$2"`

// node is a directory that nodeagent configures, and the containerd that runs on it.
type node struct {
	t       *testing.T
	release string
	root    string
	hosts   string
	// config is the file that containerd starts with.
	config string
	// stop ends the containerd that was launched last.
	stop func()
	conn *grpc.ClientConn
}

func newNode(t *testing.T, release string) *node {
	// The socket's path would be too long below t.TempDir.
	root, err := os.MkdirTemp("", "node")
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(root)) })
	n := &node{t: t, release: release, root: root, config: configPath}
	n.write(caPath, authority().pem)
	must(t, os.Mkdir(n.path("/run"), 0o755))
	return n
}

func (n *node) path(name string) string { return filepath.Join(n.root, name) }

func (n *node) write(name, content string) {
	n.t.Helper()
	must(n.t, os.MkdirAll(filepath.Dir(n.path(name)), 0o755))
	must(n.t, os.WriteFile(n.path(name), []byte(content), 0o600))
}

func (n *node) read(name string) string {
	n.t.Helper()
	content, err := os.ReadFile(n.path(name))
	must(n.t, err)
	return string(content)
}

// apply applies a containerd section, written without its own key and with a tab for each level, and returns
// what nodeagent printed. TRUST in it stands for trusting the test CA.
func (n *node) apply(format string, args ...any) string {
	n.t.Helper()
	section := strings.NewReplacer("\t", "  ", "TRUST", "ca: {file: "+caPath+"}").Replace(fmt.Sprintf(format, args...))
	n.write("/config.yaml", "apiVersion: nodeagent/v1\nkind: NodeConfig\ncontainerd:"+section)
	return n.applyFile(n.path("/config.yaml"))
}

func (n *node) applyFile(config string) string {
	n.t.Helper()
	out, err := exec.Command(os.Getenv(binaryVariable), "apply", "--root", n.root, "-c", config,
		"--containerd-version", n.release, "--cpus", "4", "--memory", "16Gi").CombinedOutput()
	if err != nil {
		n.t.Fatalf("nodeagent apply: %v\n%s", err, out)
	}
	return string(out)
}

// start starts containerd and waits until CRI is ready.
func (n *node) start() {
	n.t.Helper()
	n.launch()
	n.waitUntil("CRI is ready", func(err error) bool { return err == nil })
	var err error
	n.conn, err = grpc.NewClient("unix://"+n.socket(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	must(n.t, err)
	n.t.Cleanup(func() { _ = n.conn.Close() })
}

func (n *node) binary() string {
	cache := cmp.Or(os.Getenv("NODEAGENT_CACHE"), filepath.Join(os.Getenv("HOME"), ".cache", "nodeagent"))
	return filepath.Join(cache, "containerd-"+n.release, "containerd")
}

func (n *node) launch() {
	n.t.Helper()
	binary, err := os.Open(n.binary())
	if err != nil {
		n.t.Fatalf("%v; run test/tools/build-containerd", err)
	}
	defer func() { _ = binary.Close() }()
	log, err := os.Create(n.path("/log"))
	must(n.t, err)
	defer func() { _ = log.Close() }()
	n.write("/etc/hosts", n.hosts)

	cmd := exec.Command("sh", "-c", confine, "sh", n.root, n.config)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH")}
	cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = log, log, []*os.File{binary}
	cmd.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS, Pdeathsig: syscall.SIGKILL}
	must(n.t, cmd.Start())
	stop := sync.OnceFunc(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	n.stop = stop
	n.t.Cleanup(func() {
		stop()
		if n.t.Failed() {
			lines := strings.Split(n.read("/log"), "\n")
			n.t.Logf("containerd's log ends:\n%s", strings.Join(lines[max(0, len(lines)-15):], "\n"))
		}
	})
}

func (n *node) socket() string { return n.path(cri.Socket) }

// waitUntil asks with the product's own client until its answer is the one wanted.
func (n *node) waitUntil(what string, wanted func(error) bool) {
	n.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(20 * time.Millisecond) {
		err := cri.Ready(n.t.Context(), n.socket())
		if wanted(err) {
			return
		}
		if time.Now().After(deadline) {
			n.t.Fatalf("waiting until %s: the last answer was %v", what, err)
		}
	}
}

// tryPull pulls as a kubelet without pull secrets does.
func (n *node) tryPull(image string) error {
	ctx, cancel := context.WithTimeout(n.t.Context(), patience)
	defer cancel()
	_, err := criapi.NewImageServiceClient(n.conn).PullImage(ctx, &criapi.PullImageRequest{Image: &criapi.ImageSpec{Image: image}})
	return err
}

func (n *node) pull(image string) {
	n.t.Helper()
	if err := n.tryPull(image); err != nil {
		n.t.Fatalf("pull %s: %v", image, err)
	}
	if !n.has(image) {
		n.t.Fatalf("%s is missing after its pull", image)
	}
}

func (n *node) failToPull(image string) {
	n.t.Helper()
	if n.tryPull(image) == nil || n.has(image) {
		n.t.Fatalf("%s was pulled", image)
	}
}

func (n *node) has(image string) bool {
	n.t.Helper()
	ok, err := cri.HasImage(n.t.Context(), n.socket(), image)
	must(n.t, err)
	return ok
}
