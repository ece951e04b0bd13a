package units

import (
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/format/unitfile"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/facts"
)

// enable returns the state of a unit that is enabled or disabled. A boot never waits for it: it may be ordered
// after anything, nodeagent included.
func enable(name string, enabled bool, loaded unit, machine facts.Facts, r diag.Report) (u desired.Unit, ok bool) {
	switch {
	case name == unitfile.Template(name):
		r.Errorf("%s is a template", name).Hintf("enable an instance, such as %s", strings.Replace(name, "@", "@one", 1))
		return u, false
	case !loaded.found && enabled && machine.Live:
		r.Errorf("this node has no unit %s", name).Hintf("give it content, or check the name")
		return u, false
	case !loaded.found:
		if enabled && !machine.Offline {
			r.Warnf("there is no unit %s under this root, so it is not enabled", name)
		}
		return u, false
	}
	u = desired.Unit{Name: name, Custom: true, NoBootWait: true, Disabled: !enabled, Running: enabled && loaded.staysUp(name)}
	for _, kind := range [][2]string{{"WantedBy", ".wants"}, {"RequiredBy", ".requires"}, {"UpheldBy", ".upholds"}} {
		for _, by := range loaded.list(kind[0]) {
			if unitfile.CheckName(by, r) {
				u.LinkedIn = append(u.LinkedIn, by+kind[1])
			}
		}
	}
	u.LinkedIn = slices.Compact(slices.Sorted(slices.Values(u.LinkedIn)))
	if len(u.LinkedIn) == 0 && enabled {
		r.Errorf("nothing would start %s at boot: its [Install] section names no unit that wants it", name).
			Hintf("add WantedBy=multi-user.target there, or leave enabled out for a unit that a timer or a socket starts")
	}
	if also := loaded.list("Also"); len(also) > 0 {
		r.Notef("Also= is not followed; give %s an entry of its own", strings.Join(also, " and "))
	}
	if enabled && len(loaded.list("Alias")) > 0 {
		r.Notef("Alias= is not followed; other units must call this one %s", name)
	}
	return u, true
}
