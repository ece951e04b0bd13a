package castore

import (
	"crypto/sha1"
	"crypto/x509"
	"encoding/asn1"
	"encoding/binary"
	"fmt"
	"strings"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

type attribute struct {
	Type  asn1.ObjectIdentifier
	Value asn1.RawValue
}

// attributeSET is encoded as a sorted set, because of its name's ending.
type attributeSET []attribute

// SubjectHash is `openssl x509 -hash`: the start of the SHA-1 of the subject's canonical form (x509_name_canon in
// OpenSSL's x_name.c). It only names a link, and nothing's safety rests on it.
func SubjectHash(cert *x509.Certificate) string {
	var subject []attributeSET
	_, _ = asn1.Unmarshal(cert.RawSubject, &subject) // x509 has read it already
	var canonical []byte
	for _, set := range subject {
		for i := range set {
			set[i].Value = canonicalValue(set[i].Value)
		}
		encoded, _ := asn1.Marshal(set) // what was decoded can be encoded
		canonical = append(canonical, encoded...)
	}
	sum := sha1.Sum(canonical)
	return fmt.Sprintf("%08x", binary.LittleEndian.Uint32(sum[:]))
}

// canonicalValue turns text into UTF-8, with ASCII's letters in lower case and its white space collapsed.
func canonicalValue(v asn1.RawValue) asn1.RawValue {
	text := v.Bytes
	switch v.Tag {
	case asn1.TagUTF8String, asn1.TagPrintableString, asn1.TagIA5String:
	case asn1.TagT61String:
		text, _ = charmap.ISO8859_1.NewDecoder().Bytes(text) // every byte has a meaning
	case asn1.TagBMPString:
		text, _ = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewDecoder().Bytes(text) // x509 has checked it
	default:
		return v
	}
	words := strings.FieldsFunc(string(text), func(r rune) bool { return strings.ContainsRune(" \t\n\v\f\r", r) })
	lower := strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r + 'a' - 'A'
		}
		return r
	}, strings.Join(words, " "))
	return asn1.RawValue{Tag: asn1.TagUTF8String, Bytes: []byte(lower)}
}
