package fault

// The codes of verify's findings.
const (
	FileMissing        Code = "FILE_MISSING"
	FileChanged        Code = "FILE_CHANGED"
	FileUnwanted       Code = "FILE_UNWANTED"
	ModeDiffers        Code = "MODE_DIFFERS"
	SysctlDiffers      Code = "SYSCTL_DIFFERS"
	SysctlOverridden   Code = "SYSCTL_OVERRIDDEN"
	ModuleMissing      Code = "MODULE_MISSING"
	MountMissing       Code = "MOUNT_MISSING"
	UnitNotEnabled     Code = "UNIT_NOT_ENABLED"
	UnitNotMasked      Code = "UNIT_NOT_MASKED"
	UnitRunning        Code = "UNIT_RUNNING"
	UnitOverridden     Code = "UNIT_OVERRIDDEN"
	ServiceDown        Code = "SERVICE_DOWN"
	RestartNeeded      Code = "RESTART_NEEDED"
	KubeletOverridden  Code = "KUBELET_OVERRIDDEN"
	KubeletConfigBad   Code = "KUBELET_CONFIG_UNREADABLE"
	AuditRuleMissing   Code = "AUDIT_RULE_MISSING"
	AuditDiscarded     Code = "AUDIT_EVENTS_DISCARDED"
	SELinuxDiffers     Code = "SELINUX_DIFFERS"
	GroupKept          Code = "GROUP_KEPT"
	CertificateExpires Code = "CERT_EXPIRING"
	CertificateExpired Code = "CERT_EXPIRED"
)

// The codes of the broken links that status names.
const (
	NotApplied     Code = "NOT_APPLIED"
	ContainerdDown Code = "CONTAINERD_DOWN"
	PauseImage     Code = "PAUSE_IMAGE_UNAVAILABLE"
	ProxyFailed    Code = "PROXY_FAILED"
	APIDNS         Code = "API_DNS"
	APIUnreachable Code = "API_UNREACHABLE"
	APITimeout     Code = "API_TIMEOUT"
	APITLS         Code = "API_TLS"
	APINotReady    Code = "API_NOT_READY"
	TokenInvalid   Code = "JOIN_TOKEN_INVALID"
	CAMismatch     Code = "JOIN_CA_MISMATCH"
	ClockWrong     Code = "CLOCK_WRONG"
	KubeletDown    Code = "KUBELET_DOWN"
	NotRegistered  Code = "NODE_NOT_REGISTERED"
	JoinFailed     Code = "JOIN_FAILED"
	JoinPending    Code = "JOIN_PENDING"
	JoinNotStarted Code = "JOIN_NOT_STARTED"
)

func findingCodes() []Entry {
	const apply = "Run `nodeagent apply`."
	return []Entry{
		{FileMissing, "A file or directory that the config calls for does not exist.", apply},
		{FileChanged, "A file's content is not what the config renders.", "Run `nodeagent apply`; to keep the edit, put it into the config first."},
		{FileUnwanted, "A file that the config no longer calls for is still there.", apply},
		{ModeDiffers, "A file or directory has another mode or owner than it should.", apply},
		{SysctlDiffers, "The kernel has another value for a sysctl than the config.", "Run `nodeagent apply`, and find what sets it if it returns."},
		{SysctlOverridden, "A sysctl.d file that sorts after nodeagent's sets another value, which wins whenever systemd-sysctl runs.", "Remove that line, or give the file a name that sorts earlier."},
		{ModuleMissing, "A kernel module of the config is not loaded.", apply},
		{MountMissing, "A data disk is not mounted, so its directory lies on the root disk.", "Drain the node and reboot it: a disk is not mounted under running services."},
		{UnitNotEnabled, "A unit will not start at the next boot.", apply},
		{UnitNotMasked, "A unit that the config masks can be started.", apply},
		{UnitRunning, "A unit that the config masks, or no longer has, is running.", apply},
		{UnitOverridden, "Someone else's drop-in or environment file undoes a setting of nodeagent's in a unit.", "Remove the setting there, run `systemctl daemon-reload`, and restart the unit."},
		{ServiceDown, "A service that should run is stopped, keeps exiting or fails its health check.", "Read `journalctl -u UNIT`, remove the cause, and start the unit."},
		{RestartNeeded, "A service runs with other arguments than its files now give it.", "Run `systemctl daemon-reload`, and restart the unit."},
		{KubeletOverridden, "A flag or a later drop-in gives the kubelet another value than the config.", "Remove it there and restart the kubelet, or put that value into the config."},
		{KubeletConfigBad, "One of the kubelet's config files cannot be read or is not a YAML object, so the kubelet cannot start.", "Fix or remove the file."},
		{AuditRuleMissing, "An audit rule of the config is not in the kernel.", "Run `augenrules --load`, which names a rule that the kernel rejects."},
		{AuditDiscarded, "Someone else's audit rule in the kernel drops the events that the config asks for.", "Remove it from /etc/audit/rules.d, and run `augenrules --load`."},
		{SELinuxDiffers, "The kernel's SELinux mode is not the config's, or the kernel has loaded no policy to enforce.", apply},
		{GroupKept, "A read-only file of the image keeps a user in a group that the config has it leave.", "Keep logins away from that user. To accept the membership, take it out of hardening.leaveGroups."},
		{CertificateExpires, "A certificate expires soon, or the kubelet is late in rotating one.", "Replace the node, or run `kubeadm certs renew all` on a control plane; for the kubelet, look for a pending request in `kubectl get csr`."},
		{CertificateExpired, "A certificate has expired.", "Check the clock. Then replace the node, or run `kubeadm certs renew all` on a control plane and restart its static pods."},
	}
}

