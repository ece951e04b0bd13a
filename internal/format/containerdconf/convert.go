package containerdconf

import (
	"encoding/json"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nodeagent/nodeagent/internal/format/charset"
	"github.com/nodeagent/nodeagent/internal/model/diag"
)

// Knows reports whether t has a key at this path, and otherwise names the first key that it lacks.
func (t *Type) Knows(keys []string, r diag.Report) bool {
	for i, key := range keys {
		at := r.At(keys[:i]...)
		switch {
		case t.kind != kindTable && t.kind != kindAny:
			at.Errorf("expected %s, found a map", t.describe()).Hintf("containerd would not start")
			return false
		case t.At(key) == nil:
			at.Key(key).Errorf("containerd has no key %q here, and would ignore it", key).Suggest(key, t.Keys())
			return false
		// The parser of containerd 1.7 misreads brackets and escapes in a table's header.
		case !charset.Only(key, "._-/:+"):
			at.Key(key).Errorf("%q cannot be a key in config.toml", key).Hintf("use letters, digits and . _ - / : +")
			return false
		}
		t = t.At(key)
	}
	return true
}

// Convert returns a value of Values as TOML has it. It reports what does not fit t, and quotes no value.
func (t *Type) Convert(value any, r diag.Report) (converted any, ok bool) {
	switch value := value.(type) {
	case Table:
		if t.kind == kindTable || t.kind == kindAny {
			return t.convertTable(value, r)
		}
	case []any:
		if t.kind == kindList || t.kind == kindAny {
			return t.convertList(value, r)
		}
	default:
		if converted, ok := t.convertScalar(value); ok {
			return converted, true
		}
	}
	r.Errorf("expected %s", t.describe()).Hintf("containerd takes nothing else here")
	return nil, false
}

func (t *Type) convertTable(table Table, r diag.Report) (Table, bool) {
	converted := Table{}
	for _, key := range slices.Sorted(maps.Keys(table)) {
		if !t.Knows([]string{key}, r) {
			continue
		}
		if value, ok := t.At(key).Convert(table[key], r.At(key)); ok {
			converted[key] = value
		}
	}
	return converted, len(converted) == len(table)
}

func (t *Type) convertList(list []any, r diag.Report) ([]any, bool) {
	if t.kind == kindList {
		t = t.members[anyItem]
	}
	converted := make([]any, len(list))
	for i, item := range list {
		var ok bool
		if converted[i], ok = t.Convert(item, r.Index(i)); !ok {
			return nil, false
		}
		if reflect.TypeOf(converted[i]) != reflect.TypeOf(converted[0]) {
			r.Index(i).Errorf("containerd 1.7 cannot read a list whose items differ in type").Hintf("put them all in quotes")
			return nil, false
		}
	}
	return converted, true
}

func (t *Type) convertScalar(value any) (any, bool) {
	switch value := value.(type) {
	case bool:
		if t.kind == "string" {
			return strconv.FormatBool(value), true
		}
		return value, t.kind == "bool" || t.kind == kindAny
	case string:
		if t.kind == kindDuration {
			_, err := time.ParseDuration(value)
			return value, err == nil
		}
		return value, t.kind == "string" || t.kind == kindAny
	case json.Number:
		return t.convertNumber(value)
	}
	return nil, false
}

func (t *Type) convertNumber(number json.Number) (any, bool) {
	isWhole := !strings.ContainsAny(number.String(), ".eE")
	switch {
	case t.kind == "string" || t.kind == kindDuration:
		return t.convertScalar(number.String())
	case t.kind == "float64" || t.kind == kindAny && !isWhole:
		f, err := number.Float64()
		return f, err == nil
	}
	i, err := number.Int64()
	least, most, isInteger := t.limits()
	return i, err == nil && isInteger && least <= i && i <= most
}

func (t *Type) limits() (least, most int64, isInteger bool) {
	switch t.kind {
	case "int", "int64", kindAny:
		return math.MinInt64, math.MaxInt64, true
	case "uint", "uint64":
		return 0, math.MaxInt64, true
	case "int32":
		return math.MinInt32, math.MaxInt32, true
	case "uint32":
		return 0, math.MaxUint32, true
	}
	return 0, 0, false
}

func (t *Type) describe() string {
	switch t.kind {
	case kindTable:
		return "a map"
	case kindList:
		return "a list"
	case kindDuration:
		return "a duration such as 30s"
	case kindAny:
		return "a value that TOML can hold"
	case "string":
		return "text"
	case "bool":
		return "true or false"
	case "float64":
		return "a number"
	}
	if least, most, _ := t.limits(); least > math.MinInt64 {
		return "a whole number from " + strconv.FormatInt(least, 10) + " to " + strconv.FormatInt(most, 10)
	}
	return "a whole number"
}
