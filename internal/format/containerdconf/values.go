package containerdconf

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"

	"github.com/nodeagent/nodeagent/internal/model/redact"
	"github.com/nodeagent/nodeagent/internal/model/spec"
)

// Table is a part of config.toml, in the values that a TOML library takes. Any key may appear.
type Table = map[string]any

// Value is a scalar, a list or an empty table, at its path.
type Value struct {
	Keys  []string
	Value any
}

// Values returns what a user has given, sorted by path. Numbers are json.Numbers until Convert has seen them.
func Values(given map[string]json.RawMessage) []Value {
	var values []Value
	var walk func(keys []string, value any)
	walk = func(keys []string, value any) {
		table, _ := value.(Table)
		for _, key := range slices.Sorted(maps.Keys(table)) {
			walk(append(slices.Clip(keys), key), table[key])
		}
		if len(table) == 0 {
			values = append(values, Value{keys, value})
		}
	}
	for _, key := range slices.Sorted(maps.Keys(given)) {
		var value any
		decoder := json.NewDecoder(bytes.NewReader(given[key]))
		decoder.UseNumber()
		_ = decoder.Decode(&value) // it stays nil, which Convert refuses
		walk([]string{key}, value)
	}
	return values
}

// Redacted returns a converted value without what may be a secret.
func (v Value) Redacted() Value {
	switch value := v.Value.(type) {
	case Table:
		table := Table{}
		for key, member := range value {
			table[key] = Value{append(slices.Clip(v.Keys), key), member}.Redacted().Value
		}
		v.Value = table
	case []any:
		list := make([]any, len(value))
		for i, item := range value {
			list[i] = Value{v.Keys, item}.Redacted().Value
		}
		v.Value = list
	case string:
		if redact.PassedText(v.Keys, value) {
			v.Value = spec.Redacted
		}
	case int64, float64:
		if redact.PassedNumber(v.Keys) {
			v.Value = spec.Redacted
		}
	}
	return v
}

// SetIn puts the value into a document, and makes the tables on the way.
func (v Value) SetIn(document Table) {
	last := len(v.Keys) - 1
	for _, key := range v.Keys[:last] {
		table, ok := document[key].(Table)
		if !ok {
			table = Table{}
			document[key] = table
		}
		document = table
	}
	if _, isTable := v.Value.(Table); !isTable {
		document[v.Keys[last]] = v.Value
	} else if document[v.Keys[last]] == nil {
		document[v.Keys[last]] = Table{}
	}
}
