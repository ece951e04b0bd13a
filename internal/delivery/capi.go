package delivery

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/charset"
	"github.com/nodeagent/nodeagent/internal/diag"
	"github.com/nodeagent/nodeagent/internal/fault"
	"github.com/nodeagent/nodeagent/internal/spec"
)

// The bootstrap formats and API versions of Cluster API.
const (
	BootstrapIgnition    = "ignition"
	BootstrapCloudConfig = "cloud-config"

	V1Beta1 = "v1beta1"
	V1Beta2 = "v1beta2"
)

// ClusterAPI is a KubeadmConfigTemplate or, for a control plane, the part of a KubeadmControlPlane that
// is nodeagent's.
type ClusterAPI struct {
	// Name defaults to CLUSTER-POOL. It, Namespace and Secrets' names may use clusterctl's variables.
	Name, Namespace string
	// Bootstrap is BootstrapIgnition or BootstrapCloudConfig.
	Bootstrap string
	// APIVersion is V1Beta1 or V1Beta2.
	APIVersion string
	// SecretFrom says where a secret file, or configPath, comes from.
	SecretFrom map[string]SecretKey
	// SecretName is the Secret that holds every other secret file, under its base name.
	SecretName string
}

// The fields that we set are spelled alike in both API versions.
type capiObject struct {
	APIVersion string `yaml:"apiVersion"`
	Kind       string `yaml:"kind"`
	Metadata   struct {
		Name      string `yaml:"name"`
		Namespace string `yaml:"namespace,omitempty"`
	} `yaml:"metadata"`
	Spec struct {
		Template struct {
			Spec *kubeadmConfig `yaml:"spec"`
		} `yaml:"template,omitempty"`
		KubeadmConfigSpec *kubeadmConfig `yaml:"kubeadmConfigSpec,omitempty"`
	} `yaml:"spec"`
}

type kubeadmConfig struct {
	Format   string `yaml:"format"`
	Ignition struct {
		ContainerLinuxConfig struct {
			Strict           bool   `yaml:"strict"`
			AdditionalConfig string `yaml:"additionalConfig"`
		} `yaml:"containerLinuxConfig"`
	} `yaml:"ignition,omitempty"`
	InitConfiguration   *kubeadmPhase `yaml:"initConfiguration,omitempty"`
	JoinConfiguration   *kubeadmPhase `yaml:"joinConfiguration,omitempty"`
	PreKubeadmCommands  []string      `yaml:"preKubeadmCommands,omitempty"`
	PostKubeadmCommands []string      `yaml:"postKubeadmCommands,omitempty"`
	Files               []capiFile    `yaml:"files"`
}

type kubeadmPhase struct {
	NodeRegistration struct {
		Taints []taint `yaml:"taints"`
	} `yaml:"nodeRegistration"`
}

type taint struct {
	Key    string `yaml:"key"`
	Value  string `yaml:"value,omitempty"`
	Effect string `yaml:"effect"`
}

type capiFile struct {
	Path        string `yaml:"path"`
	Permissions string `yaml:"permissions"`
	Encoding    string `yaml:"encoding,omitempty"`
	Content     string `yaml:"content,omitempty"`
	ContentFrom struct {
		Secret SecretKey `yaml:"secret"`
	} `yaml:"contentFrom,omitempty"`
}

const sentinel = "/run/cluster-api/bootstrap-success.complete"

func (c ClusterAPI) encode(p payload, r diag.Report) (document, error) {
	c.Name = cmp.Or(c.Name, defaultName(p.in.Cluster, p.in.Node))
	if err := c.checkNames(); err != nil {
		return document{}, err
	}
	sources, err := c.secretSources(p.in)
	if err != nil {
		return document{}, err
	}
	_, configFromSecret := sources[configPath]
	if configFromSecret {
		p.files = slices.DeleteFunc(slices.Clone(p.files), func(f file) bool { return f.path == configPath })
	}
	referenced := slices.Sorted(maps.Keys(sources))
	if err := checkPaths(append(p.paths(), referenced...)); err != nil {
		return document{}, err
	}
	warnOfExposed(p.in, !configFromSecret, r)

	config := kubeadmConfig{Format: c.Bootstrap}
	size, err := config.carry(p, r)
	if err != nil {
		return document{}, err
	}
	for _, name := range referenced {
		entry := capiFile{Path: name, Permissions: permissions(0o600)}
		entry.ContentFrom.Secret = sources[name]
		config.Files = append(config.Files, entry)
		size.total += len(name) + ignitionFileOverhead
	}
	config.setTaints(p.in.Node)
	if err := config.checkCounts(); err != nil {
		return document{}, err
	}
	content, err := encodeYAML("", c.object(&config, p.in.Node))
	return document{content: content, customData: size, referenced: referenced}, err
}

