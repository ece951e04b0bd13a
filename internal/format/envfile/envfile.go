// Package envfile reads and writes environment files that mean the same to systemd and to a POSIX shell.
// It is ours because the dotenv libraries quote and expand by rules that are neither systemd's nor a shell's.
package envfile

import (
	"bytes"
	"strings"
)

// Var is one variable.
type Var struct {
	Name, Value string
	// Display is Value with its secret redacted; empty when it holds none.
	Display string
}

// Encode returns the file's content, and the content as it may be shown.
func Encode(vars []Var) (content, display []byte) {
	for _, v := range vars {
		content = appendVar(content, v.Name, v.Value)
		if v.Display != "" {
			v.Value = v.Display
		}
		display = appendVar(display, v.Name, v.Value)
	}
	return content, display
}

// escaped holds the characters that both readers unescape between double quotes.
const escaped = "\"\\`$"

func appendVar(b []byte, name, value string) []byte {
	b = append(append(b, name...), `="`...)
	for _, c := range []byte(value) {
		if strings.IndexByte(escaped, c) >= 0 {
			b = append(b, '\\')
		}
		b = append(b, c)
	}
	return append(b, "\"\n"...)
}

// Parse reads a file as systemd's EnvironmentFile= does. Like systemd, it passes over lines that are not
// assignments.
func Parse(data []byte) []Var {
	var vars []Var
	for {
		data = bytes.TrimLeft(data, " \t\r\n")
		if len(data) == 0 {
			return vars
		}
		line, rest, _ := bytes.Cut(data, []byte("\n"))
		name, _, isAssignment := bytes.Cut(line, []byte("="))
		if data[0] == '#' || data[0] == ';' || !isAssignment {
			data = rest
			continue
		}
		v := Var{Name: string(bytes.TrimSpace(name))}
		v.Value, data = parseValue(data[len(name)+1:])
		vars = append(vars, v)
	}
}

// Lookup returns the value that the last assignment gives a variable.
func Lookup(vars []Var, name string) (value string, ok bool) {
	for _, v := range vars {
		if v.Name == name {
			value, ok = v.Value, true
		}
	}
	return value, ok
}

// parseValue reads any quoted parts, then the bare rest of the line, in which quotes are plain text.
func parseValue(data []byte) (value string, rest []byte) {
	var out []byte
	for {
		data = bytes.TrimLeft(data, " \t")
		if len(data) == 0 || data[0] != '"' && data[0] != '\'' {
			break
		}
		out, data = appendQuoted(out, data[1:], data[0])
	}
	keep := len(out)
	for ; len(data) > 0 && data[0] != '\n' && data[0] != '\r'; data = data[1:] {
		isEscape := data[0] == '\\' && len(data) > 1
		if isEscape {
			if data = data[1:]; data[0] == '\n' {
				continue
			}
		}
		out = append(out, data[0])
		if isEscape || data[0] != ' ' && data[0] != '\t' {
			keep = len(out)
		}
	}
	return string(out[:keep]), data
}

func appendQuoted(out, data []byte, quote byte) (value, rest []byte) {
	for ; len(data) > 0; data = data[1:] {
		switch c := data[0]; {
		case c == quote:
			return out, data[1:]
		case quote == '"' && c == '\\' && len(data) > 1 && data[1] == '\n':
			data = data[1:]
		case quote == '"' && c == '\\' && len(data) > 1 && strings.IndexByte(escaped, data[1]) >= 0:
			data = data[1:]
			out = append(out, data[0])
		default:
			out = append(out, c)
		}
	}
	return out, nil
}
