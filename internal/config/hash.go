package config

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"reflect"
	"slices"

	"github.com/nodeagent/nodeagent/internal/config/yamldoc"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/redact"
	"github.com/nodeagent/nodeagent/internal/model/spec"
)

// Hash identifies the config in reports. It is blind to comments, layout, layering and the values of
// secrets, so it can be shown, and cannot be used to guess a password.
func (l *Loaded) Hash() string { return l.HashOf() }

// HashOf is Hash for the named sections, or for all.
func (l *Loaded) HashOf(sections ...string) string {
	doc := yamldoc.Encode(&l.Config)
	yamldoc.EachSecret(&l.Config, func(at diag.Path, s *spec.Secret, _ bool) {
		if s.File == "" && !isProxyURL(at, s) && (at[0] != "trust" || !IsPublic(at, s)) {
			doc.At(at).Text = spec.Redacted
		}
	})
	if passed := doc.Get("kubelet", "config"); passed != nil {
		for i, e := range passed.Entries {
			if redact.SecretName(e.Key) {
				passed.Entries[i].Value = yamldoc.Text(spec.Redacted)
			}
		}
	}
	yamldoc.HidePassed(doc, reflect.TypeFor[NodeConfig]())
	doc.Entries = slices.DeleteFunc(doc.Entries, func(e yamldoc.Entry) bool { return !inSections(e.Key, sections) })
	sum := sha256.Sum256(appendNode(nil, doc, redact.HideUserinfo))
	return hex.EncodeToString(sum[:6])
}

// Fingerprint changes whenever a value or a known secret of the named sections, or of any, changes.
// It must be kept private, since it could confirm a guessed password.
func (l *Loaded) Fingerprint(sections ...string) string {
	doc := yamldoc.Encode(&l.Config)
	doc.Entries = slices.DeleteFunc(doc.Entries, func(e yamldoc.Entry) bool { return !inSections(e.Key, sections) })
	data := appendNode(nil, doc, func(text string) string { return text })
	yamldoc.EachSecret(&l.Config, func(at diag.Path, s *spec.Secret, _ bool) {
		if inSections(at[0], sections) {
			data = appendText(data, s.Reveal())
		}
	})
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// appendNode writes a tree so that different trees give different bytes. Unlike YAML, they do not
// change with a library.
func appendNode(data []byte, n *yamldoc.Node, filter func(string) string) []byte {
	data = appendText(append(data, byte(n.Kind)), filter(n.Text))
	data = binary.AppendUvarint(data, uint64(len(n.Items)+len(n.Entries)))
	for _, item := range n.Items {
		data = appendNode(data, item, filter)
	}
	for _, e := range n.Entries {
		data = appendNode(appendText(data, e.Key), e.Value, filter)
	}
	return data
}

func appendText(data []byte, text string) []byte {
	return append(binary.AppendUvarint(data, uint64(len(text))), text...)
}
