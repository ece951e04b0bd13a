package agent_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"

	"github.com/nodeagent/nodeagent/internal/agent/report"
	"github.com/nodeagent/nodeagent/internal/config"
	"github.com/nodeagent/nodeagent/internal/host/treetest"
	"github.com/nodeagent/nodeagent/internal/model/facts"
)

// randomConfig picks one form of each section.
func randomConfig(r *rand.Rand) string {
	pick := func(forms ...string) string { return forms[r.IntN(len(forms))] }
	n := r.IntN(3)
	var registries []string
	for _, name := range []string{"a.test", "b.test:5000", "docker.io", "_default"} {
		if r.IntN(2) == 0 {
			credentials := pick("", fmt.Sprintf(`, credentials: {username: u, password: "p\"\\\n$%%%d"}`, n))
			registries = append(registries, fmt.Sprintf("'%s': {mirrors: [{endpoint: 'https://m%d-%d.test'%s}]}", name, len(registries), n, credentials))
		}
	}
	return strings.Join([]string{
		"cluster: {name: c, baseDomain: d.test, private: true}",
		pick("", fmt.Sprintf("node: {labels: {n: %d}, taints: ['t:NoExecute']}", n), "node: {role: control-plane, taints: []}"),
		pick("", fmt.Sprintf("kubelet: {maxPods: %d}", 50+n), "kubelet: {kubeReserved: {formula: gke}}"),
		"containerd: {registries: {" + strings.Join(registries, ", ") + "}}",
		pick("", fmt.Sprintf("proxy: {https: 'http://proxy.test:%d'}", 3128+n)),
		pick("", fmt.Sprintf("hardening: {sysctls: {vm.swappiness: %d}}", n+1), "hardening: {leaveGroups: {core: [docker]}}",
			"hardening: {maskUnits: {update-engine.service: false, other.service: true}, leaveGroups: {core: []}}"),
		pick("", "auditd: {enabled: true}", fmt.Sprintf("auditd: {enabled: true, rules: ['-w /etc -p w -k k%d']}", n)),
		pick("", fmt.Sprintf("teleport: {proxyServer: 't.test:443', joinToken: token%d}", n), "teleport: {proxyServer: 't.test:443', joinMethod: azure, tokenName: t}"),
		pick("", fmt.Sprintf("files: {/etc/shop/a/b: {content: '%d', restart: [shop.service]}}", n),
			fmt.Sprintf("files: {/etc/shop/a/b: {secret: secret%d, mode: 0640}, /etc/shop/c: {content: ''}}", n)),
		pick("", fmt.Sprintf(`units: {shop.service: {enabled: true, content: "[Service]\nExecStart=/%d\n[Install]\nWantedBy=%[1]d.target"}}`, n),
			`units: {shop.service: {content: "[Service]\nExecStart=/0"}, kubelet.service: {dropIns: {a.conf: "[Service]\nNice=1"}}}`),
	}, "\n") + "\n"
}

// whole is the node without the config and the reports, which are not nodeagent's doing or not its state.
func (v *vm) whole() treetest.Tree {
	files := treetest.Read(v.t, v.dir)
	delete(files, config.DefaultFile)
	delete(files, report.ThisBoot)
	files["live state"] = v.node.String()
	return files
}

// planAndApply holds plan to what apply then does, and apply to being idempotent.
func (v *vm) planAndApply(body string) (changed bool) {
	v.t.Helper()
	v.configure(body)
	before := v.whole()
	plan := v.Inspect(v.t.Context(), nil).Plan
	v.same("plan writes", before, v.whole())
	run := v.apply()
	v.want(run, plan.Outcome, "")
	summary := func(run *report.Run) (lines []string) {
		for _, c := range run.Changes {
			lines = append(lines, fmt.Sprint(c.Action, c.Kind, c.Name, c.From, c.To))
		}
		return append(lines, text(run.Effects), text(run.Kubelet))
	}
	if diff := cmp.Diff(summary(plan), summary(run)); diff != "" {
		v.t.Fatalf("apply differs from plan:\n%s", diff)
	}
	planned := map[string]bool{}
	for _, c := range plan.Changes {
		planned[c.Name] = true
	}
	after := v.whole()
	for _, side := range []treetest.Tree{before, after} {
		for name, content := range side {
			if name[0] == '/' && content[0] != 'd' && (before[name] != after[name]) != planned[name] {
				v.t.Fatalf("%s: planned %v, but went from %q to %q", name, planned[name], before[name], after[name])
			}
		}
	}
	exact, _ := treetest.Exact(v.dir + "/var")
	v.node.Calls = nil
	v.want(v.apply(), report.Unchanged, "")
	again, _ := treetest.Exact(v.dir + "/var")
	v.same("a second apply writes", exact, again)
	v.same("a second apply changes the node", after, v.whole())
	if len(v.node.Calls) > 0 {
		v.t.Fatalf("a second apply calls %v", v.node.Calls)
	}
	return run.Outcome == report.Changed
}

func (v *vm) same(complaint string, want, got treetest.Tree) {
	v.t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		v.t.Fatalf("%s (-want +got):\n%s", complaint, diff)
	}
}

func TestProperties(t *testing.T) {
	t.Parallel()
	for seed := range uint64(40) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := rand.New(rand.NewPCG(seed, 0))
				a, b := randomConfig(r), randomConfig(r)
				running := func() *vm {
					v := newVM(t)
					v.write(facts.KubeletKubeconfig, "joined")
					v.node.Reboot()
					v.node.FinishBoot()
					return v
				}
				v, direct := running(), running()
				v.planAndApply(a)
				afterA := v.whole()
				changed := v.planAndApply(b)
				direct.planAndApply(b)
				v.same("A then B differs from B", direct.whole(), v.whole())
				if changed {
					v.want(v.Rollback(t.Context(), false), report.Changed, "")
					v.same("A, B, rollback differs from A", afterA, v.whole())
					if v.planAndApply(a) {
						t.Error("after the rollback, A is not in force")
					}
				}
			})
		})
	}
}
