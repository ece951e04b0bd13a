//go:build differential

package differential_test

// kubeletClasses are the reasons for which only validate may refuse a config.
var kubeletClasses = []class{
	{
		`^node\.|^kubelet\.kubeReserved\.(formula|brackets)|^kubelet\.config: nodeagent manages|^kubelet\.maxPods: 0 means`,
		"a rule of nodeagent's own keys, which do not reach the kubelet as they are written",
	},
	{
		`^kubelet\.acrCredentialProvider\.`,
		"the credential provider would fail or never be called, which shows at the first pull",
	},
	{
		`^kubelet\.config\S*: kubelet \S+ (has no|removed the) field|is not a field of KubeletConfiguration`,
		"the kubelet ignores a field that it does not know, so the setting would be lost",
	},
	{
		`has no unit|counts fractions of a byte|has a unit of memory|is more than any machine has|is not a percentage|is not usable|` +
			`cannot read this fraction|too large for a log|"\+0" is not a set of CPUs`,
		"a number that is most likely a slip, such as 100m of memory, or is oddly spelt, such as 1e1%",
	},
	{
		`is negative|(infoBufferSize|limits\.memory): the value must be a quantity|: -\S+ is out of range|"-\S+" is not a duration|: 1ns is out of range`,
		"a negative amount, or a period of nanoseconds, which the kubelet ignores or spins on",
	},
	{
		`leaves pods nothing|so pods get none|does not fit a machine|no other could start|cannot start a pod in this time|would not start the API server`,
		"the kubelet starts, but could run no pod or no control plane",
	},
	{
		`check the kubelet's health at|healthzBindAddress: |cgroup driver|not the socket of the containerd|runs once`,
		"kubeadm, containerd or nodeagent relies on another value",
	},
	{
		`cannot be moved to the root cgroup`,
		"the kubelet exits when it sets up cgroups, which it does only as root",
	},
	{
		`listens on port \d+ too`,
		"two servers on one port, of which the second only logs that it cannot listen",
	},
	{
		`PolicyOptions\b.*: (kubelet \S+ has no option|.* is not a value of this option|this needs the feature gate)|the policy Static`,
		"a wrong setting of a manager that is off, which stops the kubelet once it is on",
	},
	{
		`logging: this needs the feature gate LoggingAlphaOptions`,
		"an alpha option of text logging, whose gate the kubelet checks only for JSON",
	},
	{
		`from kubelet 1\.32, that means the default|has user IDs for only`,
		"this kubelet starts, but a later one does not",
	},
	{
		`came with a patch release`,
		"a gate that some patch release added, below the first that the tables have it from",
	},
	{
		`this cannot be a path|clusterDNS\S*: .* is not an IP address|cannot talk to the API server in|not the address of a gRPC server`,
		"a malformed path, address or content type, which fails only when it is first used",
	},
}
