// Package trust adds certificate authorities to the system's bundle.
package trust

import (
	"bytes"
	"crypto/x509"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/format/certs"
	"github.com/nodeagent/nodeagent/internal/format/charset"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/spec"
)

const maxName = 100

// Config is the trust section.
type Config struct {
	Certificates map[string]spec.Secret `json:"certificates,omitempty" doc:"Certificate authorities by a name of your choice, each in PEM or as {file: PATH}. They join the system's own before containerd, Teleport and kubeadm need them."`
}

// Authority is one certificate of the section.
type Authority struct {
	// Entry is its key in the config. Name is that too, with +2, +3 and so on for an entry's later certificates.
	Entry, Name string
	*x509.Certificate
}

// Authorities returns each certificate once, without those of an entry that is refused or has not been read.
func (c Config) Authorities() []Authority { return c.read(diag.NewReport()) }

// Roots returns the certificates of Authorities.
func (c Config) Roots() []*x509.Certificate {
	var roots []*x509.Certificate
	for _, a := range c.Authorities() {
		roots = append(roots, a.Certificate)
	}
	return roots
}

func (c Config) read(r diag.Report) []Authority {
	r = r.At("certificates")
	var all []Authority
	for _, entry := range slices.Sorted(maps.Keys(c.Certificates)) {
		if !charset.Only(entry, "._-") || len(entry) > maxName {
			r.Key(entry).Errorf("this name cannot be part of a file's name").Hintf("use up to %d letters, digits and . _ -", maxName)
			continue
		}
		for i, cert := range parse(c.Certificates[entry], r.At(entry)) {
			a := Authority{Entry: entry, Name: entry, Certificate: cert}
			if i > 0 {
				a.Name = fmt.Sprintf("%s+%d", entry, i+1)
			}
			if !slices.ContainsFunc(all, func(seen Authority) bool { return seen.Equal(cert) }) {
				all = append(all, a)
			}
		}
	}
	return all
}

// parse never quotes the text, which may be a key.
func parse(s spec.Secret, r diag.Report) []*x509.Certificate {
	if s.File != "" && !s.Known() {
		return nil
	}
	if strings.Contains(s.Reveal(), "PRIVATE KEY") {
		r.Errorf("this holds a private key").Hintf("give only the CA's certificate; treat a key that has been in a config as leaked")
		return nil
	}
	// Files that were joined may each have brought a byte order mark.
	all, err := certs.Parse([]byte(strings.ReplaceAll(s.Reveal(), "\ufeff", "")))
	if err != nil {
		r.Errorf("%v", err).Hintf("give PEM certificates in a | block or as {file: PATH}; `openssl x509 -inform der` converts a binary one")
		return nil
	}
	for i, cert := range all {
		if !cert.IsCA && !bytes.Equal(cert.RawIssuer, cert.RawSubject) {
			r.Warnf("certificate %d is a server's, not a CA's, so it stops working when that server gets a new one", i+1).
				Hintf("give the certificate of the CA that issued it")
		}
	}
	return all
}
