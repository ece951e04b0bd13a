package yamldoc

import (
	"encoding/json"
	"errors"
	"math"
	"strconv"
)

// JSON writes a value with sorted keys, so that the bytes do not depend on the file's layout.
func JSON(n *Node) []byte {
	data, _ := json.Marshal(jsonValue(n)) // jsonValue makes only what JSON can hold
	return data
}

func jsonValue(n *Node) any {
	switch n.Kind {
	case Map:
		object := map[string]any{}
		for _, e := range n.Entries {
			if e.Value.IsSet() { // layering has removed the others
				object[e.Key] = jsonValue(e.Value)
			}
		}
		return object
	case List:
		array := []any{}
		for _, item := range n.Items {
			array = append(array, jsonValue(item))
		}
		return array
	case Bool:
		value, _ := n.Boolean()
		return value
	case Number:
		return jsonNumber(n.Text)
	case String:
		return n.Text
	}
	return nil
}

// jsonNumber keeps the spelling where JSON allows it. What is ambiguous or not finite becomes text.
func jsonNumber(text string) any {
	i, err := parseInteger(text)
	f, ferr := strconv.ParseFloat(text, 64)
	switch {
	case errors.Is(err, errLeadingZero):
	case ferr == nil && json.Valid([]byte(text)):
		return json.Number(text)
	case err == nil:
		return i
	case ferr == nil && !math.IsInf(f, 0) && !math.IsNaN(f):
		return json.Number(strconv.FormatFloat(f, 'g', -1, 64))
	}
	return text
}

// fromJSON is the inverse of JSON.
func fromJSON(raw []byte) *Node {
	if !json.Valid(raw) {
		return &Node{Kind: Null}
	}
	return new(builder).build(parseJSON(raw), nil)
}
