package helmimport

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/nodeagent/nodeagent/internal/config/yamldoc"
	"github.com/nodeagent/nodeagent/internal/model/diag"
)

// value is a place in the Helm values, set or not. Reading it as the wrong type reports an error and gives
// the zero value. Every place that is asked for is remembered, so that the rest can be listed afterwards.
type value struct {
	node *yamldoc.Node
	path diag.Path
	// pos is that of the key or list item; without a file for the chart's defaults.
	pos      yamldoc.Position
	seen     *seen
	problems *diag.Problems
}

// seen is the tree of places that were asked for.
type seen struct {
	below map[string]*seen
	// whole stands for everything below.
	whole bool
	// mistyped keeps a wrong type from being reported once for each key below it.
	mistyped bool
}

func (v value) child(step string, n *yamldoc.Node, pos yamldoc.Position) value {
	if v.seen.below == nil {
		v.seen.below = map[string]*seen{}
	}
	if v.seen.below[step] == nil {
		v.seen.below[step] = &seen{}
	}
	return value{n, v.path.Child(step), pos, v.seen.below[step], v.problems}
}

// at follows a dotted path.
func (v value) at(path string) value {
	for key := range strings.SplitSeq(path, ".") {
		if e := v.node.Entry(key); v.is(yamldoc.Map, "a map") && e != nil {
			v = v.child(key, e.Value, e.Position)
		} else {
			v = v.child(key, nil, yamldoc.Position{})
		}
	}
	return v
}

func (v value) is(kind yamldoc.Kind, name string) bool {
	ok := v.node.IsSet() && v.node.Kind == kind
	if !ok {
		v.mistyped(name)
	}
	return ok
}

func (v value) mistyped(want string) {
	if v.node.IsSet() && !v.seen.mistyped {
		v.seen.mistyped = true
		v.report(diag.Error, "", "expected %s, found %s", want, v.node.Describe())
	}
}

// given reports whether the value is the user's, not the chart's default.
func (v value) given() bool { return v.node.IsSet() && v.pos.File != "" }

func (v value) key() string { return v.path[len(v.path)-1] }

func (v value) text() string {
	if !v.node.IsScalar() {
		v.mistyped("text")
		return ""
	}
	return v.node.Text
}

func (v value) enabled() bool {
	on, ok := v.node.Boolean()
	if !ok {
		v.mistyped("true or false")
	}
	return on
}

func (v value) number() int {
	n, err := strconv.Atoi(v.text())
	if err != nil {
		v.mistyped("a whole number")
	}
	return n
}

// children returns a list's items, or a map's values in the order of the text.
func (v value) children() (children []value) {
	for i, n := range v.node.Items {
		children = append(children, v.child(diag.IndexStep(i), n, n.Position))
	}
	for _, e := range v.node.Entries {
		children = append(children, v.child(e.Key, e.Value, e.Position))
	}
	return children
}

func (v value) items() []value {
	if !v.is(yamldoc.List, "a list") {
		return nil
	}
	return v.children()
}

func (v value) texts() []string {
	var texts []string
	for _, item := range v.items() {
		texts = append(texts, item.text())
	}
	return texts
}

// entries returns a map's values that were not deleted, sorted by key.
func (v value) entries() []value {
	if !v.is(yamldoc.Map, "a map") {
		return nil
	}
	entries := slices.DeleteFunc(v.children(), func(child value) bool { return !child.node.IsSet() })
	slices.SortFunc(entries, func(a, b value) int { return strings.Compare(a.key(), b.key()) })
	return entries
}

// glob returns the values that are set at a path in which * stands for any key or list item.
func (v value) glob(path []string) []value {
	if !v.node.IsSet() {
		return nil
	}
	if len(path) == 0 {
		return []value{v}
	}
	var found []value
	for _, child := range v.children() {
		if path[0] == "*" || path[0] == child.key() {
			found = append(found, child.glob(path[1:])...)
		}
	}
	return found
}

// skip marks keys of v, with all below them, as dealt with.
func (v value) skip(paths ...string) {
	for _, path := range paths {
		v.at(path).seen.whole = true
	}
}

func (v value) report(severity diag.Severity, hint, format string, args ...any) {
	p := diag.Problem{Severity: severity, Path: v.path, Message: fmt.Sprintf(format, args...), Hint: hint}
	if v.pos.File != "" {
		v.pos.Place(&p)
	}
	*v.problems = append(*v.problems, p)
}

// lost warns of a setting that the config lacks.
func (v value) lost(why, hint string) {
	v.seen.whole = true
	v.report(diag.Warning, hint, "not carried over: %s", why)
}

// stays notes a setting that the chart goes on delivering.
func (v value) stays(why string) { v.staysWith(why, "") }

func (v value) staysWith(why, hint string) {
	v.seen.whole = true
	v.report(diag.Note, hint, "stays in the manifests: %s", why)
}
