package delivery

import (
	"cmp"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/delivery/customdata"
	"github.com/nodeagent/nodeagent/internal/format/netname"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/fault"
	"github.com/nodeagent/nodeagent/internal/model/spec"
)

// The bootstrap formats and API versions of Cluster API.
const (
	BootstrapIgnition    = "ignition"
	BootstrapCloudConfig = "cloud-config"

	V1Beta1 = "v1beta1"
	V1Beta2 = "v1beta2"
)

// The kinds of object that hold a kubeadm config.
const (
	KubeadmConfig               = "KubeadmConfig"
	KubeadmConfigTemplate       = "KubeadmConfigTemplate"
	KubeadmControlPlane         = "KubeadmControlPlane"
	KubeadmControlPlaneTemplate = "KubeadmControlPlaneTemplate"
)

// ClusterAPI is a bootstrap object, or the part of a control plane that is nodeagent's.
type ClusterAPI struct {
	// Name defaults to CLUSTER-POOL. It, Namespace and Secrets' names may use clusterctl's variables.
	Name, Namespace string
	// Bootstrap is BootstrapIgnition or BootstrapCloudConfig.
	Bootstrap string
	// APIVersion is V1Beta1 or V1Beta2.
	APIVersion string
	// Kind defaults to KubeadmConfigTemplate, or for a control plane to KubeadmControlPlane.
	Kind string
	Secrets
}

// The fields that we set are spelled alike in both API versions.
type capiObject struct {
	APIVersion string `yaml:"apiVersion"`
	Kind       string `yaml:"kind"`
	Metadata   struct {
		Name      string `yaml:"name"`
		Namespace string `yaml:"namespace,omitempty"`
	} `yaml:"metadata"`
	Spec *capiSpec `yaml:"spec"`
}

