package hardening

import (
	"math"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/nodeagent/nodeagent/internal/feature"
	"github.com/nodeagent/nodeagent/internal/format/quantity"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/diag"
)

// harmfulSysctls are values that the kernel takes, and that a node does not survive or cannot take back.
var harmfulSysctls = []struct {
	key      string // a pattern
	from, to int64
	harm     string
	hint     string
}{
	{"*.rp_filter", 1, 1, "strict reverse-path filtering drops Cilium's traffic", "use 0 or 2, or leave rp_filter alone"},
	{"net.ipv4.ip_forward", 0, 0, noForwarding, removeEntry},
	{"net.ipv4.conf.all.forwarding", 0, 0, noForwarding, removeEntry},
	{"net.ipv4.conf.default.forwarding", 0, 0, "the interfaces of new pods forward no packets", removeEntry},
	{"net.ipv4.conf.eth0.forwarding", 0, 0, "packets that arrive for this node's pods are not forwarded", removeEntry},
	{"net.bridge.bridge-nf-call-iptables", 0, 0, "pods on a bridge get no answer from a Service on the same node", removeEntry},
	{"net.ipv4.ip_default_ttl", 1, 2, "packets expire before they leave the cluster's network", removeEntry},
	{"net.*nf_conntrack_max", 1, 4095, "connections are dropped once there are this many", "leave it to the kernel or kube-proxy"},

	{"user.max_cgroup_namespaces", 0, 0, noPods, removeEntry},
	{"user.max_ipc_namespaces", 0, 0, noPods, removeEntry},
	{"user.max_mnt_namespaces", 0, 0, noPods, removeEntry},
	{"user.max_net_namespaces", 0, 0, noPods, removeEntry},
	{"user.max_pid_namespaces", 0, 0, noPods, removeEntry},
	{"user.max_uts_namespaces", 0, 0, noPods, removeEntry},
	{"kernel.pid_max", 0, 4095, fewThreads, removeEntry},
	{"kernel.threads-max", 0, 4095, fewThreads, removeEntry},
	{"fs.file-max", 0, 16383, "this limit is for the open files of the whole node, which soon has more", removeEntry},

	{
		"kernel.modules_disabled", 1, math.MaxInt64,
		"until a reboot no module can be loaded, not even those of the network plugin, kube-proxy or a volume",
		"remove this entry, or list every module that the node needs in hardening.kernelModules",
	},
	{"kernel.kexec_load_disabled", 1, 1, oneWay, oneWayHint},
	{"kernel.unprivileged_bpf_disabled", 1, 1, oneWay, "2 has the same effect, and can be changed"},
	{"kernel.yama.ptrace_scope", 3, 3, oneWay, oneWayHint},
}

const (
	noForwarding = "without forwarding, kubeadm's preflight checks fail and pods are unreachable"
	noPods       = "no pod can start without namespaces of this kind"
	fewThreads   = "this limit is for the threads of the whole node, which soon has more"
	oneWay       = "the kernel keeps this value until a reboot, so neither a failed apply nor a rollback can take it back"
	oneWayHint   = "set it on new nodes, not on running ones"
	removeEntry  = "remove this entry"
)

// sysctlRanges are the kernel's bounds for the keys that are most often tuned. TestKernelAgrees in test/e2e tries
// both sides of each bound on a real kernel.
var sysctlRanges = map[string]struct{ from, to int64 }{
	"fs.protected_fifos":               {0, 2},
	"fs.protected_hardlinks":           {0, 1},
	"fs.protected_regular":             {0, 2},
	"fs.protected_symlinks":            {0, 1},
	"fs.suid_dumpable":                 {0, 2},
	"kernel.dmesg_restrict":            {0, 1},
	"kernel.kptr_restrict":             {0, 2},
	"kernel.pid_max":                   {301, 4194304},
	"kernel.unprivileged_bpf_disabled": {0, 2},
	"kernel.yama.ptrace_scope":         {0, 3},
	"net.ipv4.ip_default_ttl":          {1, 255},
	"net.ipv4.tcp_syn_retries":         {1, 127},
	"net.ipv4.tcp_tw_reuse":            {0, 2},
	"vm.dirty_background_ratio":        {0, 100},
	"vm.dirty_ratio":                   {0, 100},
	"vm.swappiness":                    {0, 200},
}

// numberSysctls are the much-tuned keys that take nothing but numbers, beside those of sysctlRanges.
var numberSysctls = []string{
	"net.ipv4.ip_forward", portRange, "net.ipv4.ping_group_range", "net.ipv4.tcp_mem", "net.ipv4.tcp_rmem", "net.ipv4.tcp_wmem",
	"net.ipv4.udp_mem", "kernel.printk", "kernel.sem", desired.DefaultPool, desired.DefaultPoolByPolicy, minFree,
}

const portRange, minFree = "net.ipv4.ip_local_port_range", "vm.min_free_kbytes"

// removedSysctls are still in many tuning guides. Each has the Linux that dropped it.
var removedSysctls = map[string]string{
	"net.ipv4.tcp_tw_recycle":            "4.12",
	"kernel.sched_migration_cost_ns":     "5.13",
	"kernel.sched_min_granularity_ns":    "5.13",
	"kernel.sched_wakeup_granularity_ns": "5.13",
}

