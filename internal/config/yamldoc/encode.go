package yamldoc

import (
	"fmt"
	"reflect"
	"strconv"

	"github.com/nodeagent/nodeagent/internal/model/spec"
)

// Text returns a node that holds a string.
func Text(text string) *Node { return &Node{Kind: String, Text: text} }

// Encode is the inverse of Decode. Keys come in the order of the struct, or sorted, and zero fields are
// left out. Inline secrets are included; for a secret in a file, the path is.
func Encode(value any) *Node { return encode(reflect.Indirect(reflect.ValueOf(value))) }

func encode(v reflect.Value) *Node {
	switch t := v.Type(); {
	case t.Kind() == reflect.Pointer && v.IsNil():
		return &Node{Kind: Null}
	case t.Kind() == reflect.Pointer:
		return encode(v.Elem())
	case isSecret(t):
		s := v.Interface().(spec.Secret)
		if s.File != "" {
			return &Node{Kind: Map, flow: true, Entries: []Entry{{Key: "file", Value: Text(s.File)}}}
		}
		return Text(s.Reveal())
	case isRaw(t):
		return fromJSON(v.Bytes())
	case isTaint(t) && spec.ParseTaint(fmt.Sprint(v)) == v.Interface(): // the short form, where it loses nothing
		return Text(fmt.Sprint(v))
	case t.Kind() == reflect.Struct:
		n := &Node{Kind: Map}
		for _, f := range Fields(t) {
			if field := v.Field(f.index); f.Required || !field.IsZero() {
				n.Entries = append(n.Entries, Entry{Key: f.Name, Value: encode(field)})
			}
		}
		return n
	case t.Kind() == reflect.Map:
		n := &Node{Kind: Map}
		for _, key := range sortedKeys(v) {
			n.add(Entry{Key: key.String(), Value: encode(v.MapIndex(key))})
		}
		return n
	case t.Kind() == reflect.Slice:
		n := &Node{Kind: List, Items: make([]*Node, v.Len())}
		for i := range n.Items {
			n.Items[i] = encode(v.Index(i))
		}
		return n
	case t.Kind() == reflect.Bool:
		return &Node{Kind: Bool, Text: strconv.FormatBool(v.Bool())}
	case v.CanInt():
		return &Node{Kind: Number, Text: strconv.FormatInt(v.Int(), 10)}
	}
	return Text(v.String())
}
