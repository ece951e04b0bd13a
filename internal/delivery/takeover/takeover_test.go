package takeover

import (
	"fmt"
	"strings"
	"testing"

	"github.com/nodeagent/nodeagent/internal/compile/pipeline"
	"github.com/nodeagent/nodeagent/internal/config"
	"github.com/nodeagent/nodeagent/internal/delivery/kubeadmspec"
	"github.com/nodeagent/nodeagent/internal/delivery/yamledit"
	"github.com/nodeagent/nodeagent/internal/host/gather"
)

const nodeConfig = `apiVersion: nodeagent/v1
kind: NodeConfig
node: {labels: {team: a}}
kubelet: {maxPods: 50, featureGates: {GracefulNodeShutdown: true}}
containerd:
  registries: {docker.io: {mirrors: [{endpoint: "https://mirror.example.com"}]}}
proxy: {https: "http://proxy.example.com:3128"}
auditd: {enabled: true}
disks: {data: [{lun: 1, label: data, mountPoint: /var/lib/data}]}
teleport: {proxyServer: "teleport.example.com:443", joinToken: {file: /etc/nodeagent/secrets/token}}
`

// find sums up each overlap as its kind, and what is lost with it.
func find(t *testing.T, kubeadmConfig string, layers ...string) string {
	sources := []config.Source{{Name: "config", Data: []byte(nodeConfig)}}
	for _, layer := range layers {
		sources = append(sources, config.Source{Name: "layer", Data: []byte(layer)})
	}
	loaded := config.Load(sources)
	compiled := pipeline.Compile(loaded, gather.Offline(gather.Stated{}), pipeline.Options{})
	doc, problem := yamledit.Parse([]byte(kubeadmConfig), 1)
	if problem != nil || len(compiled.Problems.Errors()) > 0 {
		t.Fatal(problem, compiled.Problems)
	}
	spec, problems := kubeadmspec.Read(doc.Root, func(string, string) ([]byte, bool) { return nil, false }, func(*yamledit.Node) bool { return false })
	if len(problems) > 0 {
		t.Fatal(problems)
	}
	var found []string
	jobs := New(loaded, compiled, Delivery{Paths: []string{"/etc/nodeagent/config.yaml"}})
	jobs.privateAPI = true
	for _, f := range jobs.Find(spec) {
		kind := "needless"
		if f.Conflict {
			kind = "conflict"
		}
		if f.Mixed {
			kind = "mixed " + kind
		} else if !f.Loss.IsZero() {
			kind += " (" + strings.TrimPrefix(f.Loss.String(), "lost: ") + ")"
		}
		if strings.Contains(f.What+f.Why+f.Loss.String(), "hunter2") {
			t.Errorf("a secret is shown: %+v", f)
		}
		found = append(found, kind)
	}
	return strings.Join(found, ", ")
}

func files(pathsAndContents ...string) string {
	text := "files:\n"
	for i := 0; i < len(pathsAndContents); i += 2 {
		text += fmt.Sprintf("- {path: %s, permissions: '0755', content: %q}\n", pathsAndContents[i], pathsAndContents[i+1])
	}
	return text
}

func dropIn(name, options string) string {
	return files("/etc/systemd/system/"+name, "[Service]\n"+options+"\n")
}

func commands(all ...string) string {
	text := "format: ignition\npreKubeadmCommands:\n"
	for _, command := range all {
		text += fmt.Sprintf("- %q\n", command)
	}
	return text
}

func flag(name, value string) string {
	return fmt.Sprintf("joinConfiguration: {nodeRegistration: {kubeletExtraArgs: [{name: %s, value: %q}]}}", name, value)
}

func additional(text string) string {
	return fmt.Sprintf("format: ignition\nignition: {containerLinuxConfig: {additionalConfig: %q}}\n", text)
}

