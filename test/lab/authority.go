//go:build linux

package lab

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"testing"
	"time"
)

// authority is the lab's one certificate authority. Its keys are P-256, the cheapest to emulate.
type authority struct {
	certificate *x509.Certificate
	key         *ecdsa.PrivateKey
	pem         []byte
}

// identity is a certificate and its key, in PEM.
type identity struct{ certificate, key []byte }

func newAuthority(t testing.TB) *authority {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := certificateTemplate(pkix.Name{CommonName: "lab"})
	template.IsCA, template.BasicConstraintsValid = true, true
	template.KeyUsage |= x509.KeyUsageCertSign
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must(t, err)
	certificate, err := x509.ParseCertificate(der)
	must(t, err)
	return &authority{certificate, key, encodePEM("CERTIFICATE", der)}
}

func certificateTemplate(subject pkix.Name) *x509.Certificate {
	return &x509.Certificate{
		Subject:     subject,
		NotBefore:   time.Now().Add(-time.Hour),
		NotAfter:    time.Now().AddDate(1, 0, 0),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth, x509.ExtKeyUsageServerAuth},
	}
}

func (a *authority) sign(subject pkix.Name, key crypto.PublicKey, names []string, ips []net.IP) ([]byte, error) {
	template := certificateTemplate(subject)
	template.DNSNames, template.IPAddresses = names, ips
	der, err := x509.CreateCertificate(rand.Reader, template, a.certificate, key, a.key)
	return encodePEM("CERTIFICATE", der), err
}

// issue returns an identity that is good for a client, and for a server on the host.
func (a *authority) issue(t testing.TB, subject pkix.Name) identity {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	certificate, err := a.sign(subject, key.Public(), []string{"*.lab.test"}, []net.IP{net.ParseIP(HostIP)})
	must(t, err)
	return identity{certificate, encodeKey(t, key)}
}

func encodeKey(t testing.TB, key *ecdsa.PrivateKey) []byte {
	der, err := x509.MarshalECPrivateKey(key)
	must(t, err)
	return encodePEM("EC PRIVATE KEY", der)
}

func (a *authority) tlsConfig(t testing.TB, id identity) *tls.Config {
	pair, err := tls.X509KeyPair(id.certificate, id.key)
	must(t, err)
	roots := x509.NewCertPool()
	roots.AddCert(a.certificate)
	return &tls.Config{Certificates: []tls.Certificate{pair}, RootCAs: roots}
}

func encodePEM(kind string, der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})
}
