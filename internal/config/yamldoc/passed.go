package yamldoc

import (
	"encoding/json"
	"reflect"
	"slices"

	"github.com/nodeagent/nodeagent/internal/model/redact"
	"github.com/nodeagent/nodeagent/internal/model/spec"
)

// isPassed marks another program's settings, where no type says which values are secrets.
func (f Field) isPassed() bool { return f.tag.Get("secret") == "passed" }

func (n *Node) isPassedSecret(keys []string) bool {
	return n.Kind == String && redact.PassedText(keys, n.Text) || n.Kind == Number && redact.PassedNumber(keys)
}

// HidePassed replaces what may be a secret in the fields tagged secret:"passed". doc is what Encode made of a t.
func HidePassed(doc *Node, t reflect.Type) {
	for _, e := range doc.Entries {
		if t.Kind() == reflect.Struct {
			if f := fieldNamed(Fields(t), e.Key); f != nil && f.isPassed() {
				hidePassed(e.Value, []string{e.Key})
				continue
			}
		}
		if child := childType(t, e.Key); child != nil {
			HidePassed(e.Value, child)
		}
	}
}

func hidePassed(n *Node, keys []string) {
	if n.isPassedSecret(keys) {
		*n = *Text(spec.Redacted)
	}
	for _, item := range n.Items {
		hidePassed(item, keys)
	}
	for _, e := range n.Entries {
		hidePassed(e.Value, append(slices.Clip(keys), e.Key))
	}
}

// passed is value for a field tagged secret:"passed".
func (r *redactor) passed(n *Node, keys []string) *Node {
	safe := &Node{Kind: n.Kind}
	switch {
	case n.isPassedSecret(keys):
		return r.hide(n, true)
	case n.Kind != Map && n.Kind != List:
		return r.value(n, reflect.TypeFor[json.RawMessage]())
	}
	for _, item := range n.Items {
		safe.Items = append(safe.Items, r.passed(item, keys))
	}
	for _, e := range n.Entries {
		if credentialLike(e.Key) {
			r.hideEntry(safe, e)
		} else {
			r.keep(safe, e.Key, r.passed(e.Value, append(slices.Clip(keys), e.Key)))
		}
	}
	return safe
}
