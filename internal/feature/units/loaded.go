package units

import (
	"path"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/format/nodefiles"
	"github.com/nodeagent/nodeagent/internal/format/unitconf"
	"github.com/nodeagent/nodeagent/internal/format/unitfile"
	"github.com/nodeagent/nodeagent/internal/model/facts"
)

// unit is a unit as systemd will load it.
type unit struct {
	found   bool
	options []unitconf.Option
}

func load(machine facts.Facts, name string) unit {
	root := nodefiles.List(machine.Files)
	files := unitconf.Files(root, name)
	if template := unitfile.Template(name); template != "" && !hasFile(files, name) {
		files = append(unitconf.Files(root, template), files...)
		name = template
	}
	return unit{found: hasFile(files, name), options: unitconf.Options(files...)}
}

func hasFile(files []facts.File, name string) bool {
	return len(files) > 0 && path.Base(files[0].Path) == name
}

// list returns the words of an option that adds up, and that an empty assignment clears.
func (u unit) list(name string) []string {
	var words []string
	for _, o := range u.options {
		if o.Name == name && o.Text == "" {
			words = nil
		} else if o.Name == name {
			words = append(words, strings.Fields(o.Text)...)
		}
	}
	return words
}

func (u unit) last(name string) string {
	for _, o := range slices.Backward(u.options) {
		if o.Name == name {
			return o.Text
		}
	}
	return ""
}

// is reads a boolean as systemd does.
func (u unit) is(name string, otherwise bool) bool {
	if text := u.last(name); text != "" {
		return unitconf.IsTrue(text)
	}
	return otherwise
}

// hasCommand follows service_verify in systemd's service.c.
func (u unit) hasCommand() bool {
	return u.last("ExecStart") != "" || u.last("ExecStop") != "" || u.last("SuccessAction") != ""
}

// staysUp reports whether something is wrong when the unit is down. A plain service may be a script that has ended.
func (u unit) staysUp(name string) bool {
	conditional := slices.ContainsFunc(u.options, func(o unitconf.Option) bool {
		return strings.HasPrefix(o.Name, "Condition") || o.Name == "ExecCondition"
	})
	switch {
	case conditional || u.is("StopWhenUnneeded", false):
		return false
	case path.Ext(name) != ".service":
		return u.is("RemainAfterElapse", true)
	}
	return u.is("RemainAfterExit", false) || u.last("Restart") == "always" ||
		slices.Contains([]string{"notify", "notify-reload", "dbus"}, u.last("Type"))
}
