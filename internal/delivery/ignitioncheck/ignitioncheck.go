// Package ignitioncheck asks Ignition 2.3's own types whether they take a file, a unit or a drop-in. Their parser
// would add megabytes to the binary, so it is not used.
package ignitioncheck

import (
	"github.com/flatcar/ignition/config/v2_3/types"
	"github.com/flatcar/ignition/config/validate/report"
)

// Path returns what is wrong with the path of a file, link or directory, or "".
func Path(path string) string { return first(types.Node{Path: path}.ValidatePath(), false) }

// Unit returns what is wrong with a unit, or "". With strict a warning counts too, as it does for Cluster API.
func Unit(name, contents string, enabled, strict bool) string {
	unit := types.Unit{Name: name, Contents: contents, Enabled: &enabled}
	if problem := first(unit.ValidateName(), strict); problem != "" {
		return problem
	}
	result := unit.ValidateContents()
	if result.IsFatal() {
		return unreadable
	}
	return first(result, strict)
}

// DropIn returns what is wrong with a drop-in, or "".
func DropIn(name, contents string) string {
	if problem := first(types.SystemdDropin{Name: name}.Validate(), false); problem != "" {
		return problem
	}
	if (types.SystemdDropin{Name: name, Contents: contents}).Validate().IsFatal() {
		return unreadable
	}
	return ""
}

// unreadable stands for the parser's message, which may quote a secret.
const unreadable = "its text is not a systemd unit, or has a line that is too long"

func first(r report.Report, strict bool) string {
	for _, entry := range r.Entries {
		if entry.Kind == report.EntryError || strict {
			return entry.Message
		}
	}
	return ""
}
