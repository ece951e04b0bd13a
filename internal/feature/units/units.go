// Package units writes, enables and disables the operator's own systemd units.
package units

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/feature"
	"github.com/nodeagent/nodeagent/internal/format/charset"
	"github.com/nodeagent/nodeagent/internal/format/unitconf"
	"github.com/nodeagent/nodeagent/internal/format/unitfile"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/paths"
)

// Config is the units section, by name.
type Config map[string]Unit

// Unit is one systemd unit.
type Unit struct {
	Content *string           `json:"content,omitempty" doc:"The unit's file. Default: the image's."`
	DropIns map[string]string `json:"dropIns,omitempty" doc:"The text of each drop-in, by a name such as 50-shop.conf."`
	Enabled *bool             `json:"enabled,omitempty" doc:"Enable and start the unit (true), or disable and stop it (false), by its [Install] section. Default: neither."`
}

// Needs names the files that the image may have for the units.
func (c Config) Needs() facts.Needs {
	var needs facts.Needs
	for _, name := range slices.Sorted(maps.Keys(c)) {
		if !unitfile.CheckName(name, diag.NewReport()) {
			continue
		}
		needs.Read = append(needs.Read, unitconf.Patterns(name)...)
		if template := unitfile.Template(name); template != "" {
			needs.Read = append(needs.Read, unitconf.Patterns(template)...)
		}
	}
	return needs
}

// Share has the other features see the machine with these units on it.
func (c Config) Share(in *feature.Input) {
	var planned []facts.File
	for name, u := range c {
		planned = append(planned, u.files(name)...)
	}
	in.Facts = in.Facts.With(planned...)
}

func (u Unit) files(name string) []facts.File {
	var files []facts.File
	if u.Content != nil {
		files = append(files, facts.File{Path: desired.UnitDir + "/" + name, Content: []byte(*u.Content)})
	}
	for _, dropIn := range slices.Sorted(maps.Keys(u.DropIns)) {
		files = append(files, facts.File{Path: desired.UnitDir + "/" + name + ".d/" + dropIn, Content: []byte(u.DropIns[dropIn])})
	}
	return files
}

// Render validates the section and adds the units to out, which must hold the other features' units already.
// The facts must have passed through Share.
func (c Config) Render(in feature.Input, out *desired.State, r diag.Report) {
	others := *out
	for _, name := range slices.Sorted(maps.Keys(c)) {
		u := c[name]
		if !unitfile.CheckName(name, r.Key(name)) || !u.check(name, others, r.At(name)) {
			continue
		}
		loaded := load(in.Facts, name)
		effects := c.restarts(name, loaded, in.Facts, r.At(name))
		for _, f := range u.files(name) {
			out.Files = append(out.Files, desired.File{Path: f.Path, Mode: 0o644, Content: f.Content, Effects: effects, Custom: true})
		}
		if u.Content != nil && path.Ext(name) == ".service" && !loaded.hasCommand() {
			r.At(name, "content").Errorf("the service has no ExecStart").Hintf("systemd refuses to load it; to change the image's unit, use dropIns")
		}
		if u.Enabled != nil {
			if unit, ok := enable(name, *u.Enabled, loaded, in.Facts, r.At(name, "enabled")); ok {
				out.Units = append(out.Units, unit)
			}
		}
	}
	c.checkOrder(*out, r)
}

// isManaged reports whether nodeagent, Cluster API or the image decides how a unit is started.
func isManaged(name string, others desired.State) bool {
	fixed := []string{desired.Containerd, desired.Kubelet, desired.Auditd, paths.KubeadmUnit, paths.TeleportUnit, paths.TeleportInitUnit}
	return slices.Contains(fixed, name) || strings.HasPrefix(name, "nodeagent") ||
		slices.ContainsFunc(others.Files, func(f desired.File) bool { return f.Path == desired.UnitDir+"/"+name }) ||
		slices.ContainsFunc(others.Units, func(u desired.Unit) bool { return u.Name == name && (u.Running || u.WantedBy != "") })
}

func (u Unit) check(name string, others desired.State, r diag.Report) bool {
	before := len(r.Problems().Errors())
	masked := slices.ContainsFunc(others.Units, func(other desired.Unit) bool { return other.Name == name && other.Masked })
	switch whole := u.Content != nil || u.Enabled != nil; {
	case whole && isManaged(name, others):
		r.Errorf("%s is set up by nodeagent, Cluster API or the image", name).Hintf("give it only dropIns")
	case masked && (u.Content != nil || u.Enabled != nil && *u.Enabled):
		r.Errorf("%s is masked", name).Hintf("the hardening section does that; set hardening.maskUnits.%s to false", name)
	case !whole && len(u.DropIns) == 0:
		r.Warnf("this changes nothing").Hintf("give the unit content, dropIns or enabled")
	}
	if u.Content != nil {
		checkText(name, *u.Content, r.At("content"))
	}
	for _, dropIn := range slices.Sorted(maps.Keys(u.DropIns)) {
		switch at := r.At("dropIns").Key(dropIn); {
		case !charset.Only(dropIn, "._-@") || dropIn[0] == '.' || path.Ext(dropIn) != ".conf" || len(dropIn) > maxDropInName:
			at.Errorf("%q is not a drop-in's name", dropIn).Hintf("systemd reads only names such as 50-shop.conf")
		case strings.Contains(dropIn, "nodeagent"):
			at.Errorf("%q is nodeagent's, like every name with that word in it", dropIn).Hintf("choose another name")
		case strings.TrimSpace(u.DropIns[dropIn]) != "": // an empty one hides the image's of that name
			checkText(name, u.DropIns[dropIn], r.At("dropIns", dropIn))
		}
	}
	return len(r.Problems().Errors()) == before
}

// restarts returns what follows a change to a unit's files.
func (c Config) restarts(name string, loaded unit, machine facts.Facts, r diag.Report) []desired.Effect {
	var effects []desired.Effect
	for _, other := range slices.Sorted(maps.Keys(c)) {
		if other != name && unitfile.Template(other) == name && unitfile.NoRestart(other) == "" {
			effects = append(effects, desired.Effect{Action: desired.Restart, Unit: other})
		}
	}
	switch why := unitfile.NoRestart(name); {
	case name == unitfile.Template(name):
	case why != "":
		if machine.Live {
			r.Notef("a change takes effect when %s next starts; it is not restarted, since %s", name, why)
		}
	case c[name].Content == nil && c[name].Enabled == nil && loaded.last("Type") == "oneshot":
		// One of the image's steps of the boot, which may not bear running twice.
	default:
		effects = append(effects, desired.Effect{Action: desired.Restart, Unit: name})
	}
	return effects
}
