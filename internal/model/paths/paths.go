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
	ContainerdRoot   = "/var/lib/containerd"
	ContainerdState  = "/run/containerd"
)

// The kubelet's and kubeadm's.
const (
	KubeletRoot   = "/var/lib/kubelet"
	KubeletConfig = KubeletRoot + "/config.yaml"
	// An image gives the kubelet its flags in one of these two.
	KubeletSysconfig = "/etc/sysconfig/kubelet"
	KubeletDefaults  = "/etc/default/kubelet"
	// KubeadmConfig is where Cluster API puts it under Ignition.
	KubeadmConfig = "/etc/kubeadm.yml"
	ClusterCA     = "/etc/kubernetes/pki/ca.crt"
	AzureJSON     = "/etc/kubernetes/azure.json"
)

// Teleport's.
const (
	TeleportConfig = "/etc/teleport.yaml"
	TeleportToken  = "/etc/teleport-join-token"
)

// The operating system's.
const (
	AuditRulesDir = "/etc/audit/rules.d"
	AuditdConfig  = "/etc/audit/auditd.conf"
	SELinuxConfig = "/etc/selinux/config"
	VendorUnitDir = "/usr/lib/systemd/system"
)

// Units. Those that a desired state refers to are in package desired.
const (
	KubeadmUnit      = "kubeadm.service"
	TeleportUnit     = "teleport.service"
	TeleportInitUnit = "teleport-init.service"
)
