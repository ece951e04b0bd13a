//go:build conformance && linux

package containerd_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/pelletier/go-toml/v2"

	"github.com/nodeagent/nodeagent/internal/feature"
	"github.com/nodeagent/nodeagent/internal/feature/featuretest"
	"github.com/nodeagent/nodeagent/internal/format/containerdconf"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/pkg/containerd"
)

var lastPort atomic.Int64

func TestEitherSpellingOfASettingTakesEffect(t *testing.T) {
	for version, plugins := range map[string]string{
		"2": `{io.containerd.grpc.v1.cri: {containerd: {snapshotter: native}, cni: {conf_dir: /opt/net.d}, drain_exec_sync_io_timeout: 7s,
						registry: {headers: {X-Fleet: [shop]}}, stream_idle_timeout: 1h}}`,
		"3": `{io.containerd.cri.v1.images: {snapshotter: native, registry: {headers: {X-Fleet: [shop]}}},
						io.containerd.cri.v1.runtime: {cni: {conf_dir: /opt/net.d}, drain_exec_sync_io_timeout: 7s}}`,
	} {
		t.Run(version, func(t *testing.T) {
			eachRelease(t, func(t *testing.T, n *node) {
				metrics := fmt.Sprintf("127.0.0.1:%d", 1338+lastPort.Add(1))
				// A login for an IPv6 address takes another layout of the file on 1.7.
				private := n.serve(server{name: map[string]string{"2": "private.test", "3": "::1"}[version], user: "u", password: "secret"})
				host := map[string]string{"2": private.name, "3": private.hostPort}[version]
				n.apply(`
			registries: {"%s": {TRUST, credentials: {username: u, password: secret}}}
			config:
				metrics: {address: "%s"}
				plugins: %s`, host, metrics, plugins)
				n.start()
				n.wantKeysKnown()
				// The neighbours of a setting keep their defaults.
				if c := n.effective(); c.CNI.ConfDir != "/opt/net.d" || c.CNI.MaxConfNum != 1 || c.DrainExecSyncIOTimeout != "7s" {
					t.Errorf("effective config: %+v", c)
				}
				if !strings.Contains(n.read("/log"), "io.containerd.snapshotter.v1.native\\\"") {
					t.Error("CRI does not keep images with the native snapshotter")
				}
				n.pull(host + "/app")
				if got := private.seen()[0].header.Get("X-Fleet"); got != "shop" {
					t.Errorf("the registry got the header %q", got)
				}
				answer, err := http.Get("http://" + metrics + "/v1/metrics")
				must(t, err)
				defer func() { _ = answer.Body.Close() }()
				if body, _ := io.ReadAll(answer.Body); !strings.Contains(string(body), "containerd_") {
					t.Errorf("the metrics are %.200s", body)
				}
			})
		})
	}
}

// Whatever containerd prints as its default is either ours to manage, or passes through and is read.
func TestEveryDefaultPassesThrough(t *testing.T) {
	eachRelease(t, func(t *testing.T, n *node) {
		printed, err := exec.Command(n.binary(), "config", "default").Output()
		must(t, err)
		var defaults containerdconf.Table
		must(t, toml.Unmarshal(printed, &defaults))
		version, err := facts.ParseVersion(n.release)
		must(t, err)
		in := feature.Input{Facts: facts.Facts{Containerd: facts.Program{Version: version}}}

		passed, count := containerdconf.Table{}, 0
		for _, v := range containerdconf.Values(asJSON(t, defaults)) {
			alone := containerdconf.Table{}
			v.SetIn(alone)
			problems := featuretest.Render(containerd.Config{Config: asJSON(t, alone)}.Render, in).Problems
			if len(problems) == 0 {
				v.SetIn(passed)
				count++
			} else if !strings.Contains(problems[0].Message, "nodeagent manages") {
				t.Errorf("%s: %v", strings.Join(v.Keys, " "), problems)
			}
		}
		if count < 90 {
			t.Errorf("only %d settings pass", count)
		}
		text, err := json.Marshal(passed)
		must(t, err)
		n.apply(" {config: %s}", text)
		n.start()
		n.wantKeysKnown()
	})
}

func asJSON(t *testing.T, table containerdconf.Table) (members map[string]json.RawMessage) {
	text, err := json.Marshal(table)
	must(t, err)
	must(t, json.Unmarshal(text, &members))
	return members
}

func TestCDI(t *testing.T) {
	for _, on := range []bool{true, false} {
		t.Run(fmt.Sprint(on), func(t *testing.T) {
			eachRelease(t, func(t *testing.T, n *node) {
				out := n.apply(" {cdi: %t}", on)
				n.start()
				n.wantKeysKnown()
				got := n.effective().EnableCDI
				if hasSwitch := n.release != "2.4"; (got != nil) != hasSwitch || hasSwitch && *got != on {
					t.Errorf("enableCDI is %v", got)
				}
				if warned := strings.Contains(out, "cannot switch CDI off"); warned != (got == nil && !on) {
					t.Errorf("nodeagent printed:\n%s", out)
				}
			})
		})
	}
}

