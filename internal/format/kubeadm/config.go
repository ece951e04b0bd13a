// Package kubeadm reads what kubeadm is given and what it leaves on a node: its config, kubeconfigs and
// certificates. It passes over what it cannot parse, since a parser's message might quote a secret.
package kubeadm

import (
	"cmp"
	"strings"

	"github.com/nodeagent/nodeagent/internal/config/yamldoc"
	"github.com/nodeagent/nodeagent/internal/host/tree"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/spec"
)

// Config is what kubeadm's config says of the way into the cluster.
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

	secrets []string
}

// ReadConfig returns the config with which kubeadm has run, or is yet to.
func ReadConfig(root tree.Root) Config {
	for _, name := range facts.KubeadmConfigs() {
		if content, err := root.ReadFile(name); err == nil {
			c := ParseConfig(content)
			c.Path = name
			return c
		}
	}
	return Config{}
}

// ParseConfig reads an init or a join config, and leaves Path empty.
func ParseConfig(content []byte) Config {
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
	}
	var c Config
	for doc := range yamldoc.Documents[document](content) {
		join := doc.Discovery.BootstrapToken
		c.Init = c.Init || doc.Kind == "InitConfiguration"
		c.Endpoint = cmp.Or(join.Endpoint, c.Endpoint, doc.ControlPlaneEndpoint)
		if id, secret, ok := strings.Cut(join.Token, "."); ok {
			c.TokenID, c.TokenSecret, c.CAHashes = id, spec.NewSecret(secret), join.CAHashes
		}
		c.secrets = append(c.secrets, doc.CertificateKey, doc.ControlPlane.CertificateKey, secretHalf(join.Token), secretHalf(doc.Discovery.TLSBootstrapToken))
		for _, t := range doc.BootstrapTokens {
			c.secrets = append(c.secrets, secretHalf(t.Token))
		}
	}
	return c
}

func secretHalf(token string) string { return token[strings.IndexByte(token, '.')+1:] }

// movedConfig is where Cluster API's script puts the config once kubeadm has succeeded.
const movedConfig = "/tmp/kubeadm.yml"

// Secrets returns the tokens and keys in kubeadm's configs and in the kubeconfigs, for a redactor.
func Secrets(root tree.Root) []string {
	var secrets []string
	for _, name := range append(facts.KubeadmConfigs(), movedConfig) {
		content, _ := root.ReadFile(name)
		secrets = append(secrets, ParseConfig(content).secrets...)
	}
	names, _ := root.Glob(kubeconfigs)
	for _, name := range names {
		secrets = append(secrets, ReadKubeconfig(root, name).secrets...)
	}
	return secrets
}
