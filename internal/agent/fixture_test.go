package agent_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/nodeagent/nodeagent/internal/agent"
	"github.com/nodeagent/nodeagent/internal/agent/report"
	"github.com/nodeagent/nodeagent/internal/config"
	"github.com/nodeagent/nodeagent/internal/format/kubeletflags"
	"github.com/nodeagent/nodeagent/internal/host/gather"
	"github.com/nodeagent/nodeagent/internal/host/hosttest"
	"github.com/nodeagent/nodeagent/internal/host/tree"
	"github.com/nodeagent/nodeagent/internal/host/treetest"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

func TestMain(m *testing.M) { treetest.Main(m) }

const (
	header       = "apiVersion: nodeagent/v1\nkind: NodeConfig\n"
	passwordFile = "/etc/nodeagent/secrets/mirror-password"
	tokenFile    = "/etc/nodeagent/secrets/token"
	mirror       = `
containerd:
  registries:
    registry.test:
      mirrors:
        - endpoint: https://mirror.test
          credentials: {username: u, password: {file: ` + passwordFile + `}}
`
	teleport = "teleport: {proxyServer: 'teleport.test:443', joinToken: {file: " + tokenFile + "}}\n"
	// poisoned passes validation, and stops the stand-in's kubelet.
	poisoned = "kubelet: {config: {providerID: " + hosttest.Poison + "}}\n"
)

// vm is a machine with a stand-in for its live state.
type vm struct {
	*agent.Agent
	t    *testing.T
	dir  string
	node *hosttest.Node
	// journal holds the fields of each record.
	journal []map[string]string
}

func newVM(t *testing.T) *vm {
	v := &vm{t: t, dir: treetest.Image(t)}
	v.node = hosttest.New(v.dir)
	v.Agent = &agent.Agent{
		Root: tree.New(v.dir), Live: v.node, Stated: gather.Stated{CPUs: 4, MemoryBytes: 16 << 30},
		Journal: func(_ bool, _ string, fields map[string]string) { v.journal = append(v.journal, fields) },
	}
	v.write(passwordFile, "first-password\n")
	v.write(tokenFile, "first-token\n")
	return v
}

// onVM runs a test with a clock that waits for nothing.
func onVM(t *testing.T, test func(t *testing.T, v *vm)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) { test(t, newVM(t)) })
}

func (v *vm) write(name, content string) { treetest.Write(v.t, v.dir, name, 0o600, content) }
func (v *vm) configure(body string)      { v.write(config.DefaultFile, header+body) }

func (v *vm) read(name string) string {
	content, _ := os.ReadFile(v.dir + name) // a missing file reads as empty
	return string(content)
}

func (v *vm) wantIn(name, text string) {
	v.t.Helper()
	if !strings.Contains(v.read(name), text) {
		v.t.Fatalf("%s lacks %q:\n%s", name, text, v.read(name))
	}
}

func (v *vm) wantKubelet(text string) {
	v.t.Helper()
	v.wantIn(kubeletflags.ConfigFile, text)
}

func (v *vm) apply() *report.Run { return v.Apply(v.t.Context(), agent.ApplyOptions{}) }

// boot runs the units of one boot, up to the services' start, and returns the run of nodeagent.service.
func (v *vm) boot() *report.Run {
	v.node.Reboot()
	v.TeleportInit(v.t.Context())
	run := v.Boot(v.t.Context())
	v.node.FinishBoot()
	return run
}

// join boots with a config, joins, and confirms.
func (v *vm) join(body string) {
	v.t.Helper()
	v.configure(body)
	v.want(v.boot(), report.Changed, "")
	v.write(facts.KubeletKubeconfig, "joined")
	v.want(v.Confirm(v.t.Context()), report.Unchanged, "")
}

func (v *vm) want(run *report.Run, outcome report.Outcome, code fault.Code) {
	v.t.Helper()
	var got fault.Code
	if run.Error != nil {
		got = run.Error.Code
	}
	if run.Outcome != outcome || got != code {
		v.t.Fatalf("want %s %s, got %s", outcome, code, text(run))
	}
}

func text[T any](value T) string {
	content, _ := json.MarshalIndent(value, "", " ") // reports always marshal
	return string(content)
}