func linkCodes() []Entry {
	return []Entry{
		{NotApplied, "nodeagent has never configured this node.", "Run `nodeagent apply`; `journalctl -u nodeagent` says why the boot did not."},
		{ContainerdDown, "containerd does not answer over CRI.", "Read `journalctl -u containerd`; `nodeagent verify` names a changed file or drop-in."},
		{PauseImage, "The pause image is not on the node and cannot be pulled, so no pod starts.", "Check containerd.sandboxImage and its registry's mirrors and credentials; `nodeagent status --probe` tries each."},
		{ProxyFailed, "The proxy cannot be reached, refuses its password, or does not pass a request on.", "Check the proxy section; a host that must be reached directly belongs in proxy.noProxy."},
		{APIDNS, "The API server's name does not resolve.", "Check the DNS record and the node's resolver; a private zone must be linked to the node's network."},
		{APIUnreachable, "The connection to the API server is refused, or has no route.", "Check that the control plane is up, and that its load balancer has a healthy backend on that port."},
		{APITimeout, "The API server does not answer in time.", "Check the security groups, routes and firewall between the node and the control plane."},
		{APITLS, "The API server's certificate is not accepted.", "Check that the endpoint is among the certificate's names, that it has not expired, and that no proxy opens TLS."},
		{APINotReady, "The API server answers, but is not ready or does not serve cluster-info.", "Fix the control plane first: see `kubectl get --raw '/readyz?verbose'`."},
		{TokenInvalid, "The cluster does not accept the join token: it is wrong, has expired or was deleted.", "Delete the Machine, so that Cluster API makes one with a fresh token."},
		{CAMismatch, "The cluster's CA is not the one that kubeadm's config pins.", "Check that the endpoint leads to the right cluster, then delete the Machine to get a fresh config."},
		{ClockWrong, "The node's clock is wrong, so valid certificates and tokens fail.", "Check `timedatectl` and `chronyc tracking`, and step the clock with `chronyc makestep`."},
		{KubeletDown, "The kubelet is stopped, keeps exiting or fails its health check.", "Read `journalctl -u kubelet`; `nodeagent verify` names a changed file, flag or sysctl."},
		{NotRegistered, "The kubelet runs, but the API server does not accept its Node.", "Read the kubelet's message; look for an older Node of that name, or a label or taint that is refused."},
		{JoinFailed, "kubeadm, or a command before it, failed for a reason that no earlier link explains.", "Read `journalctl -u kubeadm` or /var/log/cloud-init-output.log, then replace the Machine."},
		{JoinPending, "The join is still under way, and nothing is known to be broken.", "Wait; `nodeagent status --probe` tries the API server and the token meanwhile."},
		{JoinNotStarted, "Nothing has run kubeadm on this node.", "Check that the VM got Cluster API's bootstrap data, and `systemctl status kubeadm` or `cloud-init status`."},
	}
}
