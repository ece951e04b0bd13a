package containerd

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"strings"

	"github.com/nodeagent/nodeagent/internal/format/certs"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/spec"
)

// checkCA matters beyond its own endpoint: one file that containerd cannot load fails every pull from the
// registry, whichever mirror would have served it.
func checkCA(ca spec.Secret, r diag.Report) {
	if !ca.Known() {
		return
	}
	if err := checkCertificates(ca.Reveal()); err != nil {
		r.Errorf("%v", err).Hintf("give PEM certificates and nothing else, in a | block or as {file: PATH}")
	}
}

func (c ClientCertificate) check(r diag.Report) {
	if c.Certificate.IsZero() || c.Key.IsZero() {
		r.Errorf("a client certificate needs both certificate and key").Hintf("give each in PEM, or as {file: PATH}")
		return
	}
	if !c.Certificate.Known() || !c.Key.Known() {
		return
	}
	// The pair is read as containerd will read it. The library's error may quote the input.
	bundle := clientBundle(c.Certificate, c.Key)
	if _, err := tls.X509KeyPair(bundle, bundle); err != nil {
		r.Errorf("certificate and key are not a matching pair in PEM").Hintf("the key must be unencrypted, and belong to the first certificate")
	}
}

// checkCertificates refuses keys, because the file is readable by all.
func checkCertificates(text string) error {
	if strings.Contains(text, "PRIVATE KEY") {
		return errors.New("this holds a private key")
	}
	all, err := certs.Parse([]byte(text))
	if err != nil {
		return err
	}
	given, loaded := x509.NewCertPool(), x509.NewCertPool()
	for _, cert := range all {
		given.AddCert(cert)
	}
	if loaded.AppendCertsFromPEM([]byte(text)); !loaded.Equal(given) {
		return errors.New("containerd skips a certificate whose PEM block has headers")
	}
	return nil
}

// clientBundle joins the pair in one file, so that no pull sees a new certificate with the old key.
func clientBundle(certificate, key spec.Secret) []byte {
	return append(pemFile(certificate), pemFile(key)...)
}

func pemFile(s spec.Secret) []byte { return []byte(strings.TrimSuffix(s.Reveal(), "\n") + "\n") }
