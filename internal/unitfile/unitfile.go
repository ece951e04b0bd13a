// Package unitfile writes systemd units and drop-ins.
package unitfile

import (
	"io"
	"strings"

	"github.com/coreos/go-systemd/v22/unit"

	"github.com/nodeagent/nodeagent/internal/desired"
)

// Option is one NAME=VALUE line. Users' text goes into Value through Literal, once validation has refused
// line breaks in it.
type Option struct{ Section, Name, Value string }

// Literal keeps systemd from expanding specifiers in s.
func Literal(s string) string { return strings.ReplaceAll(s, "%", "%%") }

// File returns the unit or drop-in at name, relative to the unit directory.
func File(name string, options ...Option) desired.File {
	lines := make([]*unit.UnitOption, len(options))
	for i, o := range options {
		lines[i] = unit.NewUnitOption(o.Section, o.Name, o.Value)
	}
	content, _ := io.ReadAll(unit.Serialize(lines)) // reads from memory
	return desired.File{Path: desired.UnitDir + "/" + name, Mode: 0o644, Content: content}
}
