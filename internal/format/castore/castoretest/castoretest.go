// Package castoretest makes certificate authorities and systems' stores of them, for tests.
package castoretest

import (
	"crypto/ed25519"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"math/big"
	"testing"
	"time"

	"github.com/nodeagent/nodeagent/internal/format/castore"
	"github.com/nodeagent/nodeagent/internal/host/treetest"
)

// CA is a self-signed certificate.
type CA struct {
	*x509.Certificate
	Key ed25519.PrivateKey
}

// New returns the same CA for the same arguments. Two with one name and different serials have one hash.
func New(tb testing.TB, name string, serial int64) CA {
	tb.Helper()
	return From(tb, &x509.Certificate{Subject: pkix.Name{CommonName: name}, SerialNumber: big.NewInt(serial)})
}

// From signs a template, which needs a subject and a serial.
func From(tb testing.TB, template *x509.Certificate) CA {
	tb.Helper()
	seed := sha256.Sum256([]byte(template.Subject.String() + template.SerialNumber.String()))
	key := ed25519.NewKeyFromSeed(seed[:])
	template.NotBefore = time.Date(1999, 1, 1, 0, 0, 0, 0, time.UTC)
	template.NotAfter = template.NotBefore.AddDate(200, 0, 0)
	template.IsCA = true
	template.BasicConstraintsValid = true
	der, err := x509.CreateCertificate(nil, template, template, key.Public(), key)
	if err != nil {
		tb.Fatal(err)
	}
	cert, err := x509.ParseCertificate(der)
	if err != nil {
		tb.Fatal(err)
	}
	return CA{cert, key}
}

// PEM returns the certificate as anyone but nodeagent would write it.
func (ca CA) PEM() string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: ca.Raw}))
}

// Link is the name of the certificate's first hash link.
func (ca CA) Link() string { return castore.Dir + "/" + castore.SubjectHash(ca.Certificate) + ".0" }

// Flatcar lays a store with one public root out below dir, as the package app-misc/ca-certificates does.
func Flatcar(tb testing.TB, dir string) (public CA) {
	tb.Helper()
	const share = "/usr/share/ca-certificates/"
	public = New(tb, "Public", 1)
	hash := castore.SubjectHash(public.Certificate) + ".0"
	treetest.Write(tb, dir, share+"Public.pem", 0o644, public.PEM())
	treetest.Write(tb, dir, castore.FlatcarBundle, 0o644, public.PEM())
	treetest.Link(tb, dir, share+hash, "Public.pem")
	for _, name := range []string{"Public.pem", hash, "ca-certificates.crt"} {
		treetest.Link(tb, dir, castore.Dir+"/"+name, "../../.."+share+name)
	}
	return public
}

// Debian is Flatcar for Debian's package.
func Debian(tb testing.TB, dir string) (public CA) {
	tb.Helper()
	const file = "/usr/share/ca-certificates/mozilla/Public.crt"
	public = New(tb, "Public", 1)
	treetest.Write(tb, dir, file, 0o644, public.PEM())
	treetest.Write(tb, dir, castore.DebianConfig, 0o644, "mozilla/Public.crt\n")
	treetest.Write(tb, dir, castore.Bundle, 0o644, public.PEM())
	treetest.Link(tb, dir, castore.Dir+"/Public.pem", file)
	treetest.Link(tb, dir, public.Link(), "Public.pem")
	return public
}
