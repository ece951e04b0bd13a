package hardening

// sysctl is a kernel setting and the rules by which it may be changed.
type sysctl struct {
	key, value string
	// kubelet marks a value without which protectKernelDefaults stops the kubelet.
	kubelet bool
	// floor marks a limit that workloads may raise further, so it stays out of sysctl.d.
	floor bool
	// optional marks a key that some kernels lack.
	optional bool
	// spelling is the key as the config has it; empty for a default.
	spelling string
}

// defaultSysctls leaves rp_filter alone, because strict mode breaks Cilium.
func defaultSysctls() []sysctl {
	return []sysctl{
		{key: "kernel.keys.root_maxbytes", value: "25000000", kubelet: true},
		{key: "kernel.keys.root_maxkeys", value: "1000000", kubelet: true},
		{key: "kernel.panic", value: "10", kubelet: true},
		{key: "kernel.panic_on_oops", value: "1", kubelet: true},
		{key: "vm.overcommit_memory", value: "1", kubelet: true},
		{key: "vm.panic_on_oom", value: "0", kubelet: true},

		{key: "fs.inotify.max_user_instances", value: "8192", floor: true},
		{key: "fs.inotify.max_user_watches", value: "16384", floor: true},
		{key: "vm.max_map_count", value: "262144", floor: true},

		{key: "kernel.kptr_restrict", value: "2"},
		{key: "kernel.sysrq", value: "0", optional: true},
		{key: "net.ipv4.conf.all.arp_announce", value: "2"},
		{key: "net.ipv4.conf.all.arp_ignore", value: "1"},
		{key: "net.ipv4.conf.all.log_martians", value: "1"},
		{key: "net.ipv4.conf.all.send_redirects", value: "0"},
		{key: "net.ipv4.conf.default.accept_redirects", value: "0"},
		{key: "net.ipv4.conf.default.log_martians", value: "1"},
		{key: "net.ipv4.ip_local_reserved_ports", value: "30000-32767"},
		{key: "net.ipv4.tcp_timestamps", value: "0"},
		{key: "net.ipv6.conf.all.accept_redirects", value: "0", optional: true},
		{key: "net.ipv6.conf.default.accept_redirects", value: "0", optional: true},
	}
}
