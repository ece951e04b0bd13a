package agent_test

import (
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/nodeagent/nodeagent/internal/agent/report"
	"github.com/nodeagent/nodeagent/internal/format/kubeletflags"
	"github.com/nodeagent/nodeagent/internal/host/treetest"
	"github.com/nodeagent/nodeagent/internal/model/facts"
)

const (
	privateControlPlane = "cluster: {private: true}\nnode: {role: control-plane}\n"
	apiLine             = "127.0.0.1 apiserver.shop.capz.io # nodeagent\n"
	adminConf           = "clusters: [{cluster: {server: 'https://apiserver.shop.capz.io:6443'}}]"
)

func initConfig(endpoint string) string {
	return "kind: ClusterConfiguration\ncontrolPlaneEndpoint: " + endpoint + "\n---\nkind: InitConfiguration\n"
}

func TestPreKubeadmFollowsAnEditedKubeadmConfig(t *testing.T) {
	for _, before := range []string{"${API_HOST}:6443", "old.test:6443"} {
		t.Run(before, func(t *testing.T) {
			onVM(t, func(t *testing.T, v *vm) {
				v.configure(privateControlPlane)
				v.write("/etc/kubeadm.yml", initConfig(before))
				v.want(v.boot(), report.Changed, "")
				v.want(v.BeforeKubeadm(t.Context()), report.Unchanged, "")

				v.write("/etc/kubeadm.yml", initConfig("apiserver.shop.capz.io:6443"))
				v.write(kubeletflags.EnvFile, "the operator's edit")
				v.want(v.BeforeKubeadm(t.Context()), report.Changed, "")
				v.wantIn("/etc/hosts", apiLine)
				v.wantIn(kubeletflags.EnvFile, "the operator's edit")

				v.finishKubeadm()
				v.want(v.AfterKubeadm(t.Context()), report.Unchanged, "")
				v.boot()
				if hosts := v.read("/etc/hosts"); strings.Count(hosts, "# nodeagent") != 1 || !strings.Contains(hosts, apiLine) {
					t.Errorf("after a reboot:\n%s", hosts)
				}
			})
		})
	}
}

// finishKubeadm leaves what Cluster API's script does under Ignition.
func (v *vm) finishKubeadm() {
	v.write("/etc/kubernetes/admin.conf", adminConf)
	v.write(facts.KubeletKubeconfig, "clusters: [{cluster: {server: 'https://10.0.0.4:6443'}}]")
	v.write(facts.BootstrapSentinel, "success")
	if err := os.Remove(v.dir + "/etc/kubeadm.yml"); err != nil {
		v.t.Fatal(err)
	}
}

func TestPostKubeadmKeepsTheLedger(t *testing.T) {
	onVM(t, func(t *testing.T, v *vm) {
		v.write("/etc/kubeadm.yml", "kind: JoinConfiguration\n")
		v.join(privateControlPlane + mirror)
		before := v.Record().Ledger()
		v.finishKubeadm()
		v.want(v.AfterKubeadm(t.Context()), report.Changed, "")
		v.wantIn("/etc/hosts", apiLine)
		after := v.Inspect(t.Context(), nil)
		v.want(after.Plan, report.Unchanged, "")
		got := v.Record().Ledger()
		got.Edited = got.Edited[1:]
		if diff := cmp.Diff(before, got); diff != "" {
			t.Error(diff)
		}
	})
}

func TestKubeadmHooksDoNothingElsewhere(t *testing.T) {
	for name, prepare := range map[string]func(*vm){
		"a public control plane": func(v *vm) { v.join("node: {role: control-plane}\n") },
		"a private worker":       func(v *vm) { v.join("cluster: {private: true}\n") },
		"no state":               func(v *vm) { v.node.FinishBoot() },
	} {
		t.Run(name, func(t *testing.T) {
			onVM(t, func(t *testing.T, v *vm) {
				v.node.Reboot()
				prepare(v)
				v.write("/etc/kubernetes/admin.conf", adminConf)
				v.write(kubeletflags.EnvFile, "the operator's edit")
				before, records := treetest.Read(t, v.dir), len(v.journal)
				v.want(v.BeforeKubeadm(t.Context()), report.Unchanged, "")
				v.want(v.AfterKubeadm(t.Context()), report.Unchanged, "")
				if diff := cmp.Diff(before, treetest.Read(t, v.dir)); diff != "" || len(v.journal) != records {
					t.Errorf("%d journal records, and:\n%s", len(v.journal)-records, diff)
				}
			})
		})
	}
}
