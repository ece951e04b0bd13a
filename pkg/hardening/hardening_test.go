package hardening

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/nodeagent/nodeagent/internal/feature"
	"github.com/nodeagent/nodeagent/internal/feature/featuretest"
	"github.com/nodeagent/nodeagent/internal/format/sysctlconf"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/paths"
)

type pairs = map[string]string

func render(c Config, files pairs) featuretest.Result {
	return featuretest.Render(c.Render, feature.Input{Facts: featuretest.Machine(c.Needs(), files)})
}

func TestDefaults(t *testing.T) {
	got := render(Config{}, nil)
	got.Expect(t)
	want := desired.Header + `kernel.keys.root_maxbytes = 25000000
kernel.keys.root_maxkeys = 1000000
kernel.kptr_restrict = 2
kernel.panic = 10
kernel.panic_on_oops = 1
-kernel.sysrq = 0
net.ipv4.conf.all.arp_announce = 2
net.ipv4.conf.all.arp_ignore = 1
net.ipv4.conf.all.log_martians = 1
net.ipv4.conf.all.send_redirects = 0
net.ipv4.conf.default.accept_redirects = 0
net.ipv4.conf.default.log_martians = 1
net.ipv4.ip_local_reserved_ports = 30000-32767
net.ipv4.tcp_timestamps = 0
-net.ipv6.conf.all.accept_redirects = 0
-net.ipv6.conf.default.accept_redirects = 0
vm.overcommit_memory = 1
vm.panic_on_oom = 0
`
	got.Sysctls = slices.DeleteFunc(got.Sysctls, func(s desired.Sysctl) bool { return !s.Floor })
	if diff := cmp.Diff(desired.State{
		Files: []desired.File{{Path: sysctlconf.File, Mode: 0o644, Content: []byte(want)}},
		Sysctls: []desired.Sysctl{
			{Key: "fs.inotify.max_user_instances", Value: "8192", Floor: true},
			{Key: "fs.inotify.max_user_watches", Value: "16384", Floor: true},
			{Key: "vm.max_map_count", Value: "262144", Floor: true},
		},
		Units: []desired.Unit{
			{Name: "locksmithd.service", Masked: true, Deliver: true},
			{Name: "sshkeys.service", Masked: true, Deliver: true},
			{Name: "update-engine.service", Masked: true, Deliver: true},
		},
		LeaveGroups: []desired.Membership{{User: "core", Group: "docker"}, {User: "core", Group: "rkt"}, {User: "core", Group: "wheel"}},
	}, got.State); diff != "" {
		t.Error(diff)
	}
}

func TestEveryDefaultCanBeSwitchedOff(t *testing.T) {
	c := Config{
		MaskUnits:   map[string]bool{"locksmithd.service": false, "sshkeys.service": false, "update-engine.service": false},
		LeaveGroups: map[string][]string{"core": {}},
	}
	for _, s := range defaultSysctls() {
		if !s.kubelet {
			c.SkipSysctls = append(c.SkipSysctls, s.key)
		}
	}
	got := render(c, nil)
	got.Expect(t)
	unmasked := []desired.Unit{{Name: "locksmithd.service"}, {Name: "sshkeys.service"}, {Name: "update-engine.service"}}
	if len(got.Sysctls) != 6 || !cmp.Equal(got.Units, unmasked) || len(got.LeaveGroups) != 0 {
		t.Errorf("more than the kubelet's six sysctls is left: %+v", got.State)
	}
}

func TestConfiguredSysctls(t *testing.T) {
	got := render(Config{Sysctls: pairs{
		"fs/inotify/max_user_watches":       "524288",
		"net/ipv4/conf/eth0.100/forwarding": "1",
		"net.ipv4.tcp_rmem":                 " 1\t2  3\n",
		"kernel.panic":                      "10",
	}}, nil)
	got.Expect(t)
	for _, want := range []desired.Sysctl{
		{Key: "fs.inotify.max_user_watches", Value: "524288", Floor: true},
		{Key: "net.ipv4.conf.eth0/100.forwarding", Value: "1"},
		{Key: "net.ipv4.tcp_rmem", Value: "1 2 3"},
	} {
		if !slices.Contains(got.Sysctls, want) {
			t.Errorf("%+v is missing", want)
		}
		if persisted := strings.Contains(got.Text(sysctlconf.File), want.Key); persisted == want.Floor {
			t.Errorf("%s in sysctl.d: %v", want.Key, persisted)
		}
	}
}

