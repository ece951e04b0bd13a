// Package certs reads bundles of PEM certificates.
package certs

import (
	"bytes"
	"cmp"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
)

// Parse returns the certificates that it can read. Its error says why the bundle is not certificates and comments
// alone, and never quotes the bundle, which may hold a key.
func Parse(bundle []byte) (all []*x509.Certificate, err error) {
	blocks := 0
	for block, rest := pem.Decode(bundle); block != nil; block, rest = pem.Decode(rest) {
		blocks++
		if cert, bad := x509.ParseCertificate(block.Bytes); bad == nil && block.Type == "CERTIFICATE" {
			all = append(all, cert)
		} else {
			err = cmp.Or(err, fmt.Errorf("PEM block %d is not a certificate", blocks))
		}
	}
	switch begun := bytes.Count(bundle, []byte("-----BEGIN")); {
	case begun == 0:
		err = errors.New("this holds no PEM certificate")
	case begun != blocks:
		err = errors.New("a PEM block is cut short or has lost its line breaks")
	}
	return all, err
}