// capiSpec has one of its three parts, by the kind.
type capiSpec struct {
	Config            *kubeadmConfig `yaml:",inline"`
	KubeadmConfigSpec *kubeadmConfig `yaml:"kubeadmConfigSpec,omitempty"`
	Template          struct {
		Spec *capiSpec `yaml:"spec"`
	} `yaml:"template,omitempty"`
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
	Files               []File        `yaml:"files"`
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

// File is an entry of a kubeadm config's files.
type File struct {
	Path        string `yaml:"path"`
	Permissions string `yaml:"permissions"`
	Encoding    string `yaml:"encoding,omitempty"`
	Content     string `yaml:"content,omitempty"`
	ContentFrom struct {
		Secret SecretKey `yaml:"secret"`
	} `yaml:"contentFrom,omitempty"`
}

func (f file) listed() File {
	entry := File{Path: f.path, Permissions: permissions(f.mode)}
	entry.Content, entry.Encoding = textOrBase64(f.content)
	return entry
}

func pathsOf(files []File) []string {
	names := make([]string, len(files))
	for i, f := range files {
		names[i] = f.Path
	}
	return names
}

func (c ClusterAPI) encode(p payload, r diag.Report) (document, error) {
	c.Name = cmp.Or(c.Name, defaultName(p.in.Cluster, p.in.Node))
	c.Kind = cmp.Or(c.Kind, defaultKind(p.in.Node))
	if err := c.check(p.in.Node); err != nil {
		return document{}, err
	}
	fromSecrets, err := p.takeFromSecrets(c.Secrets, r)
	if err != nil {
		return document{}, err
	}

	config := kubeadmConfig{Format: c.Bootstrap}
	size, err := config.carry(p, r)
	if err != nil {
		return document{}, err
	}
	for _, f := range fromSecrets {
		config.Files = append(config.Files, f)
		size.Total += len(f.Path) + ignitionFileOverhead
	}
	config.setTaints(p.in.Node)
	if err := config.checkCounts(); err != nil {
		return document{}, err
	}
	content, err := encodeYAML("", c.object(&config))
	return document{content: content, size: size, referenced: pathsOf(fromSecrets)}, err
}

func (c ClusterAPI) object(config *kubeadmConfig) capiObject {
	o := capiObject{APIVersion: "bootstrap.cluster.x-k8s.io/" + c.APIVersion, Kind: c.Kind, Spec: &capiSpec{Config: config}}
	o.Metadata.Name, o.Metadata.Namespace = c.Name, c.Namespace
	if strings.HasPrefix(c.Kind, KubeadmControlPlane) {
		o.APIVersion = "controlplane.cluster.x-k8s.io/" + c.APIVersion
		o.Spec = &capiSpec{KubeadmConfigSpec: config}
	}
	if strings.HasSuffix(c.Kind, "Template") {
		var outer capiSpec
		outer.Template.Spec = o.Spec
		o.Spec = &outer
	}
	return o
}

func (c ClusterAPI) check(node spec.Node) error {
	err := cmp.Or(
		checkObjectName("--namespace", cmp.Or(c.Namespace, "default"), netname.IsDNSLabel),
		checkObjectName("--name", c.Name, netname.IsSubdomain),
	)
	// A KubeadmConfig may be a single Machine's of either role.
	if err == nil && c.Kind != KubeadmConfig && strings.HasPrefix(c.Kind, KubeadmControlPlane) != node.IsControlPlane() {
		return refuse(fault.Usage, "change --kind or node.role", "a %s is not for the role %s", c.Kind, cmp.Or(node.Role, spec.RoleWorker))
	}
	return err
}

func defaultKind(node spec.Node) string {
	if node.IsControlPlane() {
		return KubeadmControlPlane
	}
	return KubeadmConfigTemplate
}

// carry adds the payload. Units go in files too, which leaves the small additionalConfig to the operator
// and never redefines Cluster API's kubeadm.service.
func (k *kubeadmConfig) carry(p payload, r diag.Report) (customdata.Size, error) {
	// Ignition takes large files whole while additionalConfig has room. Otherwise they travel in parts.
	var whole []file
	var clc string
	if k.Format == BootstrapIgnition {
		var err error
		whole = p.large()
		if clc, err = additionalConfig(p, whole, r); fault.CodeOf(err) == fault.TooLarge {
			whole = nil
			p.addJoinUnit()
			clc, err = additionalConfig(p, nil, r)
		}
		if err != nil {
			return customdata.Size{}, err
		}
	} else {
		p.addJoinUnit()
	}
	listed := slices.DeleteFunc(slices.Clone(p.files), func(f file) bool {
		return slices.ContainsFunc(whole, func(other file) bool { return other.path == f.path })
	})
	for _, f := range listed {
		k.Files = append(k.Files, inParts(f)...)
	}
	if err := checkPaths(pathsOf(k.Files)); err != nil {
		return customdata.Size{}, err
	}
	if k.Format == BootstrapIgnition {
		if p.needsPostKubeadm() {
			k.PostKubeadmCommands = []string{postKubeadmHook}
		}
		k.Ignition.ContainerLinuxConfig.Strict = true
		k.Ignition.ContainerLinuxConfig.AdditionalConfig = clc
		// Cluster API decodes each listed file and percent-encodes it; data URLs in additionalConfig stay as they are.
		parts := slices.Concat(partsOf(listed, customdata.PercentEncodedSize), partsOf(whole, dataURLSize))
		size := estimate(parts, ignitionFileOverhead, slices.Concat(p.enabled, p.masked), ignitionUnitOverhead)
		size.Total += ignitionOverhead + partsOverhead(k.Files, ignitionFileOverhead)
		return size, nil
	}
	k.PreKubeadmCommands = gateCommands(p)
	if p.needsPostKubeadm() {
		k.PostKubeadmCommands = []string{postKubeadmIfJoined}
	}
	commands := slices.Concat(k.PreKubeadmCommands, k.PostKubeadmCommands)
	size := estimate(partsOf(p.files, listedCloudConfigSize), cloudFileOverhead, commands, cloudCommandOverhead)
	size.Total += partsOverhead(k.Files, cloudFileOverhead)
	return size, nil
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
	if len(k.Files) > customdata.MaxFiles {
		return refuse(fault.TooLarge, "bake some secret files into the image", "Cluster API allows %d files, not %d", customdata.MaxFiles, len(k.Files))
	}
	if j := k.JoinConfiguration; j != nil && len(j.NodeRegistration.Taints) > maxTaints {
		return refuse(fault.TooLarge, "shorten node.taints", "Cluster API allows %d taints, not %d", maxTaints, len(j.NodeRegistration.Taints))
	}
	return nil
}
