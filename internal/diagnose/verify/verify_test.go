package verify

import (
	"encoding/base64"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nodeagent/nodeagent/internal/diagnose/diagnosetest"
	"github.com/nodeagent/nodeagent/internal/format/kubeadm"
	"github.com/nodeagent/nodeagent/internal/format/kubeletconf"
	"github.com/nodeagent/nodeagent/internal/format/kubeletflags"
	"github.com/nodeagent/nodeagent/internal/host/treetest"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/fault"
	"github.com/nodeagent/nodeagent/internal/model/paths"
)

const sections = `
hardening: {kernelModules: [br_netfilter]}
auditd: {enabled: true, watches: false, rules: ["-w /srv/data/x -p aw -k data"]}
disks: {data: [{lun: 1, label: scratch, mountPoint: /scratch}]}
proxy: {https: "http://u:proxy-secret@proxy.invalid:3128"}
teleport: {proxyServer: "teleport.invalid:443", joinToken: teleport-secret}
verify: {enabled: true}
`

type node = diagnosetest.Node

func healthy(t *testing.T) *node {
	n := diagnosetest.New(t, sections)
	n.Audit = []string{
		"-w /srv/data/x -p wa -k data",
		"-a always,exit -F arch=b64 -S execve,execveat -F key=auditing",
		"-a always,exit -F arch=b32 -S execve,execveat -F key=auditing",
		"-w /etc/selinux -p wa -k selinux",
	}
	n.Write(kubeadm.ClientCertificate, diagnosetest.Certificate(t, -8, 2))
	n.Run("7", desired.Containerd, "--config", paths.ContainerdConfig)
	runKubelet(n)
	return n
}

func runKubelet(n *node, more ...string) {
	var args []string
	for _, f := range kubeletconf.ReadCommand(n.Root, false).Next {
		args = append(args, f.String())
	}
	n.Run("8", desired.Kubelet, append(args, more...)...)
}

