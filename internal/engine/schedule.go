package engine

import (
	"cmp"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/engine/state"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/paths"
)

// reversed returns the effects that take the given ones back, once the files are restored. status is
// from before them, where it is known.
func (e *Engine) reversed(effects []desired.Effect, status map[string]facts.UnitStatus) []desired.Effect {
	var back []desired.Effect
	for _, effect := range effects {
		switch effect.Action {
		case desired.Start:
			effect.Action = desired.Stop
		case desired.Stop:
			effect.Action = desired.Start
		case desired.Restart:
			if e.serviceIndex(effect.Unit) < 0 && status[effect.Unit].Up() {
				// With the new files it may have run to its end, and a restart would pass over it.
				back = append(back, desired.Effect{Action: desired.Start, Unit: effect.Unit})
			}
		}
		back = append(back, effect)
	}
	return e.ordered(back)
}

// ordered sorts effects and drops repeats. The services come last, so that they start on a finished machine.
func (e *Engine) ordered(effects []desired.Effect) []desired.Effect {
	rank := func(effect desired.Effect) int {
		switch service := e.serviceIndex(effect.Unit); {
		case effect.Action == desired.DaemonReload, effect.Action == desired.UpdateTrust:
			return 0
		case effect.Action == desired.Stop:
			return 1
		case effect.Unit == "":
			return 3
		case service >= 0:
			return 4 + service
		}
		return 2
	}
	return slices.Compact(slices.SortedFunc(slices.Values(effects), func(a, b desired.Effect) int {
		return cmp.Or(rank(a)-rank(b), strings.Compare(a.Unit, b.Unit), strings.Compare(string(a.Action), string(b.Action)))
	}))
}

// schedule keeps the effects that the units' present state calls for.
func (e *Engine) schedule(p *Plan, status map[string]facts.UnitStatus, effects, queued []desired.Effect) {
	reload := desired.Effect{Action: desired.DaemonReload}
	if slices.Contains(queued, reload) {
		effects = append(slices.Clip(effects), reload)
		queued = slices.DeleteFunc(slices.Clone(queued), func(e desired.Effect) bool { return e == reload })
	}
	// A unit whose file goes is stopped while systemd still knows how, and also if it has failed, which clears that.
	var stops, rest []desired.Effect
	for _, effect := range e.ordered(effects) {
		u := status[effect.Unit]
		if u.Crashed() {
			p.failing = append(p.failing, effect.Unit)
		}
		if !e.removesUnit(p, effect.Unit) {
			rest = append(rest, effect)
		} else if status == nil || up(u) || u.Crashed() {
			stops = append(stops, desired.Effect{Action: desired.Stop, Unit: effect.Unit})
		}
	}
	p.effects = slices.Concat(e.ordered(stops), e.needed(rest, status))
	p.queued = e.needed(e.ordered(queued), status)
}

// removesUnit reports whether the plan takes away a unit's only file.
func (e *Engine) removesUnit(p *Plan, unit string) bool {
	s, planned := p.view.byPath[p.view.dirs[desired.UnitDir]+"/"+unit]
	return planned && s.Before.Kind == state.File && s.after.Kind == state.Absent && !e.opts.Root.Exists(paths.VendorUnitDir+"/"+unit)
}

func (e *Engine) needed(effects []desired.Effect, status map[string]facts.UnitStatus) []desired.Effect {
	var kept []desired.Effect
	for _, effect := range effects {
		also := func(action desired.Action) bool {
			return slices.Contains(effects, desired.Effect{Action: action, Unit: effect.Unit})
		}
		u := status[effect.Unit]
		keep := true
		switch effect.Action {
		case desired.Start:
			keep = !up(u)
		case desired.Stop:
			keep = status == nil || up(u)
		case desired.Restart:
			// At boot, a unit between two attempts reads the new files by itself. Later, the operator
			// who repairs a service wants to know at once whether it helped.
			service := e.serviceIndex(effect.Unit)
			expected := service < 0 || e.expected(e.main.Services[service])
			running := u.Running() && !u.Crashed() || u.Crashed() && expected && !e.opts.Mode.AtBoot()
			// A unit that does not wait for nodeagent may start before its files are replaced.
			running = running || service < 0 && u.Job == "start"
			keep = !also(desired.Stop) && (status == nil || running && (up(u) || !also(desired.Start)))
		case desired.Reload, desired.Hangup:
			// A unit that is starting or reloading now may read its files before they are replaced.
			keep = !also(desired.Stop) && !also(desired.Restart) && (status == nil || u.Running() && u.Sub != "auto-restart")
		}
		if keep {
			kept = append(kept, effect)
		}
	}
	return kept
}
