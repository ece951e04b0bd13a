// Package accounts reads passwd and group files.
package accounts

import (
	"slices"
	"strconv"
	"strings"

	"github.com/nodeagent/nodeagent/internal/format/charset"
)

// ValidName reports whether a user or a group can have this name.
func ValidName(name string) bool {
	return charset.Only(name, "._-") && name[0] != '-' && len(name) <= 32
}

// ID returns the number of a user or a group. Both files have it in their third field.
func ID(file []byte, name string) (id int, ok bool) {
	for line := range strings.Lines(string(file)) {
		if fields := strings.Split(line, ":"); len(fields) > 3 && fields[0] == name {
			return Number(fields[2])
		}
	}
	return 0, false
}

// IsMember reports whether a group file lists a user in a group.
func IsMember(file []byte, user, group string) bool {
	for line := range strings.Lines(string(file)) {
		fields := strings.Split(strings.TrimSpace(line), ":")
		if len(fields) == 4 && fields[0] == group && slices.Contains(strings.Split(fields[3], ","), user) {
			return true
		}
	}
	return false
}

// Number reads an ID that is written as a number.
func Number(text string) (id int, ok bool) {
	n, err := strconv.ParseUint(text, 10, 31)
	return int(n), err == nil
}