func TestValuesThatOnlyLookWrong(t *testing.T) {
	render(Config{Sysctls: pairs{
		"net.core.flow_limit_cpu_bitmap": "0090", "kernel.printk_devkmsg": "on", "kernel.modules_disabled": "0", "vm.swappiness": "01",
		"kernel.core_pattern": "|/opt/bin/dump 16M 09", "kernel.hostname": "09", "vm.dirty_ratio": "0x64",
		"net.ipv4.ip_local_port_range": "1024 65535", "net.ipv4.ip_local_reserved_ports": "8080,30000-32767", "net.ipv4.ip_forward": "1 # on",
	}}, nil).Expect(t)
}

func TestSysctlsThatSuitOnlyOtherNodes(t *testing.T) {
	small := feature.Input{Facts: facts.Facts{MemoryBytes: 4 << 30}}
	small.Cluster.PodCIDRs = []string{"192.168.0.0/16", "fd00::/56"}
	large := feature.Input{Facts: facts.Facts{MemoryBytes: 256 << 30}}
	large.Cluster.PodCIDRs = []string{"192.168.0.0/16"}

	c := Config{Sysctls: pairs{"net.ipv6.conf.all.disable_ipv6": "1", "net/ipv6/conf/all/forwarding": "0", "vm.min_free_kbytes": "4194304"}}
	featuretest.Render(c.Render, large).Expect(t)
	featuretest.Render(c.Render, feature.Input{}).Expect(t)
	featuretest.Render(c.Render, small).Expect(t,
		"warning: sysctls.net.ipv6.conf.all.disable_ipv6: …IPv6 traffic",
		"warning: sysctls.net/ipv6/conf/all/forwarding: …IPv6 traffic",
		"warning: sysctls.vm.min_free_kbytes: …the machine's 4Gi")

	c = Config{Sysctls: pairs{"net.ipv6.conf.all.disable_ipv6": "0", "net.ipv6.conf.all.forwarding": "1", "vm.min_free_kbytes": "131072"}}
	featuretest.Render(c.Render, small).Expect(t)
}

