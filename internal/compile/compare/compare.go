// Package compare says what it means for a node to go from one config to another, without a node or a secret.
package compare

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/nodeagent/nodeagent/internal/compile/pipeline"
	"github.com/nodeagent/nodeagent/internal/config"
	"github.com/nodeagent/nodeagent/internal/config/yamldoc"
	"github.com/nodeagent/nodeagent/internal/model/change"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/paths"
	"github.com/nodeagent/nodeagent/internal/model/redact"
	"github.com/nodeagent/nodeagent/internal/model/spec"
)

// Side is a config, compiled for one machine.
type Side struct {
	*config.Loaded
	Compiled *pipeline.Result
}

// Compile returns a Side that may be compared unless its problems hold an error.
func Compile(l *config.Loaded, machine facts.Facts) Side {
	return Side{l, pipeline.Compile(l, machine, pipeline.Options{})}
}

// Difference holds no secret.
type Difference struct {
	Changes []change.Change  `json:"changes"`
	Effects []desired.Effect `json:"effects"`
}

// Between returns what a node would change, and what it would restart if all its units run.
func Between(old, next Side) Difference {
	d := Difference{Changes: []change.Change{}, Effects: []desired.Effect{}}
	redactor := redact.New(slices.Concat(old.Secrets(), next.Secrets())...)
	oldFiles, nextFiles := old.files(), next.files()
	for _, name := range keysOf(oldFiles, nextFiles) {
		d.file(name, oldFiles[name], nextFiles[name], redactor)
	}
	oldSettings, nextSettings := old.settings(), next.settings()
	for _, name := range keysOf(oldSettings, nextSettings) {
		from, to := oldSettings[name], nextSettings[name]
		if from.value == to.value {
			continue
		}
		c := change.Change{Action: change.Set, Kind: cmp.Or(to.kind, from.kind), Name: name, From: from.value, To: to.value}
		if to.value == "" {
			c.Action = change.Remove
		}
		d.Changes = append(d.Changes, c)
		d.Effects = slices.Concat(d.Effects, from.whenLeft, to.whenSet)
	}
	d.Effects = append([]desired.Effect{}, withoutRepeats(d.Effects)...)
	return d
}

func keysOf[V any](a, b map[string]V) []string {
	both := maps.Clone(a)
	maps.Copy(both, b)
	return slices.Sorted(maps.Keys(both))
}

// withoutRepeats also drops the restart of a unit that is started or stopped.
func withoutRepeats(effects []desired.Effect) []desired.Effect {
	all := slices.SortedFunc(slices.Values(effects), func(a, b desired.Effect) int {
		return cmp.Or(strings.Compare(a.Unit, b.Unit), strings.Compare(string(a.Action), string(b.Action)))
	})
	return slices.DeleteFunc(slices.Compact(all), func(e desired.Effect) bool {
		switched := slices.Contains(effects, desired.Effect{Action: desired.Start, Unit: e.Unit}) ||
			slices.Contains(effects, desired.Effect{Action: desired.Stop, Unit: e.Unit})
		return switched && (e.Action == desired.Restart || e.Action == desired.Reload)
	})
}

func (s Side) files() map[string]*desired.File {
	files := map[string]*desired.File{}
	for _, f := range slices.Concat(s.Compiled.Node.Files, s.Compiled.Teleport.Files) {
		files[f.Path] = &f
	}
	return files
}

func (d *Difference) file(name string, old, next *desired.File, redactor redact.Redactor) {
	c := change.Change{Action: change.Update, Kind: change.File, Name: name}
	from, to := name, name
	switch {
	case old == nil:
		c.Action = change.Create
		from = "/dev/null"
	case next == nil:
		c.Action = change.Remove
		to = "/dev/null"
	case !bytes.Equal(old.Content, next.Content):
	case old.Mode != next.Mode || old.Owner != next.Owner:
		c.Action = change.Chmod
	default:
		return
	}
	c.From, c.Before = shown(old)
	c.To, c.After = shown(next)
	before, after := c.Texts(redactor)
	if c.Diff = udiff.Unified(from, to, before, after); c.Diff == "" && c.Action == change.Update {
		c.Detail = "only a secret differs"
	}
	d.Changes = append(d.Changes, c)
	if c.Action == change.Chmod || c.Action == change.Update && next.EffectKey != nil && bytes.Equal(old.EffectKey, next.EffectKey) {
		return
	}
	d.Effects = append(d.Effects, cmp.Or(next, old).Effects...)
	if paths.Within(name, desired.UnitDir) {
		d.Effects = append(d.Effects, desired.Effect{Action: desired.DaemonReload})
	}
}

func shown(f *desired.File) (mode string, text change.Text) {
	if f == nil {
		return "", change.Text{}
	}
	mode = fmt.Sprintf("%04o", uint32(f.Mode))
	if f.Owner != (desired.Owner{}) {
		mode += fmt.Sprintf(" %d:%d", f.Owner.UID, f.Owner.GID)
	}
	if f.Display != nil {
		return mode, change.Own(f.Display)
	}
	return mode, change.Own(f.Content)
}

// setting is a part of a node that no rendered file shows.
type setting struct {
	kind              change.Kind
	value             string
	whenSet, whenLeft []desired.Effect
}

// The kinds of change that only a comparison has.
const (
	unit change.Kind = "unit"
	key  change.Kind = "key"
)

func (s Side) settings() map[string]setting {
	all := map[string]setting{}
	node := s.Compiled.Node
	for _, u := range slices.Concat(node.Units, s.Compiled.Teleport.Units) {
		start, stop := []desired.Effect{{Action: desired.Start, Unit: u.Name}}, []desired.Effect{{Action: desired.Stop, Unit: u.Name}}
		switch {
		case u.Masked:
			all[u.Name] = setting{kind: unit, value: "masked", whenSet: stop}
		case u.Disabled:
			all[u.Name] = setting{kind: unit, value: "disabled", whenSet: stop}
		case u.Running || len(u.LinkedIn) > 0:
			all[u.Name] = setting{kind: unit, value: "enabled", whenSet: start, whenLeft: stop}
		}
	}
	recount := []desired.Effect{{Action: desired.Restart, Unit: desired.Kubelet}}
	for _, sysctl := range node.Sysctls {
		if c := change.OfSysctl(sysctl, ""); sysctl.IsCapacity() {
			all[c.Name] = setting{c.Kind, c.To, recount, recount}
		} else if c.Kind != change.Sysctl { // the others are in sysctl.d
			all[c.Name] = setting{kind: c.Kind, value: c.To}
		}
	}
	for _, dir := range node.Local.Dirs {
		all[dir.MountPoint] = setting{kind: change.Disk, value: "local disks"}
	}
	for _, m := range node.LeaveGroups {
		all[m.User+" in the group "+m.Group] = setting{kind: key, value: "no"}
	}
	// Only a node knows what these lead to.
	yamldoc.EachSecret(&s.Config, func(at diag.Path, secret *spec.Secret, _ bool) {
		all[at.String()] = setting{kind: key, value: secret.File}
	})
	for name, f := range s.Config.Files {
		all["the owner of "+name] = setting{kind: key, value: f.Owner}
	}
	if s.Config.Azure != nil {
		all["azure"] = setting{kind: key, value: s.HashOf("azure")}
	}
	if s.Config.Cluster.Private {
		all["cluster"] = setting{kind: key, value: s.HashOf("cluster")}
	}
	return all
}
