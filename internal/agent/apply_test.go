package agent_test

import (
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/nodeagent/nodeagent/internal/agent"
	"github.com/nodeagent/nodeagent/internal/agent/report"
	"github.com/nodeagent/nodeagent/internal/engine/state"
	"github.com/nodeagent/nodeagent/internal/host/hosttest"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

func newPassword(value string) agent.ApplyOptions {
	return agent.ApplyOptions{Overrides: []state.Source{{Name: passwordFile, Data: []byte(value)}}}
}

func TestRotatedPasswordOutlivesTheOriginalFile(t *testing.T) {
	onVM(t, func(t *testing.T, v *vm) {
		const toml = "/etc/containerd/config.toml"
		v.join(mirror)
		v.want(v.Apply(t.Context(), newPassword("rotated\n")), report.Changed, "")
		v.want(v.Apply(t.Context(), newPassword("rotated\n")), report.Unchanged, "")
		v.write(passwordFile, "first-password\n") // as cloud-init does on each boot
		v.boot()
		v.want(v.apply(), report.Unchanged, "")
		v.wantIn(toml, "'rotated'")

		v.want(v.Rollback(t.Context(), false), report.Changed, "")
		v.want(v.apply(), report.Unchanged, "")
		v.wantIn(toml, "'first-password'")

		v.Apply(t.Context(), newPassword("rotated\n"))
		v.write(passwordFile, "edited\n")
		v.boot()
		v.wantIn(toml, "'edited'")
	})
}

func TestProbeRefusesWhatTheMirrorRejects(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "right-password" {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	defer server.Close()
	v := newVM(t)
	v.Live = nil
	v.write("/ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	v.configure(strings.Replace(mirror, "https://mirror.test", server.URL+"\n          ca: {file: /ca.pem}", 1))
	try := func(password string) *report.Run {
		opts := newPassword(password)
		opts.Probe = true
		return v.Apply(t.Context(), opts)
	}
	v.want(try("wrong-password"), report.Refused, fault.ProbeFailed)
	if v.Root.Exists(state.Home) {
		t.Error("the refusal touched the machine")
	}
	v.want(try("right-password"), report.Changed, "")
	server.Close()
	v.want(try("other-password"), report.Failed, fault.ProbeFailed)
	v.wantIn("/etc/containerd/config.toml", "right-password")
}

func TestEachRunLeavesARecord(t *testing.T) {
	t.Setenv("NODEAGENT_USER", "rotation")
	v := newVM(t)
	v.configure(mirror)
	hash := v.apply().ConfigHash
	v.Rollback(t.Context(), false)
	for i, want := range []map[string]string{
		{"COMMAND": "apply", "OUTCOME": "changed", "USER": "rotation", "CONFIG_HASH": hash, "CHANGED": "/etc/containerd/config.toml", "VERSION": "devel"},
		{"COMMAND": "rollback", "OUTCOME": "changed", "CHANGED": "/etc/containerd/config.toml"},
	} {
		for field, value := range want {
			if got := v.journal[i]["NODEAGENT_"+field]; value == "" || !strings.Contains(got, value) {
				t.Errorf("record %d has %s=%q, want %q", i, field, got, value)
			}
		}
	}
}

func TestTheRecordTellsAUnitFromAPerson(t *testing.T) {
	for _, name := range []string{"NODEAGENT_USER", "SSH_TELEPORT_USER", "SUDO_USER"} {
		t.Setenv(name, "")
	}
	for _, c := range []struct{ user, invocation, want string }{
		{"", "1f", "systemd"},
		{"root", "1f", "systemd"},
		{"backup", "1f", "backup"},
		{"root", "", "root"},
	} {
		t.Setenv("USER", c.user)
		t.Setenv("INVOCATION_ID", c.invocation)
		v := newVM(t)
		v.configure(mirror)
		if got := v.apply().User; got != c.want {
			t.Errorf("USER=%q INVOCATION_ID=%q: the user is %q, want %q", c.user, c.invocation, got, c.want)
		}
	}
}

func TestLabelsRestartNothingAndPlanSaysWhy(t *testing.T) {
	onVM(t, func(t *testing.T, v *vm) {
		v.join("node: {labels: {team: a}}\n")
		v.configure("node: {labels: {team: b}, taints: ['x:NoSchedule']}\n")
		plan := v.Inspect(t.Context(), nil).Plan
		if len(plan.Changes) == 0 || len(plan.Effects) > 0 || strings.Count(text(plan), "labels apply only when a node registers") != 1 || strings.Contains(text(plan.Notes), "registers") {
			t.Error(text(plan))
		}
	})
}

// The stand-in's logs quote the whole of containerd's config, and every secret here holds the mark.
func TestNoSecretLeaves(t *testing.T) {
	onVM(t, func(t *testing.T, v *vm) {
		const mark = "zq9mark"
		var said []string
		say := func(run *report.Run) {
			said = append(said, text(run), v.read(report.ThisBoot), v.read(report.LastChange))
		}
		step := func() *report.Run {
			say(v.Inspect(t.Context(), nil).Plan)
			run := v.apply()
			say(run)
			say(v.Rollback(t.Context(), true))
			return run
		}
		body := func(n int) string {
			return mirror + teleport + fmt.Sprintf("proxy: {https: 'http://u:%s-proxy%d@proxy.test:3128'}\n", mark, n)
		}
		v.write("/etc/containerd/config.toml", "# "+mark+"\n[plugins.x]\n  pw = '"+mark+"'\n  odd = \"\"\"\n"+mark+" = 1\n\"\"\"\n")
		v.write("/etc/containerd/certs.d/registry.test/hosts.toml", "X-Key = '"+mark+"'\n")
		v.write("/etc/teleport.yaml", "teleport:\n  auth_token: "+mark+"\n")
		v.node.Reboot()
		v.node.FinishBoot()
		for n := range 3 {
			v.write(passwordFile, fmt.Sprintf("%s \"password\" %d", mark, n))
			v.write(tokenFile, fmt.Sprintf("%s-token%d", mark, n))
			v.configure(body(n))
			v.want(step(), report.Changed, "")
			v.write("/etc/default/nodeagent-proxy", v.read("/etc/default/nodeagent-proxy")+"OTHER="+mark+"\n")
		}
		v.write(passwordFile, mark+hosttest.Poison)
		v.want(step(), report.RolledBack, fault.Unhealthy)
		for _, broken := range []string{"proxy: {https: 'http://u:" + mark + "@[x'}", "teleport: {joinToken: *" + mark + "}", "teleport: {joinToken: \"" + mark, "teleport: {joinTokn: " + mark + "}"} {
			v.configure(broken)
			v.want(step(), report.Refused, fault.ConfigInvalid)
		}
		v.configure("")
		v.want(step(), report.Changed, "")

		for _, output := range append(said, text(v.journal)) {
			if i := strings.Index(output, mark); i >= 0 || strings.Contains(output, base64.StdEncoding.EncodeToString([]byte(mark[:6]))) {
				t.Fatalf("a secret shows in %s", output[max(i-300, 0):min(i+100, len(output))])
			}
		}
	})
}