func TestFindings(t *testing.T) {
	const later = kubeletflags.ConfigDir + "/60-x.conf"
	write := func(name, content string) func(*node) { return func(n *node) { n.Write(name, content) } }
	remove := func(name string) func(*node) { return func(n *node) { _ = os.Remove(n.Root.Host(name)) } }
	selinux := func(enforce string) func(*node) {
		return func(n *node) {
			n.Apply(strings.Replace(sections, "hardening: {", "hardening: {selinux: enforcing, ", 1))
			if n.Sysctls[desired.SELinuxEnforce] = enforce; enforce != "" {
				n.Write(facts.SELinuxPolicy, "")
			}
		}
	}
	restarted := func(name, content string) func(*node) {
		return func(n *node) {
			n.Write(name, content)
			runKubelet(n)
		}
	}
	auditOff := func(n *node) {
		n.Write("/run/systemd/units/invocation:"+desired.Auditd, "")
		n.AuditOff = true
	}
	// timed takes the minutes of the last hour at which nodeagent ran, containerd started, and its config was written.
	timed := func(ran, started, written int) func(*node) {
		return func(n *node) {
			const invocation = "/run/systemd/units/invocation:" + desired.Containerd
			const dropIn = desired.UnitDir + "/containerd.service.d/50-nodeagent.conf"
			n.Write(invocation, "")
			for name, minute := range map[string]int{paths.StateDir: ran, invocation: started, paths.ProxyEnv: 0, dropIn: 0, paths.ContainerdConfig: written} {
				if err := os.Chtimes(n.Root.Host(name), time.Time{}, time.Now().Add(time.Duration(minute-60)*time.Minute)); err != nil {
					t.Error(err)
				}
			}
		}
	}
	for name, c := range map[string]struct {
		damage func(*node)
		// Each finding as "SEVERITY CODE SUBJECT | ACTUAL | OVERRIDDEN BY", with … for any text.
		want []string
	}{
		"healthy":      {func(*node) {}, nil},
		"missing file": {remove(paths.ContainerdConfig), []string{"error FILE_MISSING " + paths.ContainerdConfig}},
		"edited file":  {write(kubeletflags.ConfigFile, `{"maxPods": 3}`), []string{`error FILE_CHANGED …+{"maxPods": 3}`}},
		"secret":       {write("/etc/teleport.yaml", "password: whatever\n"), []string{"error FILE_CHANGED …+password: <redacted>"}},
		"mode":         {func(n *node) { _ = os.Chmod(n.Root.Host(kubeletflags.MainConfig), 0o644) }, []string{"error MODE_DIFFERS …| 0644"}},
		"disabled":     {remove(desired.UnitDir + "/multi-user.target.wants/nodeagent.service"), []string{"error UNIT_NOT_ENABLED nodeagent.service"}},
		"unmasked":     {remove(desired.UnitDir + "/locksmithd.service"), []string{"error UNIT_NOT_MASKED locksmithd.service"}},
		"masked runs":  {func(n *node) { n.States["locksmithd.service"] = "active/running" }, []string{"error UNIT_RUNNING locksmithd.service"}},
		"sysctl":       {func(n *node) { n.Sysctls["kernel.sysrq"] = "1" }, []string{"error SYSCTL_DIFFERS kernel.sysrq | 1 | "}},
		"raised floor": {func(n *node) { n.Sysctls["vm.max_map_count"] = "9999999" }, nil},
		"sysctl file":  {write("/etc/sysctl.d/99-x.conf", "kernel.sysrq=1"), []string{"warning SYSCTL_OVERRIDDEN kernel.sysrq…| /etc/sysctl.d/99-x.conf:1"}},
		"sysctl by file": {func(n *node) {
			n.Write("/etc/sysctl.d/99-x.conf", "\nkernel.sysrq=1")
			n.Sysctls["kernel.sysrq"] = "1"
		}, []string{"error SYSCTL_DIFFERS kernel.sysrq | 1 | /etc/sysctl.d/99-x.conf:2"}},
		"forwarding": {write("/etc/sysctl.d/99-x.conf", "net.ipv4.ip_forward=0"), []string{"error SYSCTL_DIFFERS net.ipv4.ip_forward | 0 | /etc/sysctl.d/99-x.conf:1"}},
		"forwarding still on": {func(n *node) {
			n.Write("/etc/sysctl.d/99-x.conf", "net.ipv4.ip_forward=0")
			n.Sysctls["net.ipv4.ip_forward"] = "1"
		}, []string{"warning SYSCTL_OVERRIDDEN net.ipv4.ip_forward | 0 once systemd-sysctl runs"}},
		"module disabled": {func(n *node) {
			n.Write("/etc/modprobe.d/cis.conf", "install br-netfilter /bin/true\n")
			clear(n.Modules)
		}, []string{"error MODULE_MISSING br_netfilter | not loaded | /etc/modprobe.d/cis.conf:1"}},
		"auditing off": {auditOff, []string{"error AUDIT_EVENTS_DISCARDED auditing | off"}},
		"auditing off by a file": {func(n *node) {
			n.Write(paths.AuditRulesDir+"/zz.rules", "-e 0\n")
			auditOff(n)
		}, []string{"error AUDIT_EVENTS_DISCARDED auditing | off…| /etc/audit/rules.d/zz.rules:1"}},
		"written since the start": {timed(1, 2, 3), []string{"warning RESTART_NEEDED containerd.service | running since …config.toml"}},
		"restarted since":         {timed(1, 3, 2), nil},
		"written by nodeagent":    {timed(3, 1, 2), nil},
		"clock set back":          {timed(1, 2, 99), nil},
		"module":                  {func(n *node) { clear(n.Modules) }, []string{"error MODULE_MISSING br_netfilter"}},
		"mount":                   {func(n *node) { clear(n.Mounts) }, []string{"error MOUNT_MISSING /scratch"}},
		"crash loop":              {func(n *node) { n.States["teleport.service"] = "activating/auto-restart" }, []string{"error SERVICE_DOWN teleport.service"}},
		"CRI silent":              {func(n *node) { n.Unhealthy = []string{desired.Containerd} }, []string{"error SERVICE_DOWN containerd.service | connection refused"}},
		"audit rule":              {func(n *node) { n.Audit = n.Audit[1:] }, []string{"error AUDIT_RULE_MISSING -w /srv/data/x…/srv/data does not exist"}},
		"audit discarded": {func(n *node) {
			n.Write(paths.AuditRulesDir+"/98-x.rules", "# stock\n-a exclude,always -F msgtype<1400 -F msgtype!=CONFIG_CHANGE\n")
			n.Audit = append(n.Audit, "-a always,exclude -F msgtype<AVC -F msgtype!=CONFIG_CHANGE", "-a always,exclude -F msgtype=CWD", "-a never,exit -S all")
		}, []string{"error AUDIT_EVENTS_DISCARDED …| /etc/audit/rules.d/98-x.rules:2"}},
		"denials discarded":  {func(n *node) { n.Audit = append(n.Audit, "-a never,exclude -F msgtype>=AVC -F msgtype<=1499") }, []string{"error AUDIT_EVENTS_DISCARDED"}},
		"the image's groups": {write(facts.ImageGroups, "wheel:x:10:root,core\n"), []string{"warning GROUP_KEPT core in wheel | a member | " + facts.ImageGroups}},
		"enforcing":          {selinux("1"), nil},
		"permissive":         {selinux("0"), []string{"error SELINUX_DIFFERS SELinux | permissive"}},
		"no policy":          {selinux(""), []string{"error SELINUX_DIFFERS SELinux | no policy is loaded"}},
		"later drop-in":      {write(later, "maxPods: 5\nshutdownGracePeriod: 300s\nlogging: {verbosity: 4}"), []string{"error KUBELET_OVERRIDDEN maxPods | 5 | " + later}},
		"earlier drop-in":    {write(kubeletflags.ConfigDir+"/10-x.conf", "maxPods: 5"), nil},
		"nested null":        {write(kubeletflags.ConfigDir+"/z/a.conf", "maxPods: null"), []string{"error KUBELET_OVERRIDDEN maxPods | not set | …/z/a.conf"}},
		"broken drop-in":     {write(later, "{"), []string{"error KUBELET_CONFIG_UNREADABLE " + later}},
		"kubeadm's flag": {restarted(facts.KubeadmFlags, `KUBELET_KUBEADM_ARGS="--max-pods 9 --cgroup-driver=systemd"`),
			[]string{"error KUBELET_OVERRIDDEN maxPods | 9 | --max-pods in " + facts.KubeadmFlags}},
		"flag long gone": {func(n *node) { runKubelet(n, "--max-pods=9") },
			[]string{"error RESTART_NEEDED kubelet.service | running with --max-pods=9", "error KUBELET_OVERRIDDEN maxPods…running command line"}},
		"other labels": {func(n *node) { runKubelet(n, "--node-labels=a=b") }, nil},
		"flags replaced": {func(n *node) {
			n.Write("/etc/mine", "KUBELET_EXTRA_ARGS=--pod-infra-container-image=gsoci.azurecr.io/giantswarm/pause:3.9")
			restarted(desired.UnitDir+"/kubelet.service.d/99-x.conf", "[Service]\nEnvironmentFile=/etc/mine\n")(n)
		}, []string{"error KUBELET_OVERRIDDEN --config-dir | not set | /etc/mine"}},
		"containerd's config": {write("/run/systemd/system/containerd.service.d/99-x.conf", "[Service]\nEnvironment=CONTAINERD_CONFIG=/x\n"),
			[]string{"error UNIT_OVERRIDDEN containerd.service --config | /x | /run/systemd/system/containerd.service.d/99-x.conf"}},
		"containerd not restarted": {func(n *node) { n.Run("7", desired.Containerd, "-c", "/usr/share/x") }, []string{"error RESTART_NEEDED containerd.service"}},
		"late rotation":            {write(kubeadm.ClientCertificate, diagnosetest.Certificate(t, -95, 5)), []string{"warning CERT_EXPIRING"}},
		"expiring":                 {write("/etc/kubernetes/pki/etcd/peer.crt", diagnosetest.Certificate(t, -340, 25)), []string{"warning CERT_EXPIRING"}},
		"from the future":          {write("/etc/kubernetes/pki/ca.crt", diagnosetest.Certificate(t, 2, 900)), []string{"error CLOCK_WRONG"}},
		"expired kubeconfig": {write("/etc/kubernetes/admin.conf", "users: [{user: {client-certificate-data: "+
			base64.StdEncoding.EncodeToString([]byte(diagnosetest.Certificate(t, -9, -1)))+"}}]"), []string{"error CERT_EXPIRED /etc/kubernetes/admin.conf"}},
	} {
		t.Run(name, func(t *testing.T) {
			n := healthy(t)
			c.damage(n)
			r := Run(t.Context(), n.Snapshot(), false)
			var got []string
			for _, f := range r.Findings {
				got = append(got, string(f.Severity)+" "+string(f.Code)+" "+f.Subject+" | "+f.Actual+" | "+f.OverriddenBy)
			}
			if r.Error != nil || !slices.EqualFunc(got, c.want, func(got, want string) bool {
				return !slices.ContainsFunc(strings.Split(want, "…"), func(piece string) bool { return !strings.Contains(got, piece) })
			}) {
				t.Errorf("error %v, findings %q, want %q", r.Error, got, c.want)
			}
			if want := len(c.want) > 0 && strings.HasPrefix(c.want[0], "error"); r.Differs() != want {
				t.Errorf("Differs is %v", !want)
			}
		})
	}
}

