package override_test

import (
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/nodeagent/nodeagent/internal/agent"
	"github.com/nodeagent/nodeagent/internal/diagnose/diagnosetest"
	"github.com/nodeagent/nodeagent/internal/diagnose/verify"
	"github.com/nodeagent/nodeagent/internal/model/facts"
)

const (
	secret   = "zq9Xk2vB7-their-secret"
	sections = `
cluster: {name: shop, baseDomain: example.com, private: true}
node: {role: control-plane}
hardening: {kernelModules: [br_netfilter], sysctls: {vm.swappiness: 1}}
auditd: {enabled: true}
containerd: {registries: {_default: {mirrors: [{endpoint: m.example}]}, "r.example:5000": {}}}
disks: {data: [{lun: 1, label: scratch, mountPoint: /scratch}]}
proxy: {https: "http://u:` + secret + `-too@proxy.invalid:3128"}
teleport: {proxyServer: "teleport.invalid:443", joinToken: teleport-secret}
verify: {enabled: true}
kubelet: {featureGates: {NodeSwap: true}, config: {staticPodURL: "https://pods.example/?sig=` + secret + `"}}
`
	etc   = "/etc/systemd/system/"
	usr   = "/usr/lib/systemd/system/"
	certs = "/etc/containerd/certs.d/"
	rules = "/etc/audit/rules.d/"
)

// files maps a path to its content, to "-> TARGET" for a link, or to remove.
type files map[string]string

const remove = "(no file)"

