// Package paths names the files, directories and units of a node that more than one package needs.
package paths

// nodeagent's own.
const (
	Config    = "/etc/nodeagent/config.yaml"
	ConfigDir = "/etc/nodeagent/config.d"
	// Identity is the layer in which inject names the cluster, the role and the pool.
	Identity = ConfigDir + "/00-identity.yaml"
	// Rollout takes the place of Config and Identity once a rollout has reached the node.
	Rollout  = StateDir + "/rollout.json"
	StateDir = "/var/lib/nodeagent"
	ProxyEnv = "/etc/default/nodeagent-proxy"
)

// containerd's.
const (
	ContainerdConfig = "/etc/containerd/config.toml"
	// ContainerdHosts has a directory for each registry, with its hosts.toml and certificates.
	ContainerdHosts    = "/etc/containerd/certs.d"
	ContainerdBaseSpec = "/etc/containerd/nodeagent-base-spec.json"
	ContainerdRoot     = "/var/lib/containerd"
	ContainerdState    = "/run/containerd"
)

// The kubelet's and kubeadm's.
const (
	KubeletRoot   = "/var/lib/kubelet"
	KubeletConfig = KubeletRoot + "/config.yaml"
	KubeletPods   = KubeletRoot + "/pods"
	PodLogs       = "/var/log/pods"
	// CredentialProviders is outside KubeletRoot, where a disk could hide it.
	CredentialProviders = "/etc/kubernetes/nodeagent-credential-provider.json"
	// An image gives the kubelet its flags in one of these two.
	KubeletSysconfig = "/etc/sysconfig/kubelet"
	KubeletDefaults  = "/etc/default/kubelet"
	// KubeadmConfig is where Cluster API puts it under Ignition. It is moved away once kubeadm has succeeded.
	KubeadmConfig = "/etc/kubeadm.yml"
	ClusterCA     = "/etc/kubernetes/pki/ca.crt"
	AzureJSON     = "/etc/kubernetes/azure.json"
)

// Teleport's.
const (
	TeleportConfig = "/etc/teleport.yaml"
	TeleportToken  = "/etc/teleport-join-token"
	// TeleportCADir holds Teleport's copy of trust.certificates.
	TeleportCADir = "/etc/teleport-ca"
)

// The operating system's.
const (
	AuditRulesDir = "/etc/audit/rules.d"
	AuditdConfig  = "/etc/audit/auditd.conf"
	SELinuxConfig = "/etc/selinux/config"
	VendorUnitDir = "/usr/lib/systemd/system"
	// DeniedModules sorts early, because modprobe follows the first line that names a module.
	DeniedModules = "/etc/modprobe.d/00-nodeagent.conf"
)

// Units. Those that a desired state refers to are in package desired.
const (
	KubeadmUnit      = "kubeadm.service"
	TeleportUnit     = "teleport.service"
	TeleportInitUnit = "teleport-init.service"
)

// The time daemons' files.
const (
	ChronyDropIn    = "/etc/chrony/conf.d/nodeagent.conf"
	TimesyncdDropIn = "/etc/systemd/timesyncd.conf.d/99-nodeagent.conf"
	NTPConfig       = "/etc/ntp.conf"
)

// The time daemons. chrony's unit has one name on Flatcar, and another on Debian.
const (
	ChronydUnit   = "chronyd.service"
	ChronyUnit    = "chrony.service"
	TimesyncdUnit = "systemd-timesyncd.service"
	NTPUnit       = "ntpd.service"
)
