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
	d.value(doc, place{Position: doc.Position}, v)
	return d.problems, d.failed
}

type decoder struct {
	collector
	root   reflect.Type
	failed []diag.Path
}

// place is where a value stands, in its file and in the document.
type place struct {
	Position
	path diag.Path
}

func (at place) below(e *Entry) place { return place{e.where(), at.path.Child(e.Key)} }

// fail refuses the value at a place.
func (d *decoder) fail(at place, hint, message string) {
	p := at.problem(hint, message)
	p.Path = at.path
	d.report(p)
	d.failed = append(d.failed, at.path)
}

func (d *decoder) mismatch(n *Node, at place, want, hint string) {
	d.fail(at, hint, "expected "+want+", found "+n.Describe())
}

func (d *decoder) value(n *Node, at place, v reflect.Value) {
	switch t := v.Type(); {
	case t.Kind() == reflect.Pointer:
		v.Set(reflect.New(t.Elem()))
		d.value(n, at, v.Elem())
	case n.Kind == Invalid:
		d.failed = append(d.failed, at.path)
	case isSecret(t):
		d.secret(n, at, v.Addr().Interface().(*spec.Secret))
	case isRaw(t):
		v.SetBytes(JSON(n))
	case isTaint(t) && n.IsScalar():
		v.Set(reflect.ValueOf(spec.ParseTaint(n.Text)))
	case t.Kind() == reflect.Struct:
		d.structure(n, at, v)
	case t.Kind() == reflect.Map:
		d.mapping(n, at, v)
	case t.Kind() == reflect.Slice:
		d.list(n, at, v)
	case t.Kind() == reflect.String:
		d.text(n, at, v)
	case t.Kind() == reflect.Bool:
		value, ok := n.Boolean()
		v.SetBool(value)
		if !ok {
			d.mismatch(n, at, "true or false", "")
		}
	case v.CanInt():
		d.integer(n, at, v)
	default:
		panic("yamldoc: cannot decode into " + t.String())
	}
}

func (d *decoder) text(n *Node, at place, v reflect.Value) {
	switch {
	case n.IsScalar():
		v.SetString(n.Text)
	case n.Kind == List && !n.flow:
		d.mismatch(n, at, "text", "give one value")
	default:
		d.mismatch(n, at, "text", `put text in quotes if it starts with a bracket or holds ": "`)
	}
}

func (d *decoder) integer(n *Node, at place, v reflect.Value) {
	i, err := parseInteger(n.Text)
	switch {
	case errors.Is(err, errLeadingZero):
		d.fail(at, "remove the zero", "a number with a leading zero is octal to some programs and decimal to others")
	case errors.Is(err, strconv.ErrRange), err == nil && v.OverflowInt(i):
		d.fail(at, "", "the number is out of range")
	case err != nil && n.Kind == Number:
		d.fail(at, "write digits only, without separators", "expected a whole number, found a fraction")
	case err != nil:
		d.mismatch(n, at, "a whole number", "write digits only, without a unit or separators")
	default:
		v.SetInt(i)
	}
}

func (d *decoder) secret(n *Node, at place, s *spec.Secret) {
	const hint = "write the secret in single quotes, or {file: PATH}"
	file := n.Get("file")
	switch {
	case n.unusedAnchor:
		d.fail(at, quoteHint, "the secret starts with &, which makes its first word an anchor")
	case n.IsScalar():
		*s = spec.NewSecret(n.Text)
	case n.Kind != Map:
		d.mismatch(n, at, "a secret", hint)
	case len(n.Entries) == 1 && file.IsScalar() && file.Text != "":
		s.File = file.Text
	case len(n.Entries) == 1 && file != nil:
		d.fail(at, hint, `"file" needs a path`)
	case len(n.Entries) == 1 && n.Entries[0].Value.IsSet() && near(n.Entries[0].Key, "file"):
		d.fail(place{n.Entries[0].Position, at.path}, `did you mean "file"?`, "unknown key "+quote(n.Entries[0].Key))
	default:
		d.fail(at, hint, `expected a secret, found a map that is not just "file"`)
	}
}

