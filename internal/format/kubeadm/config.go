// Package kubeadm reads what kubeadm is given and what it leaves on a node: its config, kubeconfigs and
// certificates. It passes over what it cannot parse, since a parser's message might quote a secret.
package kubeadm

import (
	"bytes"
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/nodeagent/nodeagent/internal/format/kubeletflags"
	"github.com/nodeagent/nodeagent/internal/format/nodefiles"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/spec"
)

// Under cloud-init, kubeadm runs in this unit and writes to this file.
const (
	CloudInitUnit = "cloud-final.service"
	CloudInitLog  = "/var/log/cloud-init-output.log"
)

// Config is what kubeadm's config says about joining the cluster.
type Config struct {
	// Path is empty when the node has no such file.
	Path string
	// Init is set on the first control plane, which has no cluster to join yet.
	Init bool
	// Endpoint is the API server as HOST:PORT.
	Endpoint string
	// TokenID is the public half of the token by which the node discovers the cluster.
	TokenID     string
	TokenSecret spec.Secret
	// CAHashes pin the cluster's CA, each as sha256:HEX.
	CAHashes []string
	// KubeletFlags are nodeRegistration's kubeletExtraArgs.
	KubeletFlags []kubeletflags.Flag
	// DefaultTaints is set when kubeadm chooses the node's taints, because the config has no list of them.
	DefaultTaints bool

	secrets []string
}

// ReadConfig returns the config with which kubeadm has run, or is yet to.
func ReadConfig(root nodefiles.Reader) Config {
	for _, name := range facts.KubeadmConfigs() {
		if content, err := root.ReadFile(name); err == nil {
			c := parseConfig(content)
			c.Path = name
			return c
		}
	}
	return Config{}
}

// parseConfig reads an init or a join config, and leaves Path empty.
func parseConfig(content []byte) Config {
	type document struct {
		Kind                 string `yaml:"kind"`
		ControlPlaneEndpoint string `yaml:"controlPlaneEndpoint"`
		CertificateKey       string `yaml:"certificateKey"`
		BootstrapTokens      []struct {
			Token string `yaml:"token"`
		} `yaml:"bootstrapTokens"`
		ControlPlane struct {
			CertificateKey string `yaml:"certificateKey"`
		} `yaml:"controlPlane"`
		Discovery struct {
			TLSBootstrapToken string `yaml:"tlsBootstrapToken"`
			BootstrapToken    struct {
				Token    string   `yaml:"token"`
				Endpoint string   `yaml:"apiServerEndpoint"`
				CAHashes []string `yaml:"caCertHashes"`
			} `yaml:"bootstrapToken"`
		} `yaml:"discovery"`
		NodeRegistration struct {
			KubeletExtraArgs yaml.Node   `yaml:"kubeletExtraArgs"`
			Taints           []yaml.Node `yaml:"taints"`
		} `yaml:"nodeRegistration"`
	}
	var c Config
	for decoder := yaml.NewDecoder(bytes.NewReader(content)); ; {
		var doc document
		// A value of the wrong type leaves the others usable.
		if err := decoder.Decode(&doc); err != nil && !errors.As(err, new(*yaml.TypeError)) {
			return c
		}
		if doc.Kind == "InitConfiguration" || doc.Kind == "JoinConfiguration" {
			c.KubeletFlags = extraArgs(doc.NodeRegistration.KubeletExtraArgs)
			c.DefaultTaints = doc.NodeRegistration.Taints == nil
		}
		join := doc.Discovery.BootstrapToken
		c.Init = c.Init || doc.Kind == "InitConfiguration"
		c.Endpoint = cmp.Or(join.Endpoint, c.Endpoint, doc.ControlPlaneEndpoint)
		if id, secret, ok := strings.Cut(join.Token, "."); ok {
			c.TokenID = id
			c.TokenSecret = spec.NewSecret(secret)
			c.CAHashes = join.CAHashes
		}
		c.secrets = append(c.secrets, doc.CertificateKey, doc.ControlPlane.CertificateKey, secretHalf(join.Token), secretHalf(doc.Discovery.TLSBootstrapToken))
		for _, t := range doc.BootstrapTokens {
			c.secrets = append(c.secrets, secretHalf(t.Token))
		}
	}
}

// extraArgs reads a map, as in kubeadm's v1beta3, or a list, as from v1beta4.
func extraArgs(args yaml.Node) []kubeletflags.Flag {
	var flags []kubeletflags.Flag
	var byName map[string]string
	var list []struct{ Name, Value string }
	switch {
	case args.Decode(&byName) == nil:
		for _, name := range slices.Sorted(maps.Keys(byName)) {
			flags = append(flags, kubeletflags.New(name, byName[name]))
		}
	case args.Decode(&list) == nil:
		for _, arg := range list {
			flags = append(flags, kubeletflags.New(arg.Name, arg.Value))
		}
	}
	return flags
}

func secretHalf(token string) string { return token[strings.IndexByte(token, '.')+1:] }

// movedConfig is where Cluster API's script puts the config once kubeadm has succeeded.
const movedConfig = "/tmp/kubeadm.yml"

// Secrets returns the tokens and keys in kubeadm's configs and in the kubeconfigs, for a redactor.
func Secrets(root nodefiles.Reader) []string {
	var secrets []string
	for _, name := range append(facts.KubeadmConfigs(), movedConfig) {
		content, _ := root.ReadFile(name)
		secrets = append(secrets, parseConfig(content).secrets...)
	}
	names, _ := root.Glob(kubeconfigs)
	for _, name := range names {
		secrets = append(secrets, ReadKubeconfig(root, name).secrets...)
	}
	return secrets
}
