package takeover

import (
	"fmt"
	"testing"
)

const ownUnit = "[Service]\nExecStart=/opt/own.sh\n[Install]\nWantedBy=multi-user.target\n"

var wholeNode = fmt.Sprintf(`
containerd: {cdi: true, config: {metrics: {address: ":1338"}}}
files:
  /etc/own.conf: {content: "a\n", mode: "0755"}
  /etc/token: {secret: {file: /etc/nodeagent/secrets/own}}
units:
  own.service: {enabled: true, content: %q, dropIns: {a.conf: "[Service]\nNice=1\n"}}
  containerd.service: {dropIns: {z.conf: "[Service]\nNice=1\n"}}
trust: {certificates: {corp: {file: /etc/nodeagent/secrets/corp-ca.pem}}}
time: {servers: [ntp.example.com]}
memory: {swap: {size: 1Gi}, hugePages: {2Mi: 10%%}, transparentHugePages: never}
disks: {local: {use: [containerd, pods]}}
hardening: {denyModules: [usb-storage]}
`, ownUnit)

func unit(entry string) string { return additional("systemd: {units: [" + entry + "]}") }

func fromSecret(path string) string {
	return "files: [{path: " + path + ", permissions: '0600', contentFrom: {secret: {name: a, key: b}}}]\n"
}

type findCase struct{ spec, want string }

// check also wants nothing found for a config that lacks those jobs.
func check(t *testing.T, cases []findCase) {
	t.Helper()
	for _, c := range cases {
		if got := find(t, c.spec, wholeNode); got != c.want {
			t.Errorf("%s\n gives %q\n want %q", c.spec, got, c.want)
		}
		if got := find(t, c.spec); got != "" {
			t.Errorf("%s\n gives %q without the keys", c.spec, got)
		}
	}
}

func TestFilesAndUnits(t *testing.T) {
	own := fmt.Sprintf("name: own.service, contents: %q", ownUnit)
	check(t, []findCase{
		{files("/etc/own.conf", "a"), "conflict"},
		{files("/etc/own.conf", "hunter2"), "conflict (changed: its content)"},
		{"files: [{path: /etc/own.conf, content: a, permissions: '644', owner: 'core:root', append: true}]",
			"conflict (the text that it was appended to; changed: its mode, its owner)"},
		{additional("storage: {files: [{path: /etc/own.conf, mode: 493, user: {id: 0}, contents: {inline: a}}]}"), "conflict"},
		{fromSecret("/etc/token"), "conflict (what it holds, unless /etc/nodeagent/secrets/own has the same)"},
		{commands("echo hunter2 >>/etc/own.conf"), "conflict (what it wrote to /etc/own.conf)"},

		{unit("{" + own + ", enabled: true}"), "conflict"},
		{unit("{" + own + ", enabled: false}"), "conflict (changed: whether it is enabled)"},
		{unit(`{name: own.service, contents: "[Service]\nExecStart=/bin/x hunter2\nUser=core"}`), "conflict (User; changed: ExecStart)"},
		{unit("{name: own.service, mask: true}"), "conflict (the mask)"},
		{unit(`{name: own.service, dropins: [{name: a.conf, contents: "[Service]\nNice=2"}]}`), "conflict (changed: Nice)"},
		{unit(`{name: own.service, dropins: [{name: b.conf, contents: "[Service]\nEnvironment=HTTPS_PROXY=x"}]}`), ""},
		{files("/etc/systemd/system/own.service", ownUnit), "conflict"},
		{commands("systemctl enable own", "systemctl start own.service"), "needless"},
		{commands("systemctl mask own"), "conflict (changed: whether own.service runs)"},

		// The config's unit still runs the script.
		{unit("{"+own+"}") + files("/opt/own.sh", "#!/bin/sh"), "conflict"},

		{commands("cat /etc/own.conf"), ""},
		{"preKubeadmCommands: [cat /etc/own.conf]\npostKubeadmCommands: [cat /etc/own.conf]", "mixed conflict"},
		{unit(`{name: a.service, contents: "[Service]\nEnvironmentFile=/etc/own.conf"}`), "mixed conflict"},
		{unit(`{name: a.service, contents: "[Unit]\nRequires=own.service"}`), "mixed conflict"},
		{unit(`{name: a.service, contents: "[Unit]\nAfter=containerd.service\n[Service]\nEnvironmentFile=/etc/own.conf"}`), ""},
	})
}

