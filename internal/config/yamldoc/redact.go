package yamldoc

import (
	"reflect"
	"strings"

	"github.com/nodeagent/nodeagent/internal/model/redact"
	"github.com/nodeagent/nodeagent/internal/model/spec"
)

// secretName guesses from a key alone that its value is a secret, for places where no type says so.
func secretName(key string) bool {
	key = strings.ToLower(key)
	for _, suffix := range []string{"password", "passwd", "token", "secret", "privatekey", "clientkey"} {
		if strings.HasSuffix(key, suffix) {
			return true
		}
	}
	return key == "auth" || key == "pass" || near(key, "password")
}

// credentialLike reports whether text could be user:password@host, or a secret run together with its key.
func credentialLike(text string) bool {
	i := strings.IndexAny(text, ":= ")
	return strings.Contains(text, "@") || i > 0 && secretName(text[:i])
}

// mayBeSecret reports whether an unknown key could be a secret, or the part of one after a comma.
func mayBeSecret(e *Entry, fields []Field) bool {
	if credentialLike(e.Key) {
		return true
	}
	if !hasSecretField(fields) || nearest(e.Key, fieldNames(fields)) != "" || e.Value.IsSet() && extended(e.Key, fields) != "" {
		return false
	}
	notInWord := func(r rune) bool { return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && r != '_' }
	return e.runsOn || !e.Value.IsSet() || strings.ContainsFunc(e.Key, notInWord)
}

// Redact returns a copy of a document of type t that is safe to show, however broken the document is,
// and the values left out of it that are, or probably were meant to be, secrets.
func Redact(doc *Node, t reflect.Type) (safe *Node, secrets []string) {
	var r redactor
	return r.value(doc, t), r.secrets
}

type redactor struct{ secrets []string }

func (r *redactor) value(n *Node, t reflect.Type) *Node {
	t = indirect(t)
	kind := t.Kind()
	switch {
	case !n.IsSet():
		return n
	case isSecret(t):
		if file := n.Get("file"); len(n.Entries) == 1 && file.IsScalar() && strings.HasPrefix(file.Text, "/") {
			return n
		}
		return r.hide(n, true)
	case n.Kind == Map && kind == reflect.Struct:
		return r.structure(n, Fields(t))
	case n.Kind == Map && (kind == reflect.Map || isRaw(t)):
		return r.mapping(n, elemType(t))
	case n.Kind == List && kind == reflect.Slice:
		safe := &Node{Kind: List}
		for _, item := range n.Items {
			safe.Items = append(safe.Items, r.value(item, elemType(t)))
		}
		return safe
	case n.Kind == String && (kind == reflect.String || isRaw(t) || isTaint(t)):
		r.secrets = append(r.secrets, redact.Passwords(n.Text)...)
		return Text(redact.HideUserinfo(n.Text))
	case n.IsScalar() && n.Kind != String && (isRaw(t) || kind != reflect.Struct && kind != reflect.Map && kind != reflect.Slice):
		return n
	}
	if _, ok := n.Boolean(); ok {
		return n
	}
	return r.hide(n, kind == reflect.Struct && n.IsScalar() && hasSecretField(Fields(t)))
}

func elemType(t reflect.Type) reflect.Type {
	if isRaw(t) {
		return t
	}
	return t.Elem()
}

func (r *redactor) mapping(n *Node, elem reflect.Type) *Node {
	safe := &Node{Kind: Map}
	for _, e := range n.Entries {
		switch {
		case credentialLike(e.Key):
			r.hideEntry(safe, e)
		case secretName(e.Key) && e.Value.IsScalar() && e.Value.Kind != Bool: // a secret at the wrong indentation
			safe.add(Entry{Key: e.Key, Value: r.hide(e.Value, true)})
		default:
			safe.add(Entry{Key: e.Key, Value: r.value(e.Value, elem)})
		}
	}
	return safe
}

func (r *redactor) structure(n *Node, fields []Field) *Node {
	safe := &Node{Kind: Map}
	for _, e := range n.Entries {
		if f := fieldNamed(fields, e.Key); f != nil {
			safe.add(Entry{Key: e.Key, Value: r.value(e.Value, f.Type)})
			continue
		}
		if mayBeSecret(&e, fields) {
			r.hideEntry(safe, e)
			continue
		}
		secret := secretName(e.Key) || hasSecretField(fields)
		if meant := fieldNamed(fields, nearest(e.Key, fieldNames(fields))); meant != nil {
			if r.value(e.Value, meant.Type); !isSecret(indirect(meant.Type)) {
				secret = false
			}
		}
		safe.add(Entry{Key: e.Key, Value: r.hide(e.Value, secret)})
	}
	return safe
}

// hideEntry stands one entry in for all whose key may be a secret.
func (r *redactor) hideEntry(safe *Node, e Entry) {
	if i := strings.IndexAny(e.Key, ":= "); i > 0 && secretName(e.Key[:i]) {
		r.secrets = append(r.secrets, e.Key[i+1:])
	}
	r.secrets = append(append(r.secrets, e.Key), redact.Passwords(e.Key)...)
	if hidden := r.hide(e.Value, true); safe.Entry(spec.Redacted) == nil {
		safe.add(Entry{Key: spec.Redacted, Value: hidden})
	}
}

// hide returns the placeholder for a value, and notes the secrets within it.
func (r *redactor) hide(n *Node, secret bool) *Node {
	r.collect(n, secret)
	return Text(spec.Redacted)
}

func (r *redactor) collect(n *Node, secret bool) {
	if n.Kind == String || n.Kind == Number {
		if r.secrets = append(r.secrets, redact.Passwords(n.Text)...); secret {
			r.secrets = append(r.secrets, n.Text)
		}
	}
	for _, item := range n.Items {
		r.collect(item, secret)
	}
	for _, e := range n.Entries {
		switch {
		case e.Key == "file" && strings.HasPrefix(e.Value.Text, "/"):
		case secret && !e.Value.IsSet():
			r.secrets = append(r.secrets, e.Key)
		default:
			r.collect(e.Value, secret || secretName(e.Key))
		}
	}
}
