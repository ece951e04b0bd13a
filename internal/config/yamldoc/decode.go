package yamldoc

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/spec"
)

// Decode fills the struct that into points at and reports every problem. What fails to decode is left at
// its zero value, keeping its place in a list or map, and its path is listed in failed.
func Decode(doc *Node, into any) (problems diag.Problems, failed []diag.Path) {
	v := reflect.ValueOf(into).Elem()
	d := decoder{root: v.Type()}
	d.value(doc, doc.Position, v)
	return d.problems, d.failed
}

type decoder struct {
	collector
	root   reflect.Type
	trail  trail
	failed []diag.Path
	homes  map[string][]string // see homesOf
}

// fail refuses the value at hand.
func (d *decoder) fail(pos Position, hint, message string) {
	p := pos.errorf(hint, message)
	p.Path = d.trail.path()
	d.report(p)
	d.failed = append(d.failed, p.Path)
}

func (d *decoder) mismatch(n *Node, pos Position, want, hint string) {
	d.fail(pos, hint, "expected "+want+", found "+n.Describe())
}

func (d *decoder) value(n *Node, pos Position, v reflect.Value) {
	switch t := v.Type(); {
	case t.Kind() == reflect.Pointer:
		v.Set(reflect.New(t.Elem()))
		d.value(n, pos, v.Elem())
	case n.Kind == Invalid:
		d.failed = append(d.failed, d.trail.path())
	case isSecret(t):
		d.secret(n, pos, v.Addr().Interface().(*spec.Secret))
	case isRaw(t):
		v.SetBytes(toJSON(n))
	case isTaint(t) && n.IsScalar():
		v.Set(reflect.ValueOf(spec.ParseTaint(n.Text)))
	case t.Kind() == reflect.Struct:
		d.structure(n, pos, v)
	case t.Kind() == reflect.Map:
		d.mapping(n, pos, v)
	case t.Kind() == reflect.Slice:
		d.list(n, pos, v)
	case t.Kind() == reflect.String:
		d.text(n, pos, v)
	case t.Kind() == reflect.Bool:
		value, ok := n.Boolean()
		if v.SetBool(value); !ok {
			d.mismatch(n, pos, "true or false", "")
		}
	case v.CanInt():
		d.integer(n, pos, v)
	default:
		panic("yamldoc: cannot decode into " + t.String())
	}
}

func (d *decoder) text(n *Node, pos Position, v reflect.Value) {
	switch {
	case n.IsScalar():
		v.SetString(n.Text)
	case n.Kind == List && !n.flow:
		d.mismatch(n, pos, "text", "give one value")
	default:
		d.mismatch(n, pos, "text", `put text in quotes if it starts with a bracket or holds ": "`)
	}
}

func (d *decoder) integer(n *Node, pos Position, v reflect.Value) {
	i, err := parseInteger(n.Text)
	switch {
	case errors.Is(err, errLeadingZero):
		d.fail(pos, "remove the zero", "a number with a leading zero is octal to some programs and decimal to others")
	case errors.Is(err, strconv.ErrRange), err == nil && v.OverflowInt(i):
		d.fail(pos, "", "the number is out of range")
	case err != nil && n.Kind == Number:
		d.fail(pos, "write digits only, without separators", "expected a whole number, found a fraction")
	case err != nil:
		d.mismatch(n, pos, "a whole number", "write digits only, without a unit or separators")
	default:
		v.SetInt(i)
	}
}

func (d *decoder) secret(n *Node, pos Position, s *spec.Secret) {
	const hint = "write the secret in single quotes, or {file: PATH}"
	file := n.Get("file")
	switch {
	case n.idleAnchor:
		d.fail(pos, quoteHint, "the secret starts with &, which makes its first word an anchor")
	case n.IsScalar():
		*s = spec.NewSecret(n.Text)
	case n.Kind != Map:
		d.mismatch(n, pos, "a secret", hint)
	case len(n.Entries) == 1 && file.IsScalar() && file.Text != "":
		s.File = file.Text
	case len(n.Entries) == 1 && file != nil:
		d.fail(pos, hint, `"file" needs a path`)
	case len(n.Entries) == 1 && n.Entries[0].Value.IsSet() && near(n.Entries[0].Key, "file"):
		d.fail(n.Entries[0].Position, `did you mean "file"?`, "unknown key "+quote(n.Entries[0].Key))
	default:
		d.fail(pos, hint, `expected a secret, found a map that is not just "file"`)
	}
}

