package kubeadm

import (
	"encoding/base64"
	"net/url"

	"go.yaml.in/yaml/v3"

	"github.com/nodeagent/nodeagent/internal/format/nodefiles"
)

const kubeconfigs = "/etc/kubernetes/*.conf"

// Kubeconfig is the first cluster and user of a kubeconfig, of which kubeadm's have one each.
type Kubeconfig struct {
	// Endpoint is the API server as HOST[:PORT].
	Endpoint string
	// CA is PEM.
	CA []byte

	caFile, certificateFile, keyFile string
	certificate, key                 []byte
	secrets                          []string
}

// ReadKubeconfig returns the zero value for a file that is missing or is no kubeconfig.
func ReadKubeconfig(root nodefiles.Reader, name string) Kubeconfig {
	content, _ := root.ReadFile(name)
	k := ParseKubeconfig(content)
	if len(k.CA) == 0 && k.caFile != "" {
		k.CA, _ = root.ReadFile(k.caFile)
	}
	return k
}

// ParseKubeconfig reads no file that the content names.
func ParseKubeconfig(content []byte) Kubeconfig {
	var doc struct {
		Clusters []struct {
			Cluster struct {
				Server string `yaml:"server"`
				CAFile string `yaml:"certificate-authority"`
				CA     string `yaml:"certificate-authority-data"`
			} `yaml:"cluster"`
		} `yaml:"clusters"`
		Users []struct {
			User struct {
				Certificate string `yaml:"client-certificate-data"`
				Key         string `yaml:"client-key-data"`
				Token       string `yaml:"token"`

				CertificateFile string `yaml:"client-certificate"`
				KeyFile         string `yaml:"client-key"`
			} `yaml:"user"`
		} `yaml:"users"`
	}
	var k Kubeconfig
	if yaml.Unmarshal(content, &doc) != nil {
		return k
	}
	if len(doc.Clusters) > 0 {
		cluster := doc.Clusters[0].Cluster
		if u, err := url.Parse(cluster.Server); err == nil {
			k.Endpoint = u.Host
		}
		k.caFile = cluster.CAFile
		k.CA, _ = base64.StdEncoding.DecodeString(cluster.CA)
	}
	for i, u := range doc.Users {
		if i == 0 {
			k.certificate, _ = base64.StdEncoding.DecodeString(u.User.Certificate)
			k.key, _ = base64.StdEncoding.DecodeString(u.User.Key)
			k.certificateFile, k.keyFile = u.User.CertificateFile, u.User.KeyFile
		}
		k.secrets = append(k.secrets, u.User.Key, secretHalf(u.User.Token))
	}
	return k
}

// KeyPair returns the user's certificate and key, as PEM. They are inline only until kubeadm has finished.
func (k Kubeconfig) KeyPair(root nodefiles.Reader) (certificate, key []byte, err error) {
	if k.certificateFile == "" {
		return k.certificate, k.key, nil
	}
	if certificate, err = root.ReadFile(k.certificateFile); err == nil {
		key, err = root.ReadFile(k.keyFile)
	}
	return certificate, key, err
}
