// Package charset checks the characters of a name or a line.
package charset

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// Only reports whether s is not empty and holds only ASCII letters, digits and the characters in extra.
func Only(s, extra string) bool {
	for _, c := range []byte(s) {
		alphanumeric := 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9'
		if !alphanumeric && strings.IndexByte(extra, c) < 0 {
			return false
		}
	}
	return s != ""
}

// OneLine reports whether s is UTF-8 text whose only white space is spaces and tabs, without control
// characters.
func OneLine(s string) bool {
	return utf8.ValidString(s) && !strings.ContainsFunc(s, func(r rune) bool {
		return r != ' ' && r != '\t' && (unicode.IsControl(r) || unicode.IsSpace(r))
	})
}

// NoControl reports whether s is UTF-8 text without control characters, so without line breaks and tabs too.
func NoControl(s string) bool {
	return utf8.ValidString(s) && !strings.ContainsFunc(s, unicode.IsControl)
}

// Collapse makes one line of a text, with one space between its words and none around them.
func Collapse(s string) string { return strings.Join(strings.Fields(s), " ") }

// Printable puts a space in the place of each control character but those in keep, so that another program's
// text cannot steer a terminal.
func Printable(s, keep string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && !strings.ContainsRune(keep, r) {
			return ' '
		}
		return r
	}, s)
}