func TestFilesAreVerifiedWithoutSystemd(t *testing.T) {
	n := healthy(t)
	n.SystemdHangs = true
	n.Write(paths.ContainerdConfig, "version = 2\n")
	r := Run(t.Context(), n.Snapshot(), false)
	if r.Error == nil || r.Error.Code != fault.Systemd || len(r.Findings) != 1 || r.Findings[0].Code != fault.FileChanged {
		t.Errorf("error %v, findings %v", r.Error, r.Findings)
	}
}

func TestCISFixForAUnitInASystemExtension(t *testing.T) {
	const dropIn = "/systemd/system/kubelet.service.d/10-kubeadm.conf"
	got := fileInfo{path: "/usr/lib" + dropIn, exists: true, mode: 0o644}.atMost(0o600)
	if want := "`install -D -m 600 /usr/lib" + dropIn + " /etc" + dropIn + "`"; got.result != Fail || !strings.Contains(got.fix, want) {
		t.Errorf("got %+v, want a failure with the fix %s", got, want)
	}
}

// The services' start is put before everything, as if nodeagent had never needed to restart them.
func TestNodeagentsOwnWritesAskForNoRestart(t *testing.T) {
	n := healthy(t)
	for _, unit := range []string{desired.Containerd, desired.Kubelet, paths.TeleportUnit} {
		n.Write("/run/systemd/units/invocation:"+unit, "")
	}
	n.Apply(sections + "node: {labels: {team: b}}\ncontainerd: {maxConcurrentDownloads: 9}\nkubelet: {maxPods: 9}\n")
	if r := Run(t.Context(), n.Snapshot(), false); len(r.Findings) > 0 {
		t.Errorf("got %+v", r.Findings)
	}
}