func (d *decoder) list(n *Node, at place, v reflect.Value) {
	if n.Kind != List {
		d.mismatch(n, at, "a list", `start each item with "- " on a line of its own, or write [a, b]`)
		return
	}
	v.Set(reflect.MakeSlice(v.Type(), len(n.Items), len(n.Items)))
	for i, item := range n.Items {
		if at := (place{item.Position, at.path.Index(i)}); item.IsSet() {
			d.value(item, at, v.Index(i))
		} else {
			d.fail(at, "give it a value, or remove it", "the list item is empty")
		}
	}
}

const mapHint = "write key: value on indented lines, with a space after the colon and no dash before the key"

func (d *decoder) mapping(n *Node, at place, v reflect.Value) {
	if n.Kind != Map {
		d.mismatch(n, at, "a map", mapHint)
		return
	}
	t := v.Type()
	v.Set(reflect.MakeMap(t))
	for i := range n.Entries {
		e := &n.Entries[i]
		if e.Value.Kind == Blank && t.Elem().Kind() == reflect.String {
			d.ignored(e, at.path, `write "" for an empty value`)
		}
		if e.Value.IsSet() {
			elem := reflect.New(t.Elem()).Elem()
			d.value(e.Value, at.below(e), elem)
			v.SetMapIndex(reflect.ValueOf(e.Key).Convert(t.Key()), elem)
		}
	}
}

// ignored warns of a key with nothing after it, where its mere presence might be meant to count.
func (d *decoder) ignored(e *Entry, at diag.Path, hint string) {
	name := quote(e.Key)
	if credentialLike(e.Key) {
		name = "this key"
	}
	p := e.problem(hint, name+" has nothing after it, so it is ignored")
	p.Severity = diag.Warning
	p.Path, p.Key = at, e.Key
	if len(d.problems) < maxProblems/2 { // warnings must not crowd out errors
		d.report(p)
	}
}

func (d *decoder) structure(n *Node, at place, v reflect.Value) {
	fields := Fields(v.Type())
	if n.Kind != Map {
		hint := mapHint
		if len(fields) > 0 {
			hint += "; the keys are " + strings.Join(fieldNames(fields), ", ")
		}
		d.mismatch(n, at, "a map", hint)
		return
	}
	top := len(at.path) == 0
	var misspelt []string
	for i := range n.Entries {
		e := &n.Entries[i]
		switch f := fieldNamed(fields, e.Key); {
		case f == nil && top && IsExtension(e.Key):
		case f == nil:
			misspelt = append(misspelt, d.unknownKey(n, e, at.path, fields))
		case e.Value.IsSet():
			d.field(e.Value, at.below(e), f, fields, v.Field(f.index))
		case e.Value.Kind == Blank && top && f.Type.Kind() == reflect.Pointer:
			d.ignored(e, at.path, "write {} to switch the section on with its defaults")
		}
	}
	for i := range fields {
		if f := &fields[i]; f.Required && !n.Get(f.Name).IsSet() && !slices.Contains(misspelt, f.Name) {
			d.missing(at, f)
		}
	}
}

func (d *decoder) missing(at place, f *Field) {
	p := at.problem("", fmt.Sprintf("the required key %q is missing", f.Name))
	if len(f.Enum) > 0 {
		p.Hintf("add %s: %s", f.Name, strings.Join(f.Enum, " or "))
	}
	p.Path, p.Key = at.path, f.Name
	d.report(p)
	d.failed = append(d.failed, at.path.Child(f.Name))
}

func (d *decoder) field(n *Node, at place, f *Field, siblings []Field, v reflect.Value) {
	if i, err := parseInteger(n.Text); f.tag.Get("nonzero") == "true" && err == nil && i == 0 {
		d.fail(at, "give a number from 1, or leave the key out for the default", "0 means neither none nor unlimited")
		return
	}
	if len(f.Enum) == 0 || !n.IsScalar() || indirect(f.Type).Kind() != reflect.String || slices.Contains(f.Enum, n.Text) {
		d.value(n, at, v)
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
	d.fail(at, p.Hint, name+" is not a valid value")
}