func (c ClusterAPI) object(config *kubeadmConfig, node spec.Node) capiObject {
	var o capiObject
	o.Metadata.Name, o.Metadata.Namespace = c.Name, c.Namespace
	if node.IsControlPlane() {
		o.APIVersion, o.Kind = "controlplane.cluster.x-k8s.io/"+c.APIVersion, "KubeadmControlPlane"
		o.Spec.KubeadmConfigSpec = config
	} else {
		o.APIVersion, o.Kind = "bootstrap.cluster.x-k8s.io/"+c.APIVersion, "KubeadmConfigTemplate"
		o.Spec.Template.Spec = config
	}
	return o
}

// carry adds the payload. Units go in files too, which leaves the small additionalConfig to the operator
// and never redefines Cluster API's kubeadm.service.
func (k *kubeadmConfig) carry(p payload, r diag.Report) (footprint, error) {
	var fitting, oversized []file
	for _, f := range p.files {
		entry := capiFile{Path: f.path, Permissions: permissions(f.mode)}
		if entry.Content, entry.Encoding = textOrBase64(f.content); len(entry.Content) > maxFileContent {
			oversized = append(oversized, f)
			continue
		}
		fitting, k.Files = append(fitting, f), append(k.Files, entry)
	}
	if k.Format == BootstrapIgnition {
		if p.needsPostKubeadm() {
			k.PostKubeadmCommands = []string{postKubeadmHook}
		}
		clc, err := additionalConfig(p, oversized, r)
		k.Ignition.ContainerLinuxConfig.Strict, k.Ignition.ContainerLinuxConfig.AdditionalConfig = true, clc
		return clusterAPIIgnitionFootprint(p, fitting, oversized), err
	}
	if len(oversized) > 0 {
		return footprint{}, refuse(fault.TooLarge, shrinkHint, "Cluster API allows %d bytes in a file; too large: %s",
			maxFileContent, largest(partsOf(oversized, encodedSize)))
	}
	k.PreKubeadmCommands = gateCommands(p)
	if p.needsPostKubeadm() {
		// cloud-init goes on after a failed kubeadm.
		k.PostKubeadmCommands = []string{"test -e " + sentinel + " && " + postKubeadmHook}
	}
	return clusterAPICloudFootprint(p, slices.Concat(k.PreKubeadmCommands, k.PostKubeadmCommands)), nil
}

// setTaints keeps [] apart from no list: kubeadm taints a control plane unless it is given one.
func (k *kubeadmConfig) setTaints(node spec.Node) {
	if node.Taints == nil {
		return
	}
	phase := &kubeadmPhase{}
	for _, t := range node.Taints {
		phase.NodeRegistration.Taints = append(phase.NodeRegistration.Taints, taint(t))
	}
	k.JoinConfiguration = phase
	if node.IsControlPlane() {
		k.InitConfiguration = phase
	}
}

func (k *kubeadmConfig) checkCounts() error {
	if len(k.Files) > maxFiles {
		return refuse(fault.TooLarge, "bake some secret files into the image", "Cluster API allows %d files, not %d", maxFiles, len(k.Files))
	}
	if j := k.JoinConfiguration; j != nil && len(j.NodeRegistration.Taints) > maxTaints {
		return refuse(fault.TooLarge, "shorten node.taints", "Cluster API allows %d taints, not %d", maxTaints, len(j.NodeRegistration.Taints))
	}
	return nil
}

func (c ClusterAPI) checkNames() error {
	if c.Namespace != "" {
		if err := checkObjectName("--namespace", c.Namespace, maxNamespace); err != nil {
			return err
		}
	}
	return checkObjectName("--name", c.Name, maxObjectName)
}

func defaultName(cluster spec.Cluster, node spec.Node) string {
	pool := cmp.Or(node.Pool, spec.RoleWorker)
	if node.IsControlPlane() {
		pool = spec.RoleControlPlane
	}
	// A pool's name need only be a label value.
	return strings.ReplaceAll(strings.ToLower(cmp.Or(cluster.Name, "nodeagent")+"-"+pool), "_", "-")
}

// checkObjectName lets a name with a variable pass: what it becomes is clusterctl's business.
func checkObjectName(what, name string, maxLength int) error {
	if strings.Contains(name, "${") {
		return nil
	}
	labels := []string{name}
	if maxLength > maxNamespace {
		labels = strings.Split(name, ".")
	}
	if len(name) > maxLength || slices.ContainsFunc(labels, func(l string) bool {
		return !charset.Only(l, "-") || l != strings.ToLower(l) || l != strings.Trim(l, "-")
	}) {
		return refuse(fault.Usage, "use lower-case letters and digits, with dashes between them", "%s %q is not a valid name in Kubernetes", what, name)
	}
	return nil
}
