// Package spec holds the config values and sections that several features share.
//
// Every config struct, here and in the features, is read by one decoder that knows these tags:
//
//	json:"name,omitempty"  the key
//	doc:"A sentence."      the description in the JSON Schema and the manual
//	enum:"a,b"             the only values that a string may have
//	required:"true"        the key must be present
//	nonzero:"true"         an int for which 0 is refused, since it would read as left out
//	switch:"true"          setting the key switches its section on
//	secret:"optional"      a Secret whose file may be missing or empty
//	secret:"name"          a string that names a secret, and counts as one unless it reads like a name
//	secret:"passed"        another program's settings, in which package redact says what counts as a secret
//
// Fields are strings, bools, ints, Secrets, Taints, json.RawMessage (any value), structs, and pointers,
// slices and string-keyed maps of those. A string takes any scalar as it was typed. An absent list is nil,
// and [] is empty but not nil.
package spec

import (
	"encoding/json"
	"fmt"
)

// Redacted stands wherever a secret would.
const Redacted = "<redacted>"

// Secret is a value given in the config or in a file. It never prints or marshals its value.
type Secret struct {
	// File is where the value comes from; empty for a value in the config itself.
	File string
	// A pointer, so that even fmt's dump of an enclosing unexported field shows no value.
	value *string
	// raw is the content of File, before it was read as text.
	raw *string
}

// NewSecret returns a secret that was given in the config itself.
func NewSecret(value string) Secret { return Secret{value: &value} }

// Resolve stores what File holds.
func (s *Secret) Resolve(value string) { s.value = &value }

// ResolveBytes stores what File holds, for Bytes.
func (s *Secret) ResolveBytes(data []byte) { s.raw = new(string(data)) }

// Bytes is Reveal, except that it returns a file's content with its byte order mark and last line end.
func (s Secret) Bytes() []byte {
	if s.raw != nil {
		return []byte(*s.raw)
	}
	return []byte(s.Reveal())
}

// IsZero reports whether the config leaves the secret out.
func (s Secret) IsZero() bool { return s.File == "" && s.value == nil }

// Known reports whether the value is at hand. Offline commands do not read secret files.
func (s Secret) Known() bool { return s.value != nil }

// Reveal returns the value, or "" when it is not known.
func (s Secret) Reveal() string {
	if s.value == nil {
		return ""
	}
	return *s.value
}

// Format prints the placeholder under every verb.
func (s Secret) Format(f fmt.State, _ rune) { _, _ = f.Write([]byte(Redacted)) }

// MarshalJSON gives the file reference or the placeholder.
func (s Secret) MarshalJSON() ([]byte, error) {
	switch {
	case s.File != "":
		return json.Marshal(struct {
			File string `json:"file"`
		}{s.File})
	case s.IsZero():
		return []byte("null"), nil
	}
	return json.Marshal(Redacted)
}
