package yamldoc

import (
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/nodeagent/nodeagent/internal/model/diag"
)

// unknownKey reports a key that the struct lacks, and returns the key that was probably meant.
func (d *decoder) unknownKey(parent *Node, e *Entry, at diag.Path, fields []Field) (meant string) {
	if d.full() {
		return ""
	}
	names := fieldNames(fields)
	meant = nearest(e.Key, names)
	switchAt := slices.IndexFunc(fields, func(f Field) bool { return f.tag.Get("switch") == "true" })
	p := e.problem("", "unknown key "+quote(e.Key))
	p.Path, p.Key = at, e.Key
	before, _, joined := strings.Cut(strings.ReplaceAll(e.Key, "=", ":"), ":")
	first, _, dotted := strings.Cut(e.Key, ".")
	homes := homesOf(e.Key, d.root, "")
	switch {
	case strings.ContainsAny(e.Key, "\u00a0\u200b\ufeff"):
		p.Hint = "the key or its indentation has a non-breaking or invisible space; type the line again"
	case joined && slices.Contains(names, before):
		meant = before
		p.Hintf("write a colon and a space after %q", before)
	case dotted && slices.Contains(names, first):
		p.Hintf("write each part as a key of its own, indented below %q", first)
	case switchAt >= 0 && slices.Contains([]string{"enabled", "enable", "disabled"}, e.Key):
		p.Hintf("%q is the switch: set it for on, and leave it out for off, or set it to null in a later file", names[switchAt])
	case len(homes) > 0 && (meant == "" || len(e.Key) <= 4):
		meant = ""
		p.Hintf("%q belongs %s; check the indentation", e.Key, strings.Join(homes[:min(len(homes), maxHomes)], " or "))
	case meant != "":
		p.Hintf("did you mean %q?", meant)
	case extended(e.Key, fields) != "":
		meant = extended(e.Key, fields)
		p.Hintf("did you mean %q?", meant)
	default:
		p.Suggest(e.Key, names)
	}
	if mayBeSecret(e, fields) && len(homes) == 0 {
		p.Message = "unknown key, not shown because it may be part of a secret"
		if meant == "" {
			p.Hint = "put a secret in single quotes; the keys here are " + strings.Join(names, ", ")
		}
	}
	d.report(p)
	// A misspelt section is another section's problem, and must not hide the errors of the real one.
	if meant != "" && len(at) > 0 && parent.Entry(meant) == nil {
		d.failed = append(d.failed, at.Child(meant))
	}
	return meant
}

// extended returns the field whose name a key continues with one more word, as httpProxy does http, or "".
func extended(key string, fields []Field) string {
	for _, f := range fields {
		rest, ok := strings.CutPrefix(key, f.Name)
		if ok && len(rest) > 2 && (rest[0] == '_' || 'A' <= rest[0] && rest[0] <= 'Z') && strings.Trim(rest[1:], "abcdefghijklmnopqrstuvwxyz") == "" {
			return f.Name
		}
	}
	return ""
}

const maxHomes = 3 // named in one hint

// homesOf says where a key is valid within the type t, which stands at path.
func homesOf(key string, t reflect.Type, path string) (homes []string) {
	switch t = indirect(t); t.Kind() {
	case reflect.Map:
		return homesOf(key, t.Elem(), path+".NAME")
	case reflect.Slice:
		return homesOf(key, t.Elem(), path+"[]")
	case reflect.Struct:
		for _, f := range Fields(t) {
			if f.Name == key && path == "" {
				homes = append(homes, "at the top level")
			} else if f.Name == key {
				homes = append(homes, "under "+path[1:])
			}
			homes = append(homes, homesOf(key, f.Type, path+"."+f.Name)...)
		}
	}
	return homes
}

func fieldNames(fields []Field) []string {
	names := make([]string, len(fields))
	for i, f := range fields {
		names[i] = f.Name
	}
	return names
}

const maxEdits = 2 // edits between a word and its misspelling

func distance(got, valid string) int {
	if len(got) > len(valid)+4*maxEdits {
		return len(got)
	}
	return levenshtein.ComputeDistance(strings.ToLower(got), strings.ToLower(valid))
}

func near(got, valid string) bool { return distance(got, valid) <= min(maxEdits, len(valid)/2) }

// nearest returns the valid word of which got is a misspelling, or "".
func nearest(got string, valid []string) string {
	best := ""
	for _, v := range valid {
		if near(got, v) && (best == "" || distance(got, v) < distance(got, best)) {
			best = v
		}
	}
	return best
}

func quote(text string) string {
	const longest = 80
	if len(text) > longest {
		text = strings.ToValidUTF8(text[:longest], "") + "…"
	}
	return strconv.Quote(text)
}