func TestFind(t *testing.T) {
	const hosts = "/etc/containerd/certs.d/docker.io/hosts.toml"
	for _, c := range []struct{ spec, want string }{
		{files("/etc/motd", "x", "/etc/containerd/certs.d/quay.io/hosts.toml", "", "/etc/audit/rules.d/60-own.rules", "-w /a"), ""},
		{files(hosts, `[host."https://mirror.example.com"]`), "needless"},
		{files(hosts, `[host."https://Mirror.example.com./v2/"]`), "needless"},
		{files(hosts, `[host."https://mirror.example.com/hub"]`), "conflict (changed: the mirror mirror.example.com of docker.io)"},
		{files("/etc/systemd/system/var-lib-data.mount", "[Mount]\nWhat=/dev/disk/by-label/data\nType=xfs\nOptions=noatime\n"), "conflict (Options; changed: Type)"},
		{files(hosts, "[host.\"https://u:hunter2@other.example.com\"]\nskip_verify = true\nheader = {Authorization = 'hunter2'}"),
			"conflict (credentials for other.example.com, insecure_skip_verify for other.example.com, the mirror other.example.com of docker.io)"},
		{files(hosts, "[host.'https://mirror.example.com']\ndial_timeout = '1s'\nheader = {X-Tenant = 'hunter2'}"),
			"needless (dial_timeout for mirror.example.com, the header x-tenant for mirror.example.com)"},
		{files("/etc/containerd/config.toml", "password = hunter2"), "conflict (whatever it holds, which is not in the input or cannot be read)"},
		{files("/etc/containerd/conf.d/a.toml", "[metrics]\naddress = ':1338'"), "conflict (metrics.address)"},
		{files("/etc/audit/rules.d/99-default.rules", "-a exit,always -F arch=b64 -S execve,open -k auditing"), "conflict (the rule -a always,exit -F arch=b64 -S open -k auditing)"},
		{files("/etc/teleport.yaml", "auth_service: {enabled: 'no'}\nteleport: {auth_token: hunter2}"), "conflict (teleport.auth_token)"},
		{files("/etc/sysctl.d/10-a.conf", "kernel.sysrq=1"), "needless (changed: kernel.sysrq)"},
		{files("/etc/sysctl.d/99-a.conf", "kernel.sysrq=1"), "conflict (changed: kernel.sysrq)"},
		{files("/etc/sysctl.d/99-a.conf", "kernel.sysrq=1\na.b=1\na.c=1"), "mixed conflict"},
		{files("/etc/sysctl.d/99-a.conf", "kernel.sysrq=0\na.b=1\nvm.max_map_count=999999999"), ""},
		{files("/etc/kubernetes/kubelet.conf.d/60-a.conf", "maxPods: 9"), "conflict (changed: maxPods)"},
		{files("/etc/kubernetes/kubelet.conf.d/40-a.conf", "maxPods: 9"), ""},
		{files("/etc/systemd/logind.conf.d/zz.conf", "[Login]\nInhibitDelayMaxSec=5\n"), "conflict (changed: InhibitDelayMaxSec)"},
		{files("/p/kubeletconfiguration0+merge.json", `{"maxPods": 50}`) + "joinConfiguration: {patches: {directory: /p}}", "needless, needless"},
		{files("/p/kubeletconfiguration.yaml", "maxPods: 50", "/p/etcd.yaml", "a: b") + "joinConfiguration: {patches: {directory: /p}}", "needless"},

		{dropIn("containerd.service.d/a.conf", `Environment="HTTPS_PROXY=http://u:hunter2@proxy.example.com:3128" NO_PROXY=svc,git.example.com`), "needless (git.example.com in NO_PROXY)"},
		{dropIn("containerd.service.d/a.conf", "Environment=HTTPS_PROXY=x\nLimitNOFILE=9"), ""},
		{dropIn("own.service.d/a.conf", "Environment=HTTPS_PROXY=x"), ""},
		{dropIn("containerd.service.d/10.conf", "Slice=other.slice"), "needless (changed: Slice)"},
		{dropIn("containerd.service.d/60.conf", "Slice=other.slice"), "conflict (changed: Slice)"},
		{dropIn("containerd.service.d/10.conf", "ExecStart=\nExecStart=/usr/bin/containerd --config /other.toml"), "conflict (its command line)"},
		{dropIn("containerd.service.d/10.conf", "ExecStart=\nExecStart=/opt/bin/containerd --config ${CONTAINERD_CONFIG}"), ""},
		{dropIn("kubelet.service.d/10.conf", "ExecStart=\nExecStart=/opt/kubelet --v=2\nNice=1"), "mixed conflict"},
		{dropIn("kubelet.service", "ExecStart=/opt/bin/kubelet"), ""},
		{dropIn("audit-rules.service.d/10.conf", "ExecStartPre=/bin/wait-for /etc/audit/rules.d/x.rules"), "conflict"},
		{additional("systemd: {units: [{name: locksmithd.service, mask: true}, {name: containerd.service, enabled: true}]}"), ""},
		{additional("systemd: {units: [{name: auditd.service, enabled: false}, {name: locksmithd.service, enabled: true}]}"), "conflict, conflict (locksmithd.service)"},
		{additional("storage: {links: [{path: /etc/nodeagent}, {path: /etc/extensions/a.raw}]}"), "mixed conflict"},

		{flag("max-pods", "50"), ""},
		{flag("max-pods", "9"), "conflict (changed: maxPods)"},
		{flag("kube-reserved", "cpu=1"), "conflict (changed: kubeReserved.cpu)"},
		{flag("feature-gates", "Other=true"), ""},
		{flag("feature-gates", "Other=true,GracefulNodeShutdown=false"), "conflict (featureGates.Other; changed: featureGates.GracefulNodeShutdown)"},
		{flag("config-dir", "/other"), "conflict (its value)"},
		{flag("node-labels", "team=a"), "needless"},
		{flag("node-labels", "team=a,own=b"), ""},

		{"diskSetup: {filesystems: [{device: /dev/disk/azure/data/by-lun/1, label: old}, {device: /dev/disk/azure/scsi1/lun10, label: own}]}\n" +
			"mounts: [[LABEL=old, /old], [own, /own]]", "conflict, conflict (the disk under /old)"},

		{commands("systemctl daemon-reload && systemctl restart containerd.service"), "needless"},
		{commands("update-ca-certificates", "systemctl restart containerd"), ""},
		{commands("cat /etc/containerd/config.toml", "echo 'tee /etc/containerd/config.toml'", "sed s/a/b/ /etc/containerd/config.toml", "if ("), ""},
		{commands(`sudo sh -c "echo hunter2 >>'/etc/containerd/config.toml'"`), "conflict (what it wrote to /etc/containerd/config.toml)"},
		{commands("sed -Ei s/a/b/ /etc/containerd/config.toml; reboot"), "mixed conflict"},
		{commands("sysctl -w kernel.sysrq=1", "sysctl -w a.b=1", "sysctl --system"), "conflict (changed: kernel.sysrq)"},
		{commands("systemctl disable --now teleport"), "conflict"},
		{commands("export HTTPS_PROXY=http://u:hunter2@other:1"), "needless (changed: HTTPS_PROXY)"},
		{"preKubeadmCommands: ['export HTTPS_PROXY=http://proxy.example.com:3128']", ""},
		{commands("if [ -f /a ]; then echo 127.0.0.1 apiserver.shop >>/etc/hosts; fi", "echo 10.0.0.9 git >>/etc/hosts"), "needless"},
		{commands("bash /opt/fix.sh") + files("/opt/fix.sh", "#!/bin/sh\nset -e\nmkdir -p /var/lib/kubelet\n"), "needless, needless"},
		{commands("sysctl -p /etc/sysctl.d/a.conf && modprobe x", "cat /etc/sysctl.d/a.conf.old") + files("/etc/sysctl.d/a.conf", "kernel.sysrq=0"), ""},
		{commands("sysctl -p /etc/sysctl.d/a.conf") + files("/etc/sysctl.d/a.conf", "kernel.sysrq=0"), "needless, needless"},
		{files("/etc/sysctl.d/a.conf", "kernel.sysrq=1", "/opt/a.sh", "sysctl -p /etc/sysctl.d/a.conf"), "conflict (changed: kernel.sysrq), mixed conflict"},
		{commands("update-ca-certificates >/dev/null && systemctl restart containerd", "mount /a 2>/dev/null; mkdir -p /var/lib/kubelet"), ""},
		{commands("/opt/a.sh && systemctl restart containerd") + "files: [{path: /opt/a.sh, contentFrom: {secret: {name: a, key: b}}}]", ""},
		{commands("mkdir -p /data /var/lib/kubelet", `printf '127.0.0.1 api\n10.0.0.9 git\n' >>/etc/hosts`, "sed -i 's/pause/x --node-ip=1/' /etc/default/kubelet"), ""},
		{commands("sudo -u root tee /etc/containerd/config.toml", "curl -fsSLo /etc/containerd/config.toml a", "bash -ec 'nvidia-ctk runtime configure --runtime=containerd'"),
			strings.TrimSuffix(strings.Repeat("conflict (what it wrote to /etc/containerd/config.toml), ", 3), ", ")},
	} {
		if got := find(t, c.spec); got != c.want {
			t.Errorf("%s\n gives %q\n want %q", c.spec, got, c.want)
		}
	}
}
