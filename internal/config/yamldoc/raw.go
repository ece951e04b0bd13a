package yamldoc

import (
	"encoding/json"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
)

// appendJSON writes a value with sorted keys, so that the bytes do not depend on the file's layout.
// Keys without a value are left out, since layering has removed them.
func appendJSON(b []byte, n *Node) []byte {
	switch n.Kind {
	case Map:
		entries := slices.DeleteFunc(slices.Clone(n.Entries), func(e Entry) bool { return !e.Value.IsSet() })
		sortEntries(entries)
		b = append(b, '{')
		for i, e := range entries {
			if i > 0 {
				b = append(b, ',')
			}
			b = appendJSON(append(appendJSONString(b, e.Key), ':'), e.Value)
		}
		return append(b, '}')
	case List:
		b = append(b, '[')
		for i, item := range n.Items {
			if i > 0 {
				b = append(b, ',')
			}
			b = appendJSON(b, item)
		}
		return append(b, ']')
	case Bool:
		value, _ := n.Boolean()
		return strconv.AppendBool(b, value)
	case Number:
		return appendJSONNumber(b, n.Text)
	case String:
		return appendJSONString(b, n.Text)
	default:
		return append(b, "null"...)
	}
}

func sortEntries(entries []Entry) {
	slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(a.Key, b.Key) })
}

// appendJSONNumber keeps the spelling where JSON allows it. What is ambiguous or not finite becomes text.
func appendJSONNumber(b []byte, text string) []byte {
	i, err := parseInteger(text)
	f, ferr := strconv.ParseFloat(text, 64)
	switch {
	case errors.Is(err, errLeadingZero):
	case ferr == nil && json.Valid([]byte(text)):
		return append(b, text...)
	case err == nil:
		return strconv.AppendInt(b, i, 10)
	case ferr == nil && !math.IsInf(f, 0) && !math.IsNaN(f):
		return strconv.AppendFloat(b, f, 'g', -1, 64)
	}
	return appendJSONString(b, text)
}

func appendJSONString(b []byte, text string) []byte {
	quoted, _ := json.Marshal(text) // a string always encodes
	return append(b, quoted...)
}

// fromJSON is the inverse of appendJSON.
func fromJSON(raw []byte) *Node {
	if !json.Valid(raw) {
		return &Node{Kind: Null}
	}
	var b builder
	return b.build(parseJSON(raw))
}