func TestCISOnADefaultKubeadmNode(t *testing.T) {
	n := healthy(t)
	n.Write(kubeletflags.MainConfig, "streamingConnectionIdleTimeout: 0s\nauthentication:\n  x509: {clientCAFile: "+paths.ClusterCA+"}\n")
	treetest.Write(t, n.Dir, paths.ClusterCA, 0o644, "")
	results := func(minor int) map[string]Result {
		snapshot := n.Snapshot()
		snapshot.Resolved.Facts.Kubelet.Version.Minor = minor
		byID := map[string]Result{}
		for _, c := range Run(t.Context(), snapshot, true).CIS {
			byID[c.ID] = c.Result
		}
		return byID
	}
	if got := results(31); got["4.1.7"] != Pass || got["4.2.5"] != Pass || got["4.2.15"] != Manual {
		t.Errorf("1.31: got %v", got)
	}
	runKubelet(n, "--streaming-connection-idle-timeout=0", "--tls-cipher-suites=TLS_RSA_WITH_AES_128_GCM_SHA256")
	if got := results(31); got["4.2.5"] != Manual || got["4.2.12"] != Pass {
		t.Errorf("1.31 with flags: got %v", got)
	}
	if got := results(32); got["4.2.12"] != Manual || got["4.2.15"] != "" {
		t.Errorf("1.32 with flags: got %v", got)
	}
}

func TestCIS(t *testing.T) {
	n := healthy(t)
	n.Run("9", "kube-proxy", "--config=/c.conf")
	n.Write("/proc/9/root/c.conf", `metricsBindAddress: ""`)
	notPassed := func() (ids []string) {
		for _, c := range Run(t.Context(), n.Snapshot(), true).CIS {
			if c.Automated && c.Result != Pass && (os.Geteuid() == 0 || !strings.Contains(c.Title, "root")) {
				ids = append(ids, c.ID+" "+string(c.Result))
			}
		}
		return ids
	}
	if ids := notPassed(); ids != nil {
		t.Errorf("with the defaults: %q", ids)
	}
	runKubelet(n, "--anonymous-auth", "--read-only-port=10255")
	n.Write("/proc/9/root/c.conf", "metricsBindAddress: 0.0.0.0:10249")
	if err := os.Chmod(n.Root.Host(facts.KubeletKubeconfig), 0o640); err != nil {
		t.Fatal(err)
	}
	if got, want := notPassed(), []string{"4.1.5 fail", "4.2.1 fail", "4.3.1 fail"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
