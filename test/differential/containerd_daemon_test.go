//go:build differential

package differential_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	criapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	hostcri "github.com/nodeagent/nodeagent/internal/host/cri"
	"github.com/nodeagent/nodeagent/internal/model/paths"
)

// confineContainerd gives containerd a scratch /etc and /run and empty directories for the rest. So it reads the
// rendered files at their own paths, and has its own socket, root and state.
const confineContainerd = `set -e
mount -t tmpfs tmpfs /var/lib
mount -t tmpfs tmpfs /opt
mount --bind "$1/run" /run
mount --bind "$1/etc" /etc
exec /proc/self/fd/3 --log-level debug --config ` + paths.ContainerdConfig

// daemon runs a containerd in new mount and network namespaces. Not even loopback is up there, so a pull ends at
// the first packet for each endpoint.
type daemon struct{ binary, dir string }

func newDaemon(t *testing.T, release string) daemon {
	cache := cmp.Or(os.Getenv("NODEAGENT_CACHE"), filepath.Join(os.Getenv("HOME"), ".cache", "nodeagent"))
	binary := filepath.Join(cache, "containerd-"+release, "containerd")
	if _, err := os.Stat(binary); err != nil || os.Geteuid() != 0 {
		t.Fatalf("this needs root, for the namespaces, and the containerd that .ci/install puts at %s", binary)
	}
	// t.TempDir is too long for the path of a socket.
	d := daemon{binary, must(os.MkdirTemp("", "containerd"))}
	t.Cleanup(func() { check(os.RemoveAll(d.dir)) })
	return d
}

// pull is an image, and the URLs at which containerd must look for it, in order.
type pull struct {
	image string
	urls  []string
}

// refusal starts containerd on the files, waits until CRI answers and tries the pulls. It returns why that failed, or "".
func (d daemon) refusal(files map[string][]byte, pulls []pull) string {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	cmd := d.start(ctx, files)
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait() // the log says why
		cancel()
		close(exited)
	}()
	defer func() {
		cancel()
		<-exited
	}()

	socket := d.dir + hostcri.Socket
	for hostcri.Ready(ctx, socket) != nil {
		// containerd runs on without a plugin that has failed.
		if failure := failedStart.FindString(d.log()); failure != "" {
			return failure
		}
		if ctx.Err() != nil {
			panic("containerd neither answers nor says why:\n" + d.log())
		}
		time.Sleep(10 * time.Millisecond)
	}
	conn := must(grpc.NewClient("unix://"+socket, grpc.WithTransportCredentials(insecure.NewCredentials())))
	defer func() { check(conn.Close()) }()
	for _, p := range pulls {
		if err := d.try(ctx, criapi.NewImageServiceClient(conn), p); err != nil {
			return err.Error()
		}
	}
	return ""
}

var (
	failedStart = regexp.MustCompile(`(?m)^containerd: .*|^panic: .*|level=fatal.*|msg="failed to load plugin.*\bcri\b.*`)
	failedHosts = regexp.MustCompile(`msg="failed to decode.*`)
	request     = regexp.MustCompile(`msg="do request".* url="([^"?]*)`)
)

func (d daemon) start(ctx context.Context, files map[string][]byte) *exec.Cmd {
	check(errors.Join(os.RemoveAll(d.dir+"/etc"), os.RemoveAll(d.dir+"/run"), os.Mkdir(d.dir+"/run", 0o755)))
	for name, content := range files {
		if strings.HasPrefix(name, "/etc/containerd/") {
			check(os.MkdirAll(filepath.Dir(d.dir+name), 0o755))
			check(os.WriteFile(d.dir+name, content, 0o600))
		}
	}
	binary, log := must(os.Open(d.binary)), must(os.Create(d.dir+"/log"))
	cmd := exec.CommandContext(ctx, "sh", "-c", confineContainerd, "sh", d.dir)
	cmd.Env = []string{"PATH=/usr/sbin:/usr/bin:/sbin:/bin", "GOGC=off", "GOMEMLIMIT=1GiB"}
	cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = log, log, []*os.File{binary}
	cmd.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS | syscall.CLONE_NEWNET, Pdeathsig: syscall.SIGKILL}
	check(errors.Join(cmd.Start(), binary.Close(), log.Close()))
	return cmd
}

func (d daemon) log() string { return string(must(os.ReadFile(d.dir + "/log"))) }

// try succeeds if a pull gets as far as the network. Only the log tells of a hosts.toml that containerd has ignored.
func (d daemon) try(ctx context.Context, images criapi.ImageServiceClient, p pull) error {
	before := len(d.log())
	_, err := images.PullImage(ctx, &criapi.PullImageRequest{Image: &criapi.ImageSpec{Image: p.image}})
	log := d.log()[before:]
	if failure := failedHosts.FindString(log); failure != "" {
		return errors.New(failure)
	}
	if !strings.Contains(fmt.Sprint(err), "dial tcp") {
		return fmt.Errorf("the pull ends before the network: %w", err)
	}
	var urls []string
	for _, match := range request.FindAllStringSubmatch(log, -1) {
		urls = append(urls, match[1])
	}
	if p.urls != nil && !slices.Equal(slices.Compact(urls), p.urls) {
		return fmt.Errorf("containerd asks %q, and plan says %q", urls, p.urls)
	}
	return nil
}
