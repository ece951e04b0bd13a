// Package sysctlconf reads and writes sysctl.d files, and tells which of them decides a key, by the rules
// of systemd-sysctl.
package sysctlconf

import (
	"fmt"
	"strings"

	"github.com/nodeagent/nodeagent/internal/format/charset"
)

// File is the sysctl.d file that nodeagent owns.
const File = "/etc/sysctl.d/90-nodeagent.conf"

// Setting is one line of a sysctl.d file.
type Setting struct {
	// Key is in the dotted spelling, and may be a glob.
	Key string
	// Value has its white space collapsed to single spaces, as the kernel's is when it is read.
	Value string
	// Exclude marks a line without a value, which only keeps globs away from Key.
	Exclude bool

	File string
	Line int
}

// Parse reads the file called name. Like systemd, it passes over lines that it cannot read.
func Parse(name string, content []byte) []Setting {
	var settings []Setting
	for i, line := range strings.Split(string(content), "\n") {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' || line[0] == ';' {
			continue
		}
		line, dash := strings.CutPrefix(line, "-")
		key, value, assigns := strings.Cut(line, "=")
		if key = Canonical(strings.TrimSpace(key)); key == "" || !assigns && !dash {
			continue
		}
		settings = append(settings, Setting{Key: key, Value: charset.Collapse(value), Exclude: !assigns, File: name, Line: i + 1})
	}
	return settings
}

// Append adds the line that sets key to a file's content. Neither key nor value may hold a line break.
func Append(content []byte, key, value string, optional bool) []byte {
	if optional {
		content = append(content, '-')
	}
	return fmt.Appendf(content, "%s = %s\n", key, value)
}