func (d *decoder) list(n *Node, pos Position, v reflect.Value) {
	if n.Kind != List {
		d.mismatch(n, pos, "a list", `start each item with "- " on a line of its own, or write [a, b]`)
		return
	}
	v.Set(reflect.MakeSlice(v.Type(), len(n.Items), len(n.Items)))
	for i, item := range n.Items {
		d.trail.pushIndex(i)
		if item.IsSet() {
			d.value(item, item.Position, v.Index(i))
		} else {
			d.fail(item.Position, "give it a value, or remove it", "the list item is empty")
		}
		d.trail.pop()
	}
}

const mapHint = "write key: value on indented lines, with a space after the colon and no dash before the key"

func (d *decoder) mapping(n *Node, pos Position, v reflect.Value) {
	if n.Kind != Map {
		d.mismatch(n, pos, "a map", mapHint)
		return
	}
	t := v.Type()
	v.Set(reflect.MakeMap(t))
	for i := range n.Entries {
		e := &n.Entries[i]
		if e.Value.Kind == Blank && t.Elem().Kind() == reflect.String {
			d.ignored(e, `write "" for an empty value`)
		}
		if !e.Value.IsSet() {
			continue
		}
		elem := reflect.New(t.Elem()).Elem()
		d.trail.pushKey(e.Key)
		d.value(e.Value, e.where(), elem)
		d.trail.pop()
		v.SetMapIndex(reflect.ValueOf(e.Key).Convert(t.Key()), elem)
	}
}

// ignored warns of a key with nothing after it, where its mere presence might be meant to count.
func (d *decoder) ignored(e *Entry, hint string) {
	name := quote(e.Key)
	if credentialLike(e.Key) {
		name = "this key"
	}
	p := e.errorf(hint, name+" has nothing after it, so it is ignored")
	p.Severity = diag.Warning
	p.Path = d.trail.path()
	p.Key = e.Key
	if len(d.problems) < maxProblems/2 { // warnings must not crowd out errors
		d.report(p)
	}
}

func (d *decoder) structure(n *Node, pos Position, v reflect.Value) {
	fields := Fields(v.Type())
	if n.Kind != Map {
		hint := mapHint
		if len(fields) > 0 {
			hint += "; the keys are " + strings.Join(fieldNames(fields), ", ")
		}
		d.mismatch(n, pos, "a map", hint)
		return
	}
	top := len(d.trail) == 0
	var misspelt []string
	for i := range n.Entries {
		e := &n.Entries[i]
		switch f := fieldNamed(fields, e.Key); {
		case f == nil && top && isExtension(e.Key):
		case f == nil:
			if meant := d.unknownKey(n, e, fields); meant != "" {
				misspelt = append(misspelt, meant)
			}
		case e.Value.IsSet():
			d.trail.pushKey(e.Key)
			d.field(e, f, fields, v.Field(f.index))
			d.trail.pop()
		case e.Value.Kind == Blank && top && f.Type.Kind() == reflect.Pointer:
			d.ignored(e, "write {} to switch the section on with its defaults")
		}
	}
	for i := range fields {
		if f := &fields[i]; f.Required && !n.Get(f.Name).IsSet() && !slices.Contains(misspelt, f.Name) {
			d.missing(pos, f)
		}
	}
}

func (d *decoder) missing(pos Position, f *Field) {
	p := pos.errorf("", fmt.Sprintf("the required key %q is missing", f.Name))
	if len(f.Enum) > 0 {
		p.Hintf("add %s: %s", f.Name, strings.Join(f.Enum, " or "))
	}
	p.Path, p.Key = d.trail.path(), f.Name
	d.report(p)
	d.failed = append(d.failed, append(d.trail.path(), f.Name))
}

func (d *decoder) field(e *Entry, f *Field, siblings []Field, v reflect.Value) {
	n := e.Value
	if f.nonzero && n.IsScalar() {
		if i, err := parseInteger(n.Text); err == nil && i == 0 {
			d.fail(e.where(), "give a number from 1, or leave the key out for the default", "0 means neither none nor unlimited")
			return
		}
	}
	if len(f.Enum) == 0 || !n.IsScalar() || indirect(f.Type).Kind() != reflect.String || slices.Contains(f.Enum, n.Text) {
		d.value(n, e.where(), v)
		return
	}
	name := quote(n.Text)
	if credentialLike(n.Text) || hasSecretField(siblings) && nearest(n.Text, f.Enum) == "" {
		name = "this"
	}
	var p diag.Problem
	p.Suggest(n.Text, f.Enum)
	if len(f.Enum) == 1 {
		p.Hintf("write %s: %s", f.Name, f.Enum[0])
	}
	d.fail(n.Position, p.Hint, name+" is not a valid value")
}
