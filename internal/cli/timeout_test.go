package cli

import (
	"bufio"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/nodeagent/nodeagent/internal/agent"
	"github.com/nodeagent/nodeagent/internal/delivery"
	"github.com/nodeagent/nodeagent/internal/diagnose/diagnosetest"
	"github.com/nodeagent/nodeagent/internal/host/gather"
	"github.com/nodeagent/nodeagent/internal/model/paths"
)

// longEnough is far beyond the default timeout that these tests set, and still short.
const longEnough = 300 * time.Millisecond

func TestARolloutsPodOutlastsTheDefaultTimeout(t *testing.T) {
	t.Setenv(delivery.PodVariable, "pod")
	a := &app{stdout: bufio.NewWriter(io.Discard), stderr: io.Discard}
	root := a.rootCommand()
	root.SetArgs([]string{"hook", "rollout", "--root", diagnosetest.New(t, "").Dir, "--from", filepath.Dir(writeConfig(t, "")), "--cpus=4", "--memory=16Gi"})
	a.timeout = time.Millisecond

	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP) // in case the command is yet to catch it
	ended := make(chan error)
	go func() { ended <- root.Execute() }()
	select {
	case err := <-ended:
		t.Fatalf("the pod ended by itself, with %v", err)
	case <-time.After(longEnough):
	}
	for {
		_ = syscall.Kill(os.Getpid(), syscall.SIGHUP)
		select {
		case <-ended:
			return
		case <-time.After(longEnough):
		}
	}
}

func TestStatusWaitOutlastsTheDefaultTimeout(t *testing.T) {
	node := diagnosetest.New(t, "")
	node.Write(paths.KubeadmConfig, "kind: JoinConfiguration\n")
	a := &app{stdout: bufio.NewWriter(io.Discard), stderr: io.Discard}
	a.agent = &agent.Agent{Root: node.Root, Live: node.Node, Stated: gather.Stated{CPUs: 4, MemoryBytes: 16 << 30}}
	cmd := statusCommand(a)
	if err := cmd.ParseFlags([]string{"--wait", "--wait-timeout", longEnough.String()}); err != nil {
		t.Fatal(err)
	}
	a.timeout = time.Millisecond

	start := time.Now()
	_ = cmd.RunE(cmd, nil)
	if waited := time.Since(start); waited < longEnough {
		t.Errorf("it waited for %s, want %s", waited, longEnough)
	}
}
