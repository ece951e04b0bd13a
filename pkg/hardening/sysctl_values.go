package hardening

import (
	"math"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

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
	{"net.bridge.bridge-nf-call-iptables", 0, 0, "pods on a bridge get no answer from a Service on the same node", removeEntry},
	{"net.ipv4.ip_default_ttl", 1, 2, "packets expire before they leave the cluster's network", removeEntry},
	{"net.netfilter.nf_conntrack_max", 1, 4095, "connections are dropped once there are this many", "leave it to the kernel or kube-proxy"},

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

// checkValue looks at a configured value as the kernel will read it, and reports whether the kernel takes it.
func (s sysctl) checkValue(r diag.Report) bool {
	if s.isNumeric() && !checkNumbers(s.value, r) {
		return false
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

// isNumeric is false for the keys whose text may look like a number: names, commands and hexadecimal CPU masks.
func (s sysctl) isNumeric() bool {
	return !slices.ContainsFunc([]string{"hostname", "domainname", "core_pattern", "_cmd", "_bitmap", "mask"}, func(suffix string) bool {
		return strings.HasSuffix(s.key, suffix)
	})
}

// checkNumbers finds the numbers that a person reads in one way and the kernel in another, or not at all.
func checkNumbers(value string, r diag.Report) bool {
	unreadable := regexp.MustCompile(`^(?i:yes|no|true|false|\d+(\.\d+|e\d+|(_\d+)+|[kmgt]i?b?|%)|0b[01]+|0o[0-7]+|\+\d+)$`)
	for word := range strings.FieldsSeq(value) {
		decimal, notDecimal := strconv.ParseInt(word, 10, 64)
		read, notRead := strconv.ParseInt(word, 0, 64)
		switch {
		case unreadable.MatchString(word):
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
