package redact

import (
	"regexp"
	"strings"

	"github.com/nodeagent/nodeagent/internal/model/spec"
)

var (
	tableHeader = regexp.MustCompile(`^\[\[?(?:plugins|host|[a-z_]+\])[^=#]*$`)
	assignment  = regexp.MustCompile(`^([A-Za-z_][\w.-]{0,39}(?: = |: )|[A-Za-z_]*_(?:PROXY|proxy)=)(.+)$`)
	harmless    = regexp.MustCompile(`^(?:true|false|-?\d{1,3}|\[\]|""|'')$`)
)

// Opaque returns someone else's version of a file that may hold secrets of which nothing is known. Only its
// shape is kept: table headers, keys, switches, and lines that also stand in one of the safe texts.
func (r Redactor) Opaque(content []byte, safe ...[]byte) string {
	known := map[string]bool{"": true}
	for _, text := range safe {
		for line := range strings.Lines(string(text)) {
			known[strings.TrimSpace(line)] = true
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
		case !known[text]:
			text = r.Text(shape(text))
		}
		out.WriteString(indent + text + "\n")
	}
	return out.String()
}

func shape(line string) string {
	switch parts := assignment.FindStringSubmatch(line); {
	case tableHeader.MatchString(line), parts != nil && harmless.MatchString(parts[2]):
		return line
	case parts != nil:
		return parts[1] + spec.Redacted
	case strings.HasPrefix(line, "#"):
		return "# " + spec.Redacted
	}
	return spec.Redacted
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
