// Package hostsfile reads the lines of /etc/hosts.
package hostsfile

import (
	"slices"
	"strings"
)

// Address returns the address that a line gives a name, or "".
func Address(line, name string) string {
	line, _, _ = strings.Cut(line, "#")
	fields := strings.Fields(line)
	if len(fields) > 1 && slices.ContainsFunc(fields[1:], func(field string) bool { return strings.EqualFold(field, name) }) {
		return fields[0]
	}
	return ""
}

// Rival returns the index of the first line for the name in an entry, ADDRESS NAME, if that line gives it another
// address. Resolvers offer that one first. Otherwise it returns -1.
func Rival(lines []string, entry string) int {
	address, name, _ := strings.Cut(entry, " ")
	i := slices.IndexFunc(lines, func(line string) bool { return Address(line, name) != "" })
	if i >= 0 && Address(lines[i], name) == address {
		return -1
	}
	return i
}