func TestTrustAndTime(t *testing.T) {
	const unknown = "needless (what it holds, unless /etc/nodeagent/secrets/corp-ca.pem has the same)"
	check(t, []findCase{
		{fromSecret("/etc/ssl/certs/corp.pem"), unknown},
		{fromSecret("/usr/local/share/ca-certificates/corp.crt"), unknown},
		{fromSecret("/etc/ssl/certs/corp-ca.pem") + commands("update-ca-certificates && systemctl restart containerd"), unknown + ", conflict"},
		{fromSecret("/etc/ssl/certs/other.pem") + commands("update-ca-certificates"), "mixed conflict"},
		{commands("curl -o /etc/ssl/certs/a.pem a", "update-ca-certificates"), "mixed conflict"},
		{fromSecret("/etc/ssl/certs/corp.pem") + "clusterConfiguration: {apiServer: {extraArgs: {oidc-ca-file: /etc/ssl/certs/corp.pem}}}", ""},
		{"preKubeadmCommands: [update-ca-trust, curl a]", "conflict (its CAs for the other preKubeadmCommands, which cloud-init runs before nodeagent)"},
		{unit(`{name: ca.service, contents: "[Service]\nType=oneshot\nExecStart=/usr/sbin/update-ca-certificates"}`), "conflict"},

		{files("/etc/systemd/timesyncd.conf", "[Time]\nNTP=NTP.example.com"), "conflict"},
		{files("/etc/systemd/timesyncd.conf.d/a.conf", "[Time]\nNTP=a,ntp.example.com\nFallbackNTP=b"), "conflict (FallbackNTP, the server a)"},
		{files("/etc/chrony/chrony.conf", "# x\nserver ntp.example.com iburst minpoll 4\nmakestep 1 3"), "conflict (makestep, minpoll)"},
		{"ntp: {enabled: true, servers: [a]}", "conflict (the server a)"},
		{"ntp: {enabled: false}", ""},
		{commands("echo server a >>/etc/chrony.conf", "systemctl restart chronyd"), "conflict (what it wrote to /etc/chrony.conf), needless"},
		{unit("{name: chronyd.service, mask: true}, {name: ntpd.service, enabled: true}"), ""},
	})
}

func TestMemoryAndLocalDisks(t *testing.T) {
	const script = `#!/bin/sh
set -e
disks=$(ls /dev/disk/azure/local/by-serial/*)
mdadm --create /dev/md0 --level=0 --raid-devices=2 $disks
mkfs.xfs /dev/md0
mkdir -p /var/lib/containerd
mount /dev/md0 /var/lib/containerd
`
	check(t, []findCase{
		{commands("swapoff -a && sed -i /swap/d /etc/fstab", "swapoff /dev/sdb1"), "conflict"},
		{commands("swapoff -a; reboot"), "mixed conflict"},
		{dropIn("kubelet.service.d/a.conf", "ExecStartPre=-/sbin/swapoff -a"), "conflict"},
		{dropIn("kubelet.service.d/a.conf", "ExecStartPre=-/sbin/swapoff -a\nNice=1"), "mixed conflict"},
		{dropIn("noswap.service", "ExecStart=/sbin/swapoff -a") + commands("systemctl enable --now noswap"), "conflict, needless"},
		{commands("echo always >/sys/kernel/mm/transparent_hugepage/enabled"), "conflict (what it wrote to /sys/kernel/mm/transparent_hugepage/enabled)"},
		{commands("echo 1 >/sys/kernel/mm/hugepages/hugepages-1048576kB/nr_hugepages"), ""},
		{commands("sysctl -w vm.nr_hugepages=9"), "conflict (changed: vm.nr_hugepages)"},
		{commands("modprobe usb_storage", "modprobe nvme"), "conflict (the module usb_storage)"},

		{"diskSetup: {filesystems: [{device: /dev/nvme1n1, label: fast}, {device: /dev/nvme0n12, label: own}]}\n" +
			"mounts: [[LABEL=fast, /fast], [own, /own]]", "conflict, conflict (the disk under /fast)"},
		{"mounts: [[LABEL=managed, /var/lib/containerd]]", "conflict (the disk under /var/lib/containerd)"},
		{additional(`{storage: {raid: [{name: a, devices: [/dev/nvme0n1, /dev/nvme1n1]}, {name: b, devices: [/dev/sdc, /dev/sdd]}],
filesystems: [{mount: {device: /dev/md/a, label: a}}, {mount: {device: /dev/md/b}}]},
systemd: {units: [{name: var-lib-containerd.mount, contents: "[Mount]\nWhat=/dev/disk/by-label/a\nWhere=/var/lib/containerd"}]}}`), "conflict, conflict, conflict"},
		{commands("/opt/nvme.sh") + files("/opt/nvme.sh", script), "conflict, needless"},
		{commands("/opt/nvme.sh") + files("/opt/nvme.sh", script+"mount /dev/sdc /own\n"), "mixed conflict"},
		{files("/etc/systemd/system/nvme.service", "[Service]\nExecStart=/opt/nvme.sh", "/opt/nvme.sh", script), "conflict, needless"},
		{commands("mdadm --create /dev/md0 /dev/sdc /dev/sdd", "mkfs.ext4 /dev/md0"), ""},
	})
}

func TestContainerdsNewSettingsAreNotLost(t *testing.T) {
	spec := files("/etc/containerd/config.toml", `[metrics]
address = ":1338"
[plugins."io.containerd.grpc.v1.cri"]
enable_cdi = true
cdi_spec_dirs = ["/etc/cdi", "/var/run/cdi"]`)
	if got := find(t, spec); got != "conflict (enable_cdi, metrics.address)" {
		t.Errorf("without the keys: %s", got)
	}
	if got := find(t, spec, wholeNode); got != "needless" {
		t.Errorf("with them: %s", got)
	}
}