func TestShimsByPathWithOptions(t *testing.T) {
	eachRelease(t, func(t *testing.T, n *node) {
		n.apply(`
			runtimes:
				runc: {options: {NoNewKeyring: true}}
				own: {type: /opt/bin/containerd-shim-runc-v2}
				spin: {type: /opt/bin/containerd-shim-spin-v2, options: {SystemdCgroup: true, Limits: {Sizes: [1, 2]}}}`)
		n.start()
		n.wantKeysKnown()
		runtimes := n.effective().Containerd.Runtimes
		runc, own, spin := runtimes["runc"], runtimes["own"], runtimes["spin"]
		if !runc.Options.NoNewKeyring || !runc.Options.SystemdCgroup ||
			own.RuntimeType != runc.RuntimeType || own.RuntimePath != "/opt/bin/containerd-shim-runc-v2" || !own.Options.SystemdCgroup ||
			spin.RuntimeType != "/opt/bin/containerd-shim-spin-v2" || !spin.Options.SystemdCgroup || !slices.Equal(spin.Options.Limits.Sizes, []int{1, 2}) {
			t.Errorf("runtimes: %+v", runtimes)
		}
	})
}

// No container starts here, so this shows only that CRI loads the spec for each runtime.
func TestRlimitsAreLoaded(t *testing.T) {
	const spec = "/etc/containerd/nodeagent-base-spec.json"
	eachRelease(t, func(t *testing.T, n *node) {
		n.apply(`
			rlimits: {nofile: {soft: 65536, hard: 1048576}, memlock: {soft: unlimited, hard: unlimited}}
			runtimes: {kata: {type: io.containerd.kata.v2}}`)
		n.start()
		n.wantKeysKnown()
		if runtimes := n.effective().Containerd.Runtimes; runtimes["runc"].BaseRuntimeSpec != spec || runtimes["kata"].BaseRuntimeSpec != spec {
			t.Errorf("runtimes: %+v", runtimes)
		}
		// That containerd chokes on a wrong limit shows that it reads them where they stand.
		n.stop()
		n.write(spec, strings.Replace(n.read(spec), "65536\n", "-1\n", 1))
		n.launch()
		n.waitUntil("CRI has failed", func(error) bool { return strings.Contains(n.read("/log"), "process.rlimits.soft") })
	})
}

func TestHeadersGoToTheirMirrorAlone(t *testing.T) {
	eachRelease(t, func(t *testing.T, n *node) {
		first := n.serve(server{name: "::1", empty: true, user: "u", password: "secret", bearer: true})
		second, last := n.serve(server{name: "a.test", empty: true}), n.serve(server{name: "z.test"})
		n.write("/etc/nodeagent/secrets/key", `it's "a" \key`+"\n")
		n.apply(`
			registries:
				up.test:
					fallback: false
					mirrors:
						- {endpoint: "%s", TRUST, credentials: {username: u, password: secret}, headers: {x-key: {file: /etc/nodeagent/secrets/key}}}
						- {endpoint: a.test, TRUST}
						- {endpoint: z.test, TRUST, headers: {X-Key: last}}`, first.hostPort)
		n.start()
		n.pull("up.test/app")
		wantOrder(t, first, second, last)
		if !slices.ContainsFunc(first.seen(), func(q request) bool { return q.path == "/token" }) {
			t.Error("the token service was not asked")
		}
		for r, value := range map[*registry]string{first: `it's "a" \key`, second: "", last: "last"} {
			for _, q := range r.seen() {
				want := value
				if q.path == "/token" && n.release == "1.7" {
					want = ""
				}
				if got := q.header.Get("X-Key"); got != want {
					t.Errorf("%s%s got %q, want %q", r.name, q.path, got, want)
				}
			}
		}
	})
}

func TestDialTimeout(t *testing.T) {
	eachRelease(t, func(t *testing.T, n *node) {
		hasty, patient := n.serve(server{name: "z.test"}), n.serve(server{name: "a.test"})
		// No connection is made within a nanosecond.
		out := n.apply(`
			registries:
				up.test:
					fallback: false
					mirrors: [{endpoint: z.test, TRUST, dialTimeout: 1ns}, {endpoint: a.test, TRUST, dialTimeout: 1m}]`)
		n.start()
		n.pull("up.test/app")
		lacks := n.release == "1.7"
		if strings.Contains(out, "has no such setting") != lacks {
			t.Errorf("nodeagent printed:\n%s", out)
		}
		wantUnasked(t, map[bool]*registry{true: patient, false: hasty}[lacks])
	})
}
