package kubeadm

import (
	"crypto/sha256"
	"crypto/x509"
	"encoding/hex"
	"slices"
	"strings"
	"time"

	"github.com/nodeagent/nodeagent/internal/format/certs"
	"github.com/nodeagent/nodeagent/internal/format/nodefiles"
)

// ClientCertificate is the one with which the kubelet proves itself to the API server.
const ClientCertificate = "/var/lib/kubelet/pki/kubelet-client-current.pem"

const (
	servingCertificate = "/var/lib/kubelet/pki/kubelet-server-current.pem"
	// The kubelet makes this one itself, and serves it unless the cluster signs one.
	selfSignedCertificate = "/var/lib/kubelet/pki/kubelet.crt"

	// ClockTolerance is how far signers date a certificate back, so a smaller error of the clock breaks nothing.
	ClockTolerance = 5 * time.Minute
)

// Certificate is the life of one certificate on the node.
type Certificate struct {
	Path      string    `json:"path"`
	NotBefore time.Time `json:"notBefore"`
	NotAfter  time.Time `json:"notAfter"`
	// Rotating marks one that the kubelet renews by itself.
	Rotating bool `json:"rotating,omitempty"`
}

// Premature reports whether the certificate was issued after now, which only a wrong clock can cause.
func (c Certificate) Premature(now time.Time) bool { return c.NotBefore.Sub(now) > ClockTolerance }

// Certificates returns those of the kubelet and of a control plane, kubeconfigs included.
func Certificates(root nodefiles.Reader) []Certificate {
	var all []Certificate
	add := func(name string, content []byte) {
		certs := parseCertificates(content)
		if len(certs) == 0 {
			return
		}
		// A chain starts with its leaf. A bundle of CAs, as during a rotation, lasts as long as its newest.
		cert := certs[0]
		if cert.IsCA {
			cert = slices.MaxFunc(certs, func(a, b *x509.Certificate) int { return a.NotAfter.Compare(b.NotAfter) })
		}
		all = append(all, Certificate{name, cert.NotBefore, cert.NotAfter, name == ClientCertificate || name == servingCertificate})
	}
	names := []string{ClientCertificate, servingCertificate}
	if _, err := root.ReadFile(servingCertificate); err != nil {
		names[1] = selfSignedCertificate
	}
	for _, pattern := range []string{"/etc/kubernetes/pki/*.crt", "/etc/kubernetes/pki/etcd/*.crt"} {
		matches, _ := root.Glob(pattern)
		names = append(names, matches...)
	}
	for _, name := range names {
		content, _ := root.ReadFile(name)
		add(name, content)
	}
	names, _ = root.Glob(kubeconfigs)
	for _, name := range names {
		add(name, ReadKubeconfig(root, name).certificate)
	}
	return all
}

func parseCertificates(content []byte) []*x509.Certificate {
	all, _ := certs.Parse(content) // the kubelet keeps its key in the same file
	return all
}

// Trusts reports whether kubeadm would accept a CA, given as PEM, by the config's pins.
func (c Config) Trusts(ca []byte) bool {
	return len(c.CAHashes) == 0 || slices.ContainsFunc(parseCertificates(ca), func(cert *x509.Certificate) bool {
		sum := sha256.Sum256(cert.RawSubjectPublicKeyInfo)
		return slices.ContainsFunc(c.CAHashes, func(pin string) bool { return strings.EqualFold(pin, "sha256:"+hex.EncodeToString(sum[:])) })
	})
}
