package bundle

import (
	"encoding/json"
	"regexp"
	"strings"

	"github.com/nodeagent/nodeagent/internal/model/redact"
)

// scrub is the last step of every entry, whatever was done to it before.
func scrub(r redact.Redactor, name, text string) string {
	if strings.HasSuffix(name, ".json") && json.Valid([]byte(text)) {
		return scrubJSON(r, text)
	}
	text = r.Text(text)
	if !strings.HasPrefix(name, "logs/") {
		return text
	}
	// Some secrets are known by the key that starts their line, which in a journal comes after a prefix.
	var out strings.Builder
	for line := range strings.Lines(text) {
		if prefix, message, ok := strings.Cut(line, "]: "); ok && strings.Contains(message, ":") {
			line = prefix + "]: " + r.Text(message)
		}
		out.WriteString(line)
	}
	return out.String()
}

// jsonString matches each string of a valid JSON document.
const jsonString = `"(?:[^"\\]|\\.)*"`

// scrubJSON redacts string by string, so that valid JSON stays valid.
func scrubJSON(r redact.Redactor, text string) string {
	return regexp.MustCompile(jsonString).ReplaceAllStringFunc(text, func(literal string) string {
		var value string
		_ = json.Unmarshal([]byte(literal), &value) // a string from a valid document
		literal, _ = marshal(r.Text(value))         // a string always marshals
		return strings.TrimSuffix(literal, "\n")
	})
}