func TestProblems(t *testing.T) {
	sysctl := func(key, value string) Config { return Config{Sysctls: pairs{key: value}} }
	mask := func(name string) Config { return Config{MaskUnits: map[string]bool{name: true}} }
	for _, tt := range []struct {
		config Config
		want   string
	}{
		{sysctl("vm.overcommit_memory", "0"), "error: sysctls.vm.overcommit_memory: …does not suit the kubelet…without it the kubelet sets that value"},
		{sysctl("kernel/panic", "010"), "error…does not suit the kubelet"},
		{Config{SkipSysctls: []string{"kernel.panic"}}, "error: skipSysctls[0]: …cannot be skipped"},
		{Config{SkipSysctls: []string{"kernel.sysreq"}}, `error…did you mean "kernel.sysrq"`},
		{sysctl("vm.max_map_count", "1e6"), "error…whole number"},
		{sysctl("vm.max_map_count", "2147483648"), "error…whole number"},
		{sysctl("net.ipv4.ip_forward", "true"), "error…write 1 for true"},
		{sysctl("vm.swappiness", ""), "error…empty"},
		{sysctl("vm.swappiness", "1\nkernel.panic = 0"), "error…line break"},
		{sysctl("vm.swappiness", strings.Repeat("1", 4096)), "error…longer"},
		{sysctl("net.ipv4.conf.*.rp_filter", "0"), "error…pattern"},
		{sysctl("vm/../../x", "0"), "error…not a sysctl's name"},
		{sysctl("vm.//.//.x", "0"), "error…not a sysctl's name"},
		{sysctl("vm..x", "0"), "error…not a sysctl's name"},
		{sysctl("-vm.x", "0"), "error…not a sysctl's name"},
		{sysctl("", "0"), "error…not a sysctl's name"},
		{Config{Sysctls: pairs{"vm.swappiness": "1", "vm/swappiness": "2"}}, "error…the same sysctl"},
		{sysctl("kernal.pid_max", "1"), `warning…did you mean "kernel"`},
		{sysctl("net.ipv4.conf.all.rp_filter", "1"), "warning…Cilium"},
		{sysctl("net.ipv4.ip_forward", "0"), "warning…preflight"},
		{sysctl("net/ipv4/conf/eth0.100/rp_filter", "0x1"), "warning…Cilium"},
		{sysctl("net.ipv4.conf.all.forwarding", "00"), "warning…preflight"},
		{sysctl("kernel.modules_disabled", "1"), "warning: sysctls.kernel.modules_disabled: …no module can be loaded"},
		{sysctl("kernel.unprivileged_bpf_disabled", "1"), "warning…until a reboot"},
		{sysctl("user.max_net_namespaces", "0"), "warning…no pod can start"},
		{sysctl("kernel.pid_max", "400"), "warning…the whole node"},
		{sysctl("vm.swappiness", "010"), "warning…as octal, so it sets 8; write 10 or 8"},
		{sysctl("net.ipv4.tcp_rmem", "4096 0100 8192"), "warning…sets 64"},
		{sysctl("vm.swappiness", "09"), "error…as octal…write 9"},
		{sysctl("net.core.rmem_max", "16M"), "error…without a unit"},
		{sysctl("net.ipv4.tcp_syncookies", "Yes"), "error…1 is on"},
		{sysctl("vm.swappiness", "201"), "error…from 0 to 200"},
		{sysctl("vm/dirty_ratio", "half"), "error…from 0 to 100"},
		{sysctl("kernel.pid_max", "8388608"), "error…to 4194304"},
		{sysctl("net.ipv4.ip_forward", "on"), "error…1 for on"},
		{sysctl("net.ipv4.tcp_syncookies", "Enabled"), "error…1 for on"},
		{sysctl("net.ipv4.tcp_rmem", "4096,87380,16777216"), "error…only a space"},
		{sysctl("net/ipv4/ip_local_port_range", "1024-65535"), "error…only a space"},
		{sysctl("net.ipv4.ip_local_port_range", "65535 1024"), "error…lowest port"},
		{sysctl("net.ipv4.ip_local_port_range", "2000 70000"), "error…lowest port"},
		{sysctl("vm.nr_hugepages", "-1"), "error…a number from 0"},
		{sysctl("net.ipv4.tcp_tw_recycle", "0"), "warning…Linux 4.12 removed"},
		{sysctl("net.nf_conntrack_max", "100"), "warning…connections are dropped"},
		{sysctl("net.netfilter.nf_conntrack_max", "100"), "warning…connections are dropped"},
		{sysctl("net.ipv4.conf.eth0.forwarding", "0"), "warning…not forwarded"},
		{mask("systemd-sysext.service"), "error…containerd is a system extension"},
		{mask("systemd-modules-load.service"), "warning…br_netfilter"},
		{Config{KernelModules: []string{"dummy", "nf_conntrack hashsize=1"}}, "error: kernelModules[1]"},
		{Config{KernelModules: []string{"-r"}}, "error: kernelModules[0]"},
		{mask("docker"), `error…did you mean "docker.service"`},
		{mask("../x.service"), "error…not a unit's name"},
		{mask("kubelet.service"), "error…does not work"},
		{mask("systemd-networkd.service"), "error…does not work"},
		{mask("systemd-resolved.service"), "error…does not work"},
		{mask("nodeagent-confirm.service"), "error…does not work"},
		{mask("auditd.service"), "error…auditd.enabled"},
		{Config{LeaveGroups: map[string][]string{"a:b": nil}}, "error…not a user's name"},
		{Config{LeaveGroups: map[string][]string{"core": {"a,b"}}}, "error: leaveGroups.core[0]"},
		{Config{SELinux: "enforcng"}, `error…did you mean "enforcing"`},
		{Config{SELinux: "enforcing"}, "warning: selinux: this image has no"},
	} {
		render(tt.config, nil).Expect(t, tt.want)
	}
}

