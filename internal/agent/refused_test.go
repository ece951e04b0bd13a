package agent_test

import (
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/nodeagent/nodeagent/internal/agent"
	"github.com/nodeagent/nodeagent/internal/agent/report"
	"github.com/nodeagent/nodeagent/internal/config"
	"github.com/nodeagent/nodeagent/internal/engine/state"
	"github.com/nodeagent/nodeagent/internal/host/treetest"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

const everySection = mirror + teleport + `cluster: {name: shop, baseDomain: example.test, private: true}
node: {role: control-plane}
proxy: {https: 'http://proxy.test:3128'}
kubelet: {maxPods: 50}
hardening: {sysctls: {vm.swappiness: 7}}
auditd: {enabled: true, rules: ['-w /etc -p w']}
disks: {data: [{lun: 5, label: d, mountPoint: /mnt/data}]}
`

// asIfAccepted edits the config on disk and in the state alike, as if an earlier release had accepted the result.
func (v *vm) asIfAccepted(old, refused string) {
	v.t.Helper()
	v.wantIn(config.DefaultFile, old)
	content := strings.Replace(v.read(config.DefaultFile), old, refused, 1)
	v.write(config.DefaultFile, content)
	record := v.Record()
	record.Current.Inputs.Sources[0].Data = []byte(content)
	v.write(state.Node.State, string(state.Encode(record)))
}

// files is whole without what a boot resets.
func (v *vm) files() treetest.Tree {
	files := v.whole()
	maps.DeleteFunc(files, func(name, _ string) bool { return name == "live state" || strings.HasPrefix(name, "/run") })
	return files
}

func (v *vm) remove(name string) {
	v.t.Helper()
	if err := os.RemoveAll(v.dir + name); err != nil {
		v.t.Fatal(err)
	}
}

func (v *vm) wantWarning(run *report.Run, code fault.Code) {
	v.t.Helper()
	if run.Error != nil || len(run.Problems.Errors()) > 0 || !strings.Contains(text(run.Warnings), string(code)) {
		v.t.Fatalf("want the warning %s and no error, got %s", code, text(run))
	}
}

func TestNodeOutlivesARefusalOfItsConfig(t *testing.T) {
	for name, c := range map[string]struct {
		old, refused string
		resizes      bool
	}{
		"the YAML":   {"kubelet: {", "kubelet: [", false},
		"a key":      {"maxPods", "maxPod", false},
		"a type":     {"lun: 5", "lun: five", false},
		"the proxy":  {"http://proxy", "ftp://proxy", false},
		"two claims": {"{sysctls:", "{maskUnits: {nodeagent-confirm.service: true}, sysctls:", false},
		"kubelet":    {"maxPods: 50", "maxPods: -1", false},
		"node":       {"role: control-plane", "role: control-plane, address: x", true},
		"containerd": {"https://mirror", "ftp://mirror", true},
		"hardening":  {"vm.swappiness", "'not a key'", true},
		"auditd":     {"-w /etc -p w", "nonsense", true},
		"disks":      {"/mnt/data", "relative", true},
		"teleport":   {"teleport.test:443", "not a host", true},
	} {
		t.Run(name, func(t *testing.T) {
			onVM(t, func(t *testing.T, v *vm) {
				v.node.Attached[5] = true
				v.write("/etc/kubeadm.yml", "kind: InitConfiguration\n")
				v.join(everySection)
				files := v.files()
				v.asIfAccepted(c.old, c.refused)
				for range 2 {
					boot := v.boot()
					v.wantWarning(boot, fault.ConfigInvalid)
					if !slices.Contains(boot.Effects, desired.Effect{Action: desired.LoadAuditRules}) {
						t.Errorf("the audit rules are not loaded again after the mount: %v", boot.Effects)
					}
					v.want(v.TeleportInit(t.Context()), report.Unchanged, "")
					v.want(v.Confirm(t.Context()), report.Unchanged, "")
					v.want(v.BeforeKubelet(t.Context()), report.Unchanged, "")
					v.want(v.AfterKubeadm(t.Context()), report.Unchanged, "")
					v.same("the boot changes files", files, v.files())
				}
				if !v.node.Mounts["/mnt/data"] || name != "the YAML" && v.node.Sysctls["vm.max_map_count"] != "262144" {
					t.Errorf("mounts %v, sysctls %v", v.node.Mounts, v.node.Sysctls)
				}
				n := v.Snapshot(t.Context(), agent.FilesAndLiveState)
				if v.wantWarning(n.Plan, fault.ConfigInvalid); n.ConfigError != nil || len(n.Plan.Changes) > 0 {
					t.Errorf("the snapshot has %v and %s", n.ConfigError, text(n.Plan.Changes))
				}
				if !strings.Contains(text(n.Plan.Problems), string(diag.Warning)) {
					t.Errorf("no line is named: %s", text(n.Plan))
				}
				v.want(v.apply(), report.Refused, fault.ConfigInvalid)

				v.Stated.CPUs = 16
				if v.wantWarning(v.boot(), fault.ConfigInvalid); c.resizes {
					v.wantKubelet(`"cpu": "150m"`)
				}

				// What was kept is still nodeagent's own, and goes with the config that asked for it.
				fresh := newVM(t)
				fresh.Stated = v.Stated
				fresh.write("/etc/kubeadm.yml", "kind: InitConfiguration\n")
				fresh.join("")
				v.configure("")
				v.want(v.apply(), report.Changed, "")
				v.same("files are left over", fresh.files(), v.files())
			})
		})
	}
}

func TestChangeBesideARefusedConfigIsAnError(t *testing.T) {
	for name, change := range map[string]func(*vm){
		"a new secret":        func(v *vm) { v.write(passwordFile, "second-password") },
		"a missing secret":    func(v *vm) { v.remove(passwordFile) },
		"a layer":             func(v *vm) { v.write(config.DefaultDir+"/a.yaml", "node: {pool: a}\n") },
		"an unreadable layer": func(v *vm) { v.write(config.DefaultDir+"/a.yaml/b", "") },
	} {
		t.Run(name, func(t *testing.T) {
			onVM(t, func(_ *testing.T, v *vm) {
				v.join(mirror + "kubelet: {maxPods: 50}\n")
				v.asIfAccepted("maxPods", "maxPod")
				change(v)
				v.want(v.boot(), report.LastGood, fault.ConfigInvalid)
				v.wantIn("/etc/containerd/config.toml", "first-password")
			})
		})
	}
}

func TestBadCorrectionOfARefusedConfigIsRolledBack(t *testing.T) {
	const others = "auditd: {enabled: true}\nverify: {enabled: true}\nhardening: {maskUnits: {update-engine.service: false}}\n"
	for name, refused := range map[string]string{"in decoding": "maxPod: 50", "in validation": "maxPods: -1"} {
		t.Run(name, func(t *testing.T) {
			onVM(t, func(t *testing.T, v *vm) {
				v.join(mirror + "kubelet: {maxPods: 50}\n")
				good := v.files()
				v.asIfAccepted("maxPods: 50", refused)
				for _, body := range []string{poisoned, poisoned + others} {
					v.configure(body)
					v.want(v.boot(), report.Changed, "")
				}
				v.want(v.Confirm(t.Context()), report.RolledBack, fault.Unhealthy)
				v.same("the old files are not back", good, v.files())
				v.wantWarning(v.boot(), fault.Held)
				v.same("the next boot changes files", good, v.files())
			})
		})
	}
}

func TestRefusedConfigWithoutAStateGetsItsDisks(t *testing.T) {
	onVM(t, func(t *testing.T, v *vm) {
		v.node.Attached[5] = true
		v.join(everySection)
		v.asIfAccepted("maxPods: 50", "maxPods: -1")
		v.remove(state.Home)
		if v.want(v.boot(), report.Refused, fault.ConfigInvalid); !v.node.Mounts["/mnt/data"] {
			t.Errorf("the mounts are %v", v.node.Mounts)
		}
	})
}
