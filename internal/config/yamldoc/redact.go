package yamldoc

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/redact"
	"github.com/nodeagent/nodeagent/internal/model/spec"
)

func secretName(key string) bool { return redact.SecretName(key) || near(key, "password") }

// credentialLike reports whether text could be user:password@host, or a secret run together with its key.
func credentialLike(text string) bool {
	_, joined := cutSecretKey(text)
	return joined || strings.Contains(text, "@")
}

// cutSecretKey returns the value of text such as password=VALUE.
func cutSecretKey(text string) (value string, found bool) {
	if i := strings.IndexAny(text, ":= "); i > 0 && secretName(text[:i]) {
		return text[i+1:], true
	}
	return "", false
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

// Redact applies package redact's rule to a document of type t that has these problems. It returns a copy that
// is safe to show, however broken the document is, and the values that are, or probably were meant to be, secrets.
func Redact(doc *Node, t reflect.Type, problems diag.Problems) (safe *Node, secrets []string) {
	r := redactor{refused: map[Position]bool{}}
	for _, p := range problems.Errors() {
		r.refused[Position{p.File, p.Line, p.Column}] = true
	}
	safe = r.value(doc, t)
	return safe, r.secrets
}

type redactor struct {
	refused map[Position]bool
	secrets []string
}

// doubts reports whether text is left out. A check may have stopped before it, so an error anywhere counts.
func (r *redactor) doubts(text string) bool { return len(r.refused) > 0 && !redact.Plain(text) }

func (r *redactor) value(n *Node, t reflect.Type) *Node {
	t = indirect(t)
	kind := t.Kind()
	switch {
	case !n.IsSet():
		return n
	case isSecret(t):
		if file := n.Get("file"); len(n.Entries) == 1 && isSecretPath(file) {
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
	case n.IsScalar() && (r.refused[n.Position] || r.doubts(n.Text)):
		return r.hide(n, r.refused[n.Position] && !redact.Plain(n.Text) || kind == reflect.Struct && hasSecretField(Fields(t)))
	case n.Kind == String && (kind == reflect.String || isRaw(t) || isTaint(t)):
		r.secrets = append(r.secrets, redact.Passwords(n.Text)...)
		return Text(redact.URL(n.Text))
	case n.IsScalar() && n.Kind != String && (isRaw(t) || kind != reflect.Struct && kind != reflect.Map && kind != reflect.Slice):
		return n
	}
	if _, ok := n.Boolean(); ok {
		return n
	}
	return r.hide(n, kind == reflect.Struct && n.IsScalar() && hasSecretField(Fields(t)))
}

// isSecretPath tells the path of a secret's file from a secret in its place, since base64 may start with a slash.
func isSecretPath(n *Node) bool {
	return n.IsScalar() && strings.HasPrefix(n.Text, "/") && redact.Plain(strings.Split(n.Text, "/")[1])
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
		case secretName(e.Key) && e.Value.Kind != Bool && (e.Value.IsScalar() || isRaw(elem)):
			r.keep(safe, e.Key, r.hide(e.Value, true))
		default:
			r.keep(safe, e.Key, r.value(e.Value, elem))
		}
	}
	return safe
}

func (r *redactor) structure(n *Node, fields []Field) *Node {
	safe := &Node{Kind: Map}
	for _, e := range n.Entries {
		switch f := fieldNamed(fields, e.Key); {
		case f != nil:
			safe.add(Entry{Key: e.Key, Value: r.field(e.Value, f)})
		case mayBeSecret(&e, fields):
			r.hideEntry(safe, e)
		default:
			r.keep(safe, e.Key, r.unknown(e, fields))
		}
	}
	return safe
}

func (r *redactor) field(n *Node, f *Field) *Node {
	switch {
	case f.tag.Get("secret") == "name" && !redact.Plain(n.Text):
		return r.hide(n, true)
	case f.isPassed() && n.Kind == Map:
		return r.passed(n, []string{f.Name})
	}
	return r.value(n, f.Type)
}

// unknown hides the value of a key that the struct lacks.
func (r *redactor) unknown(e Entry, fields []Field) *Node {
	secret := secretName(e.Key) || hasSecretField(fields)
	if meant := fieldNamed(fields, nearest(e.Key, fieldNames(fields))); meant != nil {
		r.value(e.Value, meant.Type) // notes the secrets that it would hold under that key
		secret = secret && isSecret(indirect(meant.Type))
	}
	return r.hide(e.Value, secret)
}

// keep adds an entry whose key the user chose.
func (r *redactor) keep(safe *Node, key string, value *Node) {
	if r.doubts(key) {
		key = fmt.Sprint(spec.Redacted, len(safe.Entries)+1)
	}
	safe.add(Entry{Key: key, Value: value})
}

// hideEntry stands one entry in for all whose key may be a secret.
func (r *redactor) hideEntry(safe *Node, e Entry) {
	if value, joined := cutSecretKey(e.Key); joined {
		r.secrets = append(r.secrets, value)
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
		r.secrets = append(r.secrets, redact.Passwords(n.Text)...)
		if secret {
			r.secrets = append(r.secrets, n.Text)
		}
	}
	for _, item := range n.Items {
		r.collect(item, secret)
	}
	for _, e := range n.Entries {
		switch {
		case e.Key == "file" && isSecretPath(e.Value):
		case secret && !e.Value.IsSet():
			r.secrets = append(r.secrets, e.Key)
		default:
			r.collect(e.Value, secret || secretName(e.Key))
		}
	}
}