func TestAcceptedSysctlsReadBack(t *testing.T) {
	featuretest.Property(t, func(t *rapid.T) {
		key := "dev." + rapid.StringMatching(`[a-z./=# -]{1,4}`).Draw(t, "key")
		value := rapid.OneOf(rapid.String(), rapid.StringMatching(`[ -~\n\t]{1,12}`)).Draw(t, "value")
		got := render(Config{Sysctls: pairs{key: value}}, nil)
		if len(got.Problems.Errors()) > 0 {
			return
		}
		read := sysctlconf.Parse("", got.File(sysctlconf.File).Content)
		if len(read) != 19 || read[0].Key != key || !slices.Equal(strings.Fields(read[0].Value), strings.Fields(value)) {
			t.Fatalf("read back %+v", read)
		}
	})
}

func TestModules(t *testing.T) {
	got := render(Config{KernelModules: []string{"ip_vs", "br_netfilter", "ip-vs"}}, nil)
	got.Expect(t)
	if got.Text(modulesFile) != desired.Header+"ip_vs\nbr_netfilter\n" || !slices.Equal(got.Modules, []string{"ip_vs", "br_netfilter"}) {
		t.Errorf("got %q and %q", got.Text(modulesFile), got.Modules)
	}
}

func TestSELinuxKeepsTheImagesPolicy(t *testing.T) {
	c := Config{SELinux: "enforcing"}
	for old, want := range map[string]string{
		"# SELINUX= is the mode\nSELINUX=permissive\nSELINUXTYPE=targeted": "# SELINUX= is the mode\nSELINUX=enforcing\nSELINUXTYPE=targeted",
		"SELINUXTYPE=mcs": "SELINUX=enforcing\nSELINUXTYPE=mcs",
	} {
		got := render(c, pairs{paths.SELinuxConfig: old, facts.SELinuxPolicy: ""})
		got.Expect(t)
		if got.Text(paths.SELinuxConfig) != want {
			t.Errorf("got %q, want %q", got.Text(paths.SELinuxConfig), want)
		}
	}
}

func TestSELinuxIsSetOnlyWithAPolicy(t *testing.T) {
	for _, tt := range []struct {
		mode     string
		policy   bool
		value    string
		problems []string
	}{
		{"enforcing", true, "1", nil},
		{"permissive", true, "0", nil},
		{"enforcing", false, "", []string{"warning: selinux: SELinux is not enforcing"}},
		{"permissive", false, "", nil},
	} {
		files := pairs{paths.SELinuxConfig: "SELINUX=permissive\n"}
		if tt.policy {
			files[facts.SELinuxPolicy] = ""
		}
		got, value := render(Config{SELinux: tt.mode}, files), ""
		got.Expect(t, tt.problems...)
		for _, s := range got.Sysctls {
			if s.Key == desired.SELinuxEnforce {
				value = s.Value
			}
		}
		if value != tt.value {
			t.Errorf("%+v: the kernel gets %q", tt, value)
		}
	}
}

func TestGroupsThatTheImageKeeps(t *testing.T) {
	image := pairs{facts.ImageGroups: "wheel:x:10:root,core\ndocker:x:233:core\nrkt:x:251:corey\nportage:x:250:core\n"}
	got := render(Config{}, image)
	got.Expect(t, "warning: leaveGroups.core: core stays in docker and wheel…read-only")
	if want := []desired.Membership{{User: "core", Group: "docker"}, {User: "core", Group: "wheel"}}; !slices.Equal(got.KeptGroups, want) {
		t.Errorf("got %v", got.KeptGroups)
	}
	render(Config{LeaveGroups: map[string][]string{"core": {}}}, image).Expect(t)
}
