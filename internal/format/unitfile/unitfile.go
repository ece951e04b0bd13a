// Package unitfile reads and writes systemd units and drop-ins.
package unitfile

import (
	"bytes"
	"io"
	"strings"

	"github.com/coreos/go-systemd/v22/unit"

	"github.com/nodeagent/nodeagent/internal/model/desired"
)

// Option is one NAME=VALUE line. Value is not escaped, so users' text may go into it only once validation
// has refused line breaks, quotes, % and $.
type Option struct{ Section, Name, Value string }

// File returns the unit or drop-in at name, relative to the unit directory.
func File(name string, options ...Option) desired.File {
	lines := make([]*unit.UnitOption, len(options))
	for i, o := range options {
		lines[i] = unit.NewUnitOption(o.Section, o.Name, o.Value)
	}
	content, _ := io.ReadAll(unit.Serialize(lines)) // reads from memory
	return desired.File{Path: desired.UnitDir + "/" + name, Mode: 0o644, Content: content}
}

// Parse returns a file's options, with continued lines joined. Like systemd, it uses what it could read.
func Parse(content []byte) []Option {
	options, _ := ParseStrict(content)
	return options
}

// ParseStrict is Parse, and also says why it stopped early.
func ParseStrict(content []byte) ([]Option, error) {
	lines, err := unit.DeserializeOptions(bytes.NewReader(content))
	options := make([]Option, len(lines))
	for i, o := range lines {
		options[i] = Option{o.Section, o.Name, strings.ReplaceAll(o.Value, "\\\n", " ")}
	}
	return options, err
}
