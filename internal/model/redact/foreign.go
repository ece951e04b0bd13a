package redact

import (
	"strings"

	"github.com/nodeagent/nodeagent/internal/model/spec"
)

var (
	tableHeader = lazy(`^\[\[?(?:plugins|host|[A-Za-z_]+\])[^=#]*$`)
	// A key of TOML, YAML or JSON, of a unit or an environment file, or a sysctl.
	assignment = lazy(`^("?[A-Za-z_][\w./-]{0,79}"?(?: = |: )|(?:[A-Z]|[a-z]+[._])[\w./-]{0,79}=)(.*)$`)
	harmless   = lazy(`^(?:"?(?:true|false|yes|no|on|off|enforcing|permissive|disabled|-?\d{1,3}|\d{1,6}(?:[KMG]i|[ms%]))?"?|''|[\[\]{}]{1,2}),?$`)
	sysctl     = lazy(`^(?:net|kernel|vm|fs|user)[./][^=]*=[\d\s-]*$`)
)

// Opaque returns someone else's version of a file, which may hold secrets of which nothing is known. Only its
// shape is kept: table headers, keys, switches, small amounts, the names of flags, and the lines that stand in
// one of the safe texts or are made of their words.
func (r Redactor) Opaque(content []byte, safe ...[]byte) string {
	known := map[string]bool{"": true}
	knownWords := map[string]bool{}
	for _, text := range safe {
		for line := range strings.Lines(string(text)) {
			known[strings.TrimSpace(line)] = true
		}
		for word := range words(string(text)) {
			knownWords[word] = true
		}
	}
	var out strings.Builder
	var block blockString
	for line := range strings.Lines(string(content)) {
		text := strings.TrimSpace(line)
		indent := line[:len(line)-len(strings.TrimLeft(line, " \t"))]
		switch inside := block.contains(text, len(indent)); {
		case inside:
			text = spec.Redacted
		case known[text]:
		case madeOf(knownWords, text):
			text = r.Own(text)
		default:
			text = r.Own(shape(text))
		}
		out.WriteString(indent + text + "\n")
	}
	return out.String()
}

func madeOf(known map[string]bool, line string) bool {
	for word := range words(line) {
		if SecretName(word) || !known[word] && !harmless().MatchString(word) {
			return false
		}
	}
	return Plain(line)
}

func shape(line string) string {
	switch parts := assignment().FindStringSubmatch(line); {
	case tableHeader().MatchString(line):
		line = URL(line)
		for _, word := range oddWords(line) {
			if len(word) > maxOdd {
				line = strings.Replace(line, word, spec.Redacted, 1)
			}
		}
		return line
	case strings.Trim(line, "[]{},") == "":
		return line
	case parts != nil && Plain(parts[1]):
		key, value := parts[1], parts[2]
		if SecretName(strings.Trim(key, `" =:`)) {
			return key + spec.Redacted
		}
		if harmless().MatchString(value) || sysctl().MatchString(line) {
			return line
		}
		return key + command(value)
	case strings.HasPrefix(line, "#"):
		return "# " + spec.Redacted
	}
	return command(line)
}

// blockString follows TOML's and YAML's strings of several lines, whose lines may look like anything.
type blockString struct {
	inTOML, inYAML bool
	indent         int
}

func (b *blockString) contains(line string, indent int) bool {
	b.inYAML = b.inYAML && (line == "" || indent > b.indent)
	inside := b.inTOML || b.inYAML
	if (strings.Count(line, `"""`)+strings.Count(line, `'''`))%2 == 1 {
		b.inTOML = !b.inTOML
	}
	if !inside && (strings.Contains(line, ": |") || strings.Contains(line, ": >")) {
		b.inYAML = true
		b.indent = indent
	}
	return inside
}