func (f files) put(t *testing.T, n *diagnosetest.Node) {
	for name, content := range f {
		var err error
		if target, isLink := strings.CutPrefix(content, "-> "); isLink {
			err = errors.Join(os.MkdirAll(path.Dir(n.Root.Host(name)), 0o755), os.Symlink(target, n.Root.Host(name)))
		} else if content == remove {
			err = os.Remove(n.Root.Host(name))
		} else {
			n.Write(name, content)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}

// look adds files to a configured node.
func look(t *testing.T, theirs files) *agent.Snapshot {
	n := diagnosetest.New(t, sections)
	theirs.put(t, n)
	return n.Snapshot()
}

func TestWhoWins(t *testing.T) {
	for name, c := range map[string]struct {
		theirs files
		// The override is spelt "SUBJECT | ACTUAL | BY", and fix is a part of its fix.
		want, fix string
	}{
		"a system extension's config": {
			files{usr + "containerd.service.d/10-nvidia.conf": "[Service]\nExecStart=\nExecStart=/usr/bin/containerd --config /etc/containerd/config-nvidia.toml"},
			"containerd.service --config | /etc/containerd/config-nvidia.toml | " + usr + "containerd.service.d/10-nvidia.conf",
			"`install -D -m 644 " + usr + "containerd.service.d/10-nvidia.conf " + etc + "containerd.service.d/10-nvidia.conf`",
		},
		"another root": {
			files{etc + "containerd.service.d/10-x.conf": "[Service]\nExecStart=\nExecStart=/usr/bin/containerd --root=/mnt/c"},
			"containerd.service --root | /mnt/c | " + etc + "containerd.service.d/10-x.conf", "Change that path",
		},
		"a drop-in until the next boot": {
			files{"/run/systemd/system/teleport.service.d/x.conf": "[Service]\nRestart=no"},
			"teleport.service Restart | no | /run/systemd/system/teleport.service.d/x.conf", "at the next boot",
		},
		"another command": {
			files{etc + "teleport.service.d/x.conf": "[Service]\nExecStart=\nExecStart=/opt/bin/teleport start --token " + secret},
			"teleport.service ExecStart | /opt/bin/teleport <redacted> --token <redacted> | " + etc + "teleport.service.d/x.conf", "Remove ExecStart there",
		},
		"a cleared hook": {
			files{etc + "kubelet.service.d/99-x.conf": "[Service]\nExecStartPre=\nExecStartPre=/bin/true"},
			"kubelet.service ExecStartPre | /bin/true | " + etc + "kubelet.service.d/99-x.conf", "systemctl restart kubelet.service",
		},
		"a mount's device": {
			files{etc + "mount.d/x.conf": "[Mount]\nWhat=/dev/sdz"},
			"scratch.mount What | /dev/sdz | " + etc + "mount.d/x.conf", "",
		},
		"a drop-in by prefix": {
			files{etc + "teleport-.service.d/x.conf": "[Service]\nType=simple"},
			"teleport-init.service Type | simple | " + etc + "teleport-.service.d/x.conf", "",
		},
		"a hidden drop-in": {
			files{"/etc/systemd/system.control/kubeadm.service.d/50-nodeagent.conf": ""},
			etc + "kubeadm.service.d/50-nodeagent.conf | ignored | /etc/systemd/system.control/kubeadm.service.d/50-nodeagent.conf", "Delete",
		},
		"a mask": {files{etc + "containerd.service": "-> /dev/null"}, "containerd.service | masked | " + etc + "containerd.service", "Delete"},
		"another proxy": {
			files{etc + "containerd.service.d/99-x.conf": "[Service]\nEnvironmentFile=/usr/share/x.env", "/usr/share/x.env": "HTTPS_PROXY=http://" + secret + ":1"},
			"containerd.service HTTPS_PROXY | <redacted> | /usr/share/x.env", "read-only",
		},
		"no proxy": {
			files{etc + "kubelet.service.d/10-x.conf": "[Service]\nUnsetEnvironment=NO_PROXY"},
			"kubelet.service NO_PROXY | not set | " + etc + "kubelet.service.d/10-x.conf", "",
		},
		"a cleared environment": {
			files{etc + "nodeagent-verify.service.d/99-x.conf": "[Service]\nEnvironment="},
			"nodeagent-verify.service NODEAGENT_VERIFY_ARGS | not set | " + etc + "nodeagent-verify.service.d/99-x.conf", "the empty Environment=",
		},
		"a mask until the next boot": {
			files{"/run/systemd/system/auditd.service": "-> /dev/null"}, "auditd.service | masked | /run/systemd/system/auditd.service", "Delete",
		},
		"a kubelet drop-in": {
			files{"/etc/kubernetes/kubelet.conf.d/60-x.conf": "evictionHard: {pid.available: 5%}"},
			"evictionHard.pid.available | 5% | /etc/kubernetes/kubelet.conf.d/60-x.conf", "into the config",
		},
		"a kubelet drop-in with a credential": {
			files{"/etc/kubernetes/kubelet.conf.d/60-x.conf": "staticPodURL: https://pods.example/" + secret},
			"staticPodURL | <redacted> | /etc/kubernetes/kubelet.conf.d/60-x.conf", "",
		},
		"a flag that kubeadm has yet to write": {
			files{facts.KubeadmFlags: remove, "/etc/kubeadm.yml": "kind: JoinConfiguration\nnodeRegistration: {kubeletExtraArgs: {max-pods: '7'}}"},
			"maxPods | 7 | --max-pods in /etc/kubeadm.yml", "kubeletExtraArgs",
		},
		"another directory of drop-ins": {
			files{etc + "kubelet.service.d/20-x.conf": "[Service]\nExecStart=\nExecStart=/usr/bin/kubelet $KUBELET_EXTRA_ARGS --config-dir=/etc/other"},
			"--config-dir | --config-dir=/etc/other | --config-dir in " + etc + "kubelet.service.d/20-x.conf", "Remove the flag",
		},
		"a command without our flags": {
			files{etc + "kubelet.service.d/20-x.conf": "[Service]\nExecStart=\nExecStart=/usr/bin/kubelet"},
			"--config-dir | not set | ExecStart in " + etc + "kubelet.service.d/20-x.conf", "$KUBELET_EXTRA_ARGS",
		},
		"a gate in kubeadm's flags": {
			files{facts.KubeadmFlags: `KUBELET_KUBEADM_ARGS="--feature-gates=NodeSwap=false,B=true"`},
			"featureGates.NodeSwap | false | --feature-gates in " + facts.KubeadmFlags, "kubeletExtraArgs",
		},
		"no bridge filter": {files{"/etc/sysctl.d/x.conf": "net.bridge.bridge-nf-call-iptables=0"}, "net.bridge.bridge-nf-call-iptables | 0 | /etc/sysctl.d/x.conf:1", ""},
		"no more modules":  {files{"/etc/sysctl.d/x.conf": "kernel.modules_disabled=1"}, "kernel.modules_disabled | 1 | /etc/sysctl.d/x.conf:1", "reboot"},
		"logind": {
			files{"/usr/lib/systemd/logind.conf.d/upgrades.conf": "[Login]\nInhibitDelayMaxSec=30"},
			"logind InhibitDelayMaxSec | 30 | /usr/lib/systemd/logind.conf.d/upgrades.conf", " /etc/systemd/logind.conf.d/upgrades.conf`",
		},
		"a kubelet flag in a system extension": {
			files{usr + "kubelet.service.d/20-x.conf": "[Service]\nExecStart=\nExecStart=/usr/bin/kubelet --max-pods=5 $KUBELET_EXTRA_ARGS"},
			"maxPods | 5 | --max-pods in " + usr + "kubelet.service.d/20-x.conf", etc + "kubelet.service.d/20-x.conf`",
		},
		"a sysctl of the config": {files{"/run/sysctl.d/99-x.conf": "\nvm/swappiness=60"}, "vm.swappiness | 60 | /run/sysctl.d/99-x.conf:2", "sysctl -w vm.swappiness='1'"},
		"a sysctl of the image": {
			files{"/usr/lib/sysctl.d/baselayout.conf": "kernel.panic=0"},
			"kernel.panic | 0 | /usr/lib/sysctl.d/baselayout.conf:1", " /etc/sysctl.d/baselayout.conf`",
		},
		"a lower limit": {files{"/etc/sysctl.d/10-x.conf": "vm.max_map_count=1000"}, "vm.max_map_count | 1000 | /etc/sysctl.d/10-x.conf:1", ""},
		"no forwarding": {
			files{"/etc/sysctl.d/10-k8s.conf": "net.ipv4.ip_forward=1", "/etc/sysctl.d/60-cis.conf": "-> /usr/share/cis.conf", "/usr/share/cis.conf": "net.ipv4.ip_forward = 0"},
			"net.ipv4.ip_forward | 0 | /etc/sysctl.d/60-cis.conf:1", "`cp --remove-destination /usr/share/cis.conf /etc/sysctl.d/60-cis.conf`",
		},
		"no forwarding, by its other name": {
			files{"/etc/sysctl.d/10-k8s.conf": "net.ipv4.ip_forward=1\nnet.ipv4.conf.all.forwarding=0"},
			"net.ipv4.ip_forward | 0 | /etc/sysctl.d/10-k8s.conf:2", "",
		},
		"a disabled module": {files{"/usr/lib/modprobe.d/x.conf": "install br-netfilter /bin/false"}, "br_netfilter | disabled | /usr/lib/modprobe.d/x.conf:1", " /etc/modprobe.d/x.conf`"},
		"auditing off":      {files{rules + "10-x.rules": "-e 1\n-e 0"}, "auditing | off | " + rules + "10-x.rules:2", "auditctl -e 1"},
		"a smaller backlog": {files{rules + "audit.rules": "-D\n-b 320"}, "auditctl -b | 320 | " + rules + "audit.rules:2", ""},
		"dropped events":    {files{rules + "9-x.rules": "-a never,exit -S all"}, "audit events | dropped | " + rules + "9-x.rules:1", ""},
		"a rule put first":  {files{rules + "site.rules": "-A never,exit -S all"}, "audit events | dropped | " + rules + "site.rules:1", ""},
		"hidden processes":  {files{rules + "site.rules": "-a task,never\r\n"}, "audit events | dropped | " + rules + "site.rules:1", ""},
		"dropped denials": {
			files{rules + "x.rules": "-> /usr/share/audit/x.rules", "/usr/share/audit/x.rules": "-a exclude,never -F msgtype>=1400 -F msgtype<=1499"},
			"audit events | dropped | " + rules + "x.rules:1", "`cp --remove-destination /usr/share/audit/x.rules ",
		},
		"a registry's other directory": {files{certs + "r.example_5000_/x": ""}, certs + "r.example:5000 | ignored | " + certs + "r.example_5000_", "Delete"},
		"a way around the default":     {files{certs + "quay.io/hosts.toml": ""}, certs + "_default | ignored for quay.io | " + certs + "quay.io", "an entry"},
		"DNS first":                    {files{"/etc/nsswitch.conf": "hosts: dns files"}, "/etc/hosts | passed over | /etc/nsswitch.conf:1", ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := look(t, c.theirs)
			got := n.Resolved.Others.Overrides
			if len(got) != 1 {
				t.Fatalf("got %+v, want %s", got, c.want)
			}
			o := got[0]
			if text := o.Subject + " | " + o.Actual + " | " + o.By; text != c.want || !strings.Contains(o.Fix, c.fix) {
				t.Errorf("got %s, with the fix %s\nwant %s, with %s", text, o.Fix, c.want, c.fix)
			}
			warnings := fmt.Sprint(n.Plan.Problems)
			if strings.Count(warnings, o.By+" wins") != 1 || !strings.Contains(warnings, c.fix[min(1, len(c.fix)):]) {
				t.Errorf("the plan says %s", warnings)
			}
			findings := verify.Run(t.Context(), n, false).Findings
			if !slices.ContainsFunc(findings, func(f verify.Finding) bool { return f.OverriddenBy == o.By && f.Fix == o.Fix }) {
				t.Errorf("verify finds %+v", findings)
			}
			if text := fmt.Sprint(got, warnings, findings); strings.Contains(text, secret) {
				t.Errorf("a secret is shown: %s", text)
			}
		})
	}
}

func TestWhatDoesHarmBesideOurs(t *testing.T) {
	for _, c := range []struct{ file, content, want string }{
		{rules + "containerd.rules", "-w /var/lib/containerd/ -p rwxa -k containerd", ":1 records the containers' own use of files in /var/lib/containerd, which floods"},
		{rules + "x.rules", "-a always,exit -F arch=b64 -F dir=/var/lib -F perm=wa", ":1 records the containers' own use"},
		{rules + "99-z.rules", "# -e 2\n-e 2", ":2 locks the rules"},
		{"/usr/lib/sysctl.d/x.conf", "\nnet.ipv4.conf.*.rp_filter=1", ":2 sets net.ipv4.conf.*.rp_filter to 1, and strict"},
		{etc + "kubelet.service.d/99-x.conf", "[Service]\nEnvironmentFile=-/run/late.env", " has the kubelet read /run/late.env after"},
	} {
		n := look(t, files{c.file: c.content})
		if got := n.Resolved.Others; len(got.Overrides) > 0 || len(got.Remarks) != 1 || !strings.Contains(fmt.Sprint(n.Plan.Problems), "warning: "+c.file+c.want) {
			t.Errorf("%s: got %+v, want %s", c.file, got, c.want)
		}
	}
}

func TestWhatDefeatsNothing(t *testing.T) {
	n := look(t, files{
		etc + "containerd.service.d/10-x.conf": "[Service]\nSlice=system.slice\nEnvironment=HTTPS_PROXY=x\nExecStart=\nExecStart=/opt/bin/containerd -c /etc/containerd/link.toml",
		etc + "containerd.service.d/99-x.conf": "[Service]\nEnvironment=\nSlice=kubereserved.slice",
		"/etc/containerd/link.toml":            "-> config.toml",
		etc + "kubelet.service.d/99-x.conf":    "[Unit]\nAfter=x.service\n[Service]\nExecStartPre=/bin/true\nEnvironment=HTTPS_PROXY=x\nCPUWeight=9",
		etc + "nodeagent.service.d/x.conf":     "[Unit]\nDescription=x\n[Service]\nTimeoutStartSec=900\nRemainAfterExit=true\nExecStart=/bin/true",
		usr + "teleport.service.d/x.conf":      "[Service]\nRestart=no",
		etc + "teleport.service.d/x.conf":      "-> /dev/null",
		"/run/systemd/system/teleport.service": "-> /dev/null",

		"/etc/systemd/logind.conf.d/zz.conf": "[Login]\nInhibitDelayMaxSec=4 min 60s",

		"/etc/kubernetes/kubelet.conf.d/10-early.conf": "maxPods: 5",
		"/etc/kubernetes/kubelet.conf.d/90-same.conf":  "shutdownGracePeriod: 5m\npodPidsLimit: 9",
		facts.KubeadmFlags: `KUBELET_KUBEADM_ARGS="--cgroup-driver=systemd --protect-kernel-defaults --feature-gates=B=true --register-with-taints=a:NoSchedule --v=2"`,

		"/etc/sysctl.d/10-early.conf":      "vm.swappiness=2\nnet.ipv4.conf.all.forwarding=0",
		"/etc/sysctl.d/99-agrees.conf":     "kernel.kptr_restrict=2\nnet.ipv4.conf.*.log_martians=0\nvm.max_map_count=9999999\nnet.ipv4.ip_forward=1",
		"/etc/sysctl.d/99-masked.conf":     "-> /dev/null",
		"/usr/lib/sysctl.d/99-masked.conf": "vm.swappiness=3",
		"/etc/modprobe.d/x.conf":           "blacklist br_netfilter\ninstall br_netfilter /sbin/modprobe --ignore-install br_netfilter\ninstall sctp /bin/false",

		rules + "10-x.rules": "-e 0\n-b 99999\n-a never,exit -F exe=/usr/bin/runc",
		rules + "site.rules": "-w /etc/containerd/ -p rwxa\n-w /run/containerd/containerd.sock\n-w /var/lib/container\n" +
			"-a never,exit -F dir=/var/lib/containerd\n-a always,exit -F dir=/var/lib/containerd -F auid>=1000\n-a never,exit -S all",
		rules + "100-x.rules": "-e 1\n-D\n-a never,exit -S all",

		certs + "_backup/docker.io/hosts.toml": "",
		certs + "gone.example/hosts.toml":      "# Written by nodeagent. Edits are lost on its next run.\n",
		certs + "README.md":                    "",
		"/etc/nsswitch.conf":                   "# hosts: dns files\nhosts: mymachines resolve [!UNAVAIL=return] dns files",
	})
	if !n.Compiled() || len(n.Resolved.Others.Overrides)+len(n.Resolved.Others.Remarks) > 0 {
		t.Errorf("got %+v, and %v", n.Resolved.Others, n.Plan.Problems)
	}
}

func TestARegistryThatLeavesTheConfigLeavesNoRival(t *testing.T) {
	n := diagnosetest.New(t, sections)
	n.Apply(strings.Replace(sections, `, "r.example:5000": {}`, "", 1))
	if got := n.Snapshot().Resolved.Others; len(got.Overrides) > 0 || n.Root.Exists(certs+"r.example:5000") {
		t.Errorf("got %+v", got)
	}
}

func TestPlanWarnsOfWhatOnlyTheRunningNodeShows(t *testing.T) {
	n := diagnosetest.New(t, sections)
	n.AuditOff = true
	if got := fmt.Sprint(n.Snapshot().Plan.Problems); strings.Contains(got, "auditing") {
		t.Errorf("before auditd has started, the plan says %s", got)
	}
	n.Write("/run/systemd/units/invocation:auditd.service", "")
	if got := fmt.Sprint(n.Snapshot().Plan.Problems); !strings.Contains(got, "warning: auditing: off") || !strings.Contains(got, "`auditctl -e 1`") {
		t.Errorf("the plan says %s", got)
	}
}
