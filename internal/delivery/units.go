package delivery

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/delivery/ignitioncheck"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

// unit is spelled alike by Ignition 2 and 3, Butane and Container Linux Configs.
type unit struct {
	Name     string   `json:"name" yaml:"name"`
	Enabled  bool     `json:"enabled,omitempty" yaml:"enabled,omitempty"`
	Mask     bool     `json:"mask,omitempty" yaml:"mask,omitempty"`
	Contents string   `json:"contents,omitempty" yaml:"contents,omitempty"`
	Dropins  []dropin `json:"dropins,omitempty" yaml:"dropins,omitempty"`
}

type dropin struct {
	Name     string `json:"name" yaml:"name"`
	Contents string `json:"contents" yaml:"contents"`
}

type unitList struct {
	Units []unit `json:"units" yaml:"units"`
}

// check has Ignition judge the units, since one that it refuses stops a VM in its initramfs.
func (l unitList) check() error {
	for _, u := range l.Units {
		why := ignitioncheck.Unit(u.Name, u.Contents, u.Enabled, true)
		for _, d := range u.Dropins {
			why = cmp.Or(why, ignitioncheck.DropIn(d.Name, d.Contents))
		}
		if why != "" {
			return refuse(fault.Usage, "shorten the setting that goes into it", "Ignition would refuse %s: %s", u.Name, why)
		}
	}
	return nil
}

// splitUnits turns the files that can be into units, each name once, and returns the other files.
// A unit's text has no encoding, so one that is not plain stays a file.
func splitUnits(files []file, enabled, masked []string) (unitList, []file) {
	byName := map[string]*unit{}
	named := func(name string) *unit {
		if byName[name] == nil {
			byName[name] = &unit{Name: name}
		}
		return byName[name]
	}
	var others []file
	for _, f := range files {
		dir, base := path.Dir(f.path), path.Base(f.path)
		owner, inDropinDir := strings.CutSuffix(path.Base(dir), ".d")
		switch {
		case f.mode != 0o644 || len(f.content) == 0 || !isPlain(f.content):
			others = append(others, f)
		case dir == desired.UnitDir && isUnitName(base):
			named(base).Contents = string(f.content)
		case path.Dir(dir) == desired.UnitDir && inDropinDir && isUnitName(owner) && path.Ext(base) == ".conf":
			u := named(owner)
			u.Dropins = append(u.Dropins, dropin{base, string(f.content)})
		default:
			others = append(others, f)
		}
	}
	for _, name := range enabled {
		named(name).Enabled = true
	}
	for _, name := range masked {
		named(name).Mask = true
	}
	var list unitList
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		list.Units = append(list.Units, *byName[name])
	}
	return list, others
}

func isUnitName(name string) bool {
	return slices.Contains([]string{".service", ".socket", ".mount", ".target", ".path", ".timer", ".slice"}, path.Ext(name))
}
