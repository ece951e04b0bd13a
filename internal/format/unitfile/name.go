package unitfile

import (
	"path"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/format/charset"
	"github.com/nodeagent/nodeagent/internal/model/diag"
)

const maxName = 255

var types = []string{".service", ".socket", ".timer", ".path", ".target", ".mount", ".automount", ".swap", ".slice"}

// HasType reports whether a name ends like that of a unit with a file.
func HasType(name string) bool { return slices.Contains(types, path.Ext(name)) }

// CheckName reports a name that systemd would not take for a unit's.
func CheckName(name string, r diag.Report) bool {
	switch {
	case !charset.Only(name, `:_.@\-`) || len(name) > maxName || strings.Count(name, "@") > 1 || name[0] == '.' || name[0] == '@':
		r.Errorf("%q is not a unit's name", name).Hintf("write it like docker.service")
	case !HasType(name):
		r.Errorf("%q lacks a unit type", name).Hintf("did you mean %q?", name+".service")
	default:
		return true
	}
	return false
}

// Template returns a@.service for a@b.service and for itself, and "" for a unit that has no template.
func Template(name string) string {
	prefix, _, found := strings.Cut(name, "@")
	if !found {
		return ""
	}
	return prefix + "@" + path.Ext(name)
}

// NoRestart says why a run of nodeagent must not restart a unit, or returns "".
func NoRestart(name string) string {
	switch {
	case strings.HasPrefix(name, "nodeagent"), name == "teleport-init.service":
		return "it would wait for the run that restarts it"
	case name == "kubeadm.service", slices.Contains([]string{"cloud-init.service", "cloud-config.service", "cloud-final.service"}, name):
		return "it joins the node, once"
	case name == "teleport.service":
		return "that would end the sessions on the node"
	case name == "dbus.service", name == "dbus-broker.service":
		return "the services that use D-Bus would lose it"
	case name == Template(name):
		return "it is a template"
	case !slices.Contains([]string{".service", ".timer", ".path"}, path.Ext(name)):
		return "a restart of a " + path.Ext(name)[1:] + " unit stops what depends on it, or is refused while that runs"
	}
	return ""
}
