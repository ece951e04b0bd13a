package kubeletapi

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/nodeagent/nodeagent/internal/format/quantity"
	"github.com/nodeagent/nodeagent/internal/model/diag"
)

type kind uint8

const (
	kindObject kind = iota
	kindMap
	kindList
	kindBool
	kindString
	kindInt32
	kindUint32
	kindInt64
	kindFloat
	kindDuration
	kindDurationOrNanos
	kindQuantity
)

// field is one value in KubeletConfiguration. In its path, * is any element of a list or map. It exists
// from the minor version since up to, but not including, until.
type field struct {
	path         string
	kind         kind
	since, until int
}

func findField(path string) (field, bool) {
	i, ok := slices.BinarySearchFunc(fields, path, func(f field, path string) int { return strings.Compare(f.path, path) })
	if !ok {
		return field{}, false
	}
	return fields[i], true
}

// Check reports what this kubelet would refuse or ignore in one top-level field. The report points at
// the object that holds the field. No message repeats a value that might be a secret.
func (r Release) Check(name string, value json.RawMessage, report diag.Report) {
	if !json.Valid(value) {
		report.At(name).Errorf("the value is not JSON").Hintf("give a value, or leave the field out")
		return
	}
	r.checkMember("", name, value, report)
}

func (r Release) checkMember(prefix, name string, value json.RawMessage, report diag.Report) {
	f, known := findField(prefix + name)
	known = known && !strings.Contains(name, ".")
	switch at := report.Key(name); {
	case known && r.within(f.since, f.until):
		r.checkValue(f, value, report.At(name))
	case known && r.Minor < f.since:
		at.Errorf("kubelet %s has no field %q", r, name).
			Hintf("it needs kubelet 1.%d; remove it, or state the nodes' version with --kubelet-version", f.since)
	case known:
		at.Errorf("kubelet 1.%d removed the field %q", f.until, name).Hintf("remove it")
	case r.Newer:
		at.Warnf("%q is not a field in kubelet %s, so it is passed on unchecked", name, r).Suggest(name, r.members(prefix))
	default:
		at.Errorf("%q is not a field of KubeletConfiguration", prefix+name).Suggest(name, r.members(prefix))
	}
}

func (r Release) members(prefix string) []string {
	var names []string
	for _, f := range fields {
		if name, ok := strings.CutPrefix(f.path, prefix); ok && !strings.Contains(name, ".") && r.within(f.since, f.until) {
			names = append(names, name)
		}
	}
	return names
}

func (r Release) checkValue(f field, value json.RawMessage, report diag.Report) {
	if isNull(value) {
		report.Errorf("the value is empty").Hintf("give a value, or leave the field out; a drop-in cannot reliably unset one")
		return
	}
	if ok, want := f.kind.fits(value); !ok {
		report.Errorf("the value must be %s", want).Hint = f.kind.hint(value)
		return
	}
	if f.meansDefault(value) {
		return
	}
	element, _ := findField(f.path + ".*")
	switch f.kind {
	case kindObject, kindMap:
		object, _ := decode[Object](value)
		for _, name := range slices.Sorted(maps.Keys(object)) {
			if f.kind == kindMap {
				r.checkValue(element, object[name], report.At(name))
			} else {
				r.checkMember(f.path+".", name, object[name], report)
			}
		}
	case kindList:
		list, _ := decode[[]json.RawMessage](value)
		for i, item := range list {
			r.checkValue(element, item, report.Index(i))
		}
	default:
		r.checkLimits(f, value, report)
	}
}

// fits reports whether value is of the kind, and describes the kind.
func (k kind) fits(value json.RawMessage) (ok bool, want string) {
	text, isText := decode[string](value)
	switch k {
	case kindObject, kindMap:
		return is[Object](value), "a map"
	case kindList:
		return is[[]json.RawMessage](value), "a list"
	case kindBool:
		return is[bool](value), "true or false"
	case kindInt32:
		return is[int32](value), "a whole number that fits 32 bits"
	case kindUint32:
		return is[uint32](value), "a whole number from 0 that fits 32 bits"
	case kindInt64:
		return is[int64](value), "a whole number"
	case kindFloat:
		return is[float64](value), "a number"
	case kindDuration, kindDurationOrNanos:
		_, err := time.ParseDuration(text)
		return err == nil || k == kindDurationOrNanos && is[int64](value), "a duration"
	case kindQuantity:
		n, isInt := decode[int64](value)
		_, err := quantity.Count(text)
		return err == nil || isInt && n >= 0, "a quantity"
	}
	return isText, "a string"
}

func is[T any](value json.RawMessage) bool { return json.Unmarshal(value, new(T)) == nil }

func (k kind) hint(value json.RawMessage) string {
	switch first := bytes.TrimSpace(value)[0]; {
	case k == kindDuration || k == kindDurationOrNanos:
		return "write a number and a unit, such as 30s, 5m or 12h"
	case k == kindQuantity:
		return "write one such as 64Ki or 1Gi"
	case k == kindList:
		return "put the items in [brackets]"
	case k == kindObject || k == kindMap:
		return "write KEY: VALUE pairs below the field"
	case k == kindString && first != '{' && first != '[':
		return "put it in quotes"
	case k == kindBool:
		return "write true or false without quotes; in kubelet.config, yes, no, on and off are text"
	case first == '"':
		return "write it without quotes or a unit"
	}
	return "see Kubernetes' reference for KubeletConfiguration"
}
