// Package castore knows the system's store of certificate authorities, as Flatcar and Debian lay it out: one file
// for each certificate, a link to it that is named by its subject's hash, and a bundle of them all.
//
// Both systems' update-ca-certificates copy whole files into the bundle. So the comment at the top of nodeagent's
// files tells its certificates from other people's there, whoever made the bundle.
package castore

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"path"
	"regexp"
	"slices"

	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/facts"
)

const (
	// Dir holds the links, and Go programs read every file in it.
	Dir = "/etc/ssl/certs"
	// Bundle holds every trusted certificate.
	Bundle = Dir + "/ca-certificates.crt"
	// FlatcarBundle holds the public roots.
	FlatcarBundle = "/usr/share/ca-certificates/ca-certificates.crt"
	// FlatcarLink is where Bundle points until someone adds a certificate.
	FlatcarLink = "../../.." + FlatcarBundle
	// DebianConfig lists the public roots.
	DebianConfig = "/etc/ca-certificates.conf"

	// Prefix starts the names of nodeagent's files.
	Prefix = "nodeagent-"
	// Header starts their content.
	Header = desired.Header

	// Files matches nodeagent's files.
	Files = Dir + "/" + Prefix + "*.pem"
	// DebianFiles matches their copies for update-ca-certificates.
	DebianFiles = debianDir + "/" + Prefix + "*.crt"
	debianDir   = "/usr/local/share/ca-certificates"
)

// Layout is a system's way to keep its store.
type Layout int

// On an Unknown system only Go programs find a file in Dir.
const (
	Unknown Layout = iota
	Flatcar
	Debian
)

// Detect asks whether FlatcarBundle and DebianConfig exist.
func Detect(exists func(name string) bool) Layout {
	switch {
	case exists(FlatcarBundle):
		return Flatcar
	case exists(DebianConfig):
		return Debian
	}
	return Unknown
}

// Path returns where the system's update-ca-certificates looks for a certificate that was added. name may be a pattern.
func (l Layout) Path(name string) string {
	if l == Debian {
		return path.Join(debianDir, Prefix+name+".crt")
	}
	return path.Join(Dir, Prefix+name+".pem")
}

// Encode returns nodeagent's file for a certificate. It holds only one, since the tools that make hash links pass
// over any other.
func Encode(cert *x509.Certificate) []byte {
	return append([]byte(Header), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert.Raw})...)
}

// blocks returns the content of each PEM block. Others' certificates are not parsed, since Go refuses some that
// OpenSSL takes.
func blocks(text []byte) []string {
	var all []string
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		all = append(all, string(block.Bytes))
	}
	return all
}

// Holds reports whether a file or a bundle has the certificate.
func Holds(text []byte, cert *x509.Certificate) bool {
	return slices.Contains(blocks(text), string(cert.Raw))
}

// SameCertificates reports whether two bundles differ at most in order, repeats and comments.
func SameCertificates(a, b []byte) bool {
	set := func(text []byte) []string { return slices.Compact(slices.Sorted(slices.Values(blocks(text)))) }
	return slices.Equal(set(a), set(b))
}

// Withdraw takes nodeagent's certificates out of a bundle, except those to keep. It leaves every other byte.
func Withdraw(bundle []byte, keep []*x509.Certificate) (rest []byte, withdrawn []*x509.Certificate) {
	ours := regexp.MustCompile(regexp.QuoteMeta(Header) + `-----BEGIN CERTIFICATE-----\n[^-]*-----END CERTIFICATE-----\n?`)
	rest = ours.ReplaceAllFunc(bundle, func(text []byte) []byte {
		cert := Single(text)
		if cert != nil && slices.ContainsFunc(keep, cert.Equal) {
			return text
		}
		if cert != nil {
			withdrawn = append(withdrawn, cert)
		}
		return nil
	})
	return rest, withdrawn
}

// Append adds a file to a bundle, on a line of its own.
func Append(bundle, file []byte) []byte {
	if len(bundle) > 0 && !bytes.HasSuffix(bundle, []byte("\n")) {
		return slices.Concat(bundle, []byte("\n"), file)
	}
	return slices.Concat(bundle, file)
}

// Single returns the certificate of a file that holds exactly one, or nil.
func Single(file []byte) *x509.Certificate {
	all := blocks(file)
	if len(all) != 1 {
		return nil
	}
	cert, _ := x509.ParseCertificate([]byte(all[0])) // nil for anything else
	return cert
}

// Links returns the pattern of the hash links that may lead to a certificate.
func Links(cert *x509.Certificate) string { return Dir + "/" + SubjectHash(cert) + ".[0-9]*" }

// Current reports whether the bundle and the links have these certificates, and the bundle no other of nodeagent's.
// The facts must hold Bundle, and each certificate's Links.
func Current(f facts.Facts, wanted []*x509.Certificate) bool {
	bundle, _ := f.File(Bundle)
	if _, stale := Withdraw(bundle, wanted); len(stale) > 0 {
		return false
	}
	bundled := blocks(bundle)
	return !slices.ContainsFunc(wanted, func(cert *x509.Certificate) bool {
		linked := slices.ContainsFunc(f.Glob(Links(cert)), func(link facts.File) bool { return Holds(link.Content, cert) })
		return !linked || !slices.Contains(bundled, string(cert.Raw))
	})
}