// checkValue looks at a configured value as the kernel will read it, and reports whether the kernel takes it.
func (s sysctl) checkValue(r diag.Report) bool {
	if s.isNumeric() && !checkNumbers(s.value, r) || !s.checkForm(r) {
		return false
	}
	if linux := removedSysctls[s.key]; linux != "" {
		r.Warnf("Linux %s removed this sysctl, so a node cannot set it", linux).Hintf(removeEntry)
	}
	value, err := strconv.ParseInt(s.value, 0, 64)
	if bounds, ok := sysctlRanges[s.key]; ok && (err != nil || value < bounds.from || value > bounds.to) {
		r.Errorf("the kernel refuses %q: it takes a number from %d to %d", s.value, bounds.from, bounds.to).Hintf("correct or remove this entry")
		return false
	}
	for _, h := range harmfulSysctls {
		// An interface's name may put a slash into the key, at which a pattern would stop.
		if matches, _ := path.Match(h.key, strings.ReplaceAll(s.key, "/", ".")); matches && err == nil && h.from <= value && value <= h.to {
			r.Warnf("%s", h.harm).Hintf("%s", h.hint)
		}
	}
	return true
}

// checkForm refuses a switch or a list that is written as other programs take it.
func (s sysctl) checkForm(r diag.Report) bool {
	if word := strings.ToLower(s.value); s.isNumeric() && s.key != "kernel.printk_devkmsg" && slices.Contains([]string{"on", "off", "enabled", "disabled"}, word) {
		r.Errorf("the kernel does not read %q as a number", s.value).Hintf("write 1 for on and 0 for off")
		return false
	}
	if !slices.Contains(numberSysctls, s.key) {
		return true
	}
	// The kernel stops after as many numbers as the key holds, so a comment may follow them.
	text, _, _ := strings.Cut(s.value, " #")
	var numbers []uint64
	for word := range strings.FieldsSeq(text) {
		n, err := strconv.ParseUint(word, 0, 64)
		if err != nil {
			r.Errorf("the kernel does not read %q as a number from 0", word).Hintf("write plain digits, with only a space between two numbers")
			return false
		}
		numbers = append(numbers, n)
	}
	if s.key == portRange && len(numbers) == 2 && (numbers[0] > numbers[1] || numbers[1] > math.MaxUint16) {
		r.Errorf("the kernel refuses %q as a range of ports", s.value).Hintf("write the lowest port and then the highest, such as 10240 65535")
		return false
	}
	return true
}

// checkFit warns of a configured value that suits other nodes, but not this machine or this cluster.
func (s sysctl) checkFit(in feature.Input, r diag.Report) {
	value, err := strconv.ParseInt(s.value, 0, 64)
	if err != nil {
		return
	}
	switch s.key {
	case minFree:
		if memory := in.Facts.MemoryBytes; memory > 0 && value > memory/1024/4 {
			r.Warnf("the kernel would keep this many KiB of the machine's %s free, which the kubelet still offers to pods", quantity.FormatBytes(memory)).
				Hintf("lower it to a few percent of the memory, or " + removeEntry)
		}
	case "net.ipv6.conf.all.disable_ipv6", "net.ipv6.conf.default.disable_ipv6", "net.ipv6.conf.all.forwarding":
		isIPv6 := func(cidr string) bool { return strings.Contains(cidr, ":") }
		if off := (value == 0) == strings.HasSuffix(s.key, "forwarding"); off && slices.ContainsFunc(in.Cluster.PodCIDRs, isIPv6) {
			r.Warnf("this stops the pods' IPv6 traffic, and cluster.podCIDRs has an IPv6 network").Hintf(removeEntry)
		}
	}
}

// isNumeric is false for the keys whose text may look like a number: names, commands and hexadecimal CPU masks.
func (s sysctl) isNumeric() bool {
	return !slices.ContainsFunc([]string{"hostname", "domainname", "core_pattern", "_cmd", "_bitmap", "mask"}, func(suffix string) bool {
		return strings.HasSuffix(s.key, suffix)
	})
}

var unreadable = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?i:yes|no|true|false|\d+(\.\d+|e\d+|(_\d+)+|[kmgt]i?b?|%)|0b[01]+|0o[0-7]+|\+\d+)$`)
})

// checkNumbers finds the numbers that a person reads in one way and the kernel in another, or not at all.
func checkNumbers(value string, r diag.Report) bool {
	for word := range strings.FieldsSeq(value) {
		decimal, notDecimal := strconv.ParseInt(word, 10, 64)
		read, notRead := strconv.ParseInt(word, 0, 64)
		switch {
		case !isDecimal(word) && unreadable().MatchString(word):
			r.Errorf("the kernel does not read %q as a number", word).Hintf("write plain digits, without a unit; 1 is on and 0 is off")
			return false
		case notDecimal != nil:
		case notRead != nil:
			r.Errorf("the kernel reads a leading 0 as octal, which %s is not", word).Hintf("write %d", decimal)
			return false
		case read != decimal:
			r.Warnf("the kernel reads %s as octal, so it sets %d", word, read).Hintf("write %d or %d, whichever is meant", decimal, read)
		}
	}
	return true
}
