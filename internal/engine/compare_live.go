package engine

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/facts"
)

// compareLive adds what does not live in the filesystem.
func (e *Engine) compareLive(ctx context.Context, p *Plan, parts []*comparison) error {
	var names []string
	var asked []desired.Effect
	for _, c := range parts {
		asked = append(asked, c.asked...)
		names = append(names, c.old.Started...)
		for _, u := range c.want.Units {
			if u.Masked || u.Running {
				names = append(names, u.Name)
			}
		}
	}
	units, err := e.unitStatus(ctx, names, asked)
	if err != nil {
		return err
	}
	var effects, queued []desired.Effect
	for _, c := range parts {
		c.units(units)
		if c.part != e.main {
			queued = append(queued, c.asked...)
			continue
		}
		if err := e.compareDisks(c); err != nil {
			return err
		}
		if err := c.kernel(e.opts.Live); err != nil {
			return err
		}
		effects = c.asked
		p.undo.NoBootWait = slices.Concat(c.old.NoBootWait, c.next.NoBootWait)
	}
	p.undo.Effects = e.reversed(effects)
	p.undo.QueuedEffects = e.reversed(queued)
	for _, unit := range e.stopped {
		effects = append(effects, desired.Effect{Action: desired.Start, Unit: unit})
	}
	e.schedule(p, units, effects, queued)
	return nil
}

// unitStatus asks about the units named and those that the effects name. It is nil for a directory tree.
func (e *Engine) unitStatus(ctx context.Context, names []string, effects ...[]desired.Effect) (map[string]facts.UnitStatus, error) {
	if e.opts.Live == nil {
		return nil, nil
	}
	for _, effect := range slices.Concat(effects...) {
		if effect.Unit != "" {
			names = append(names, effect.Unit)
		}
	}
	units := map[string]facts.UnitStatus{}
	if names = slices.Compact(slices.Sorted(slices.Values(names))); len(names) == 0 {
		return units, nil
	}
	list, err := e.opts.Live.Units(ctx, names...)
	for i, u := range list {
		units[names[i]] = u
	}
	return units, err
}

func up(u facts.UnitStatus) bool { return u.Running() || u.Job == "start" }

// units decides what to start and stop.
func (c *comparison) units(status map[string]facts.UnitStatus) {
	ask := func(action desired.Action, unit string) {
		c.asked = append(c.asked, desired.Effect{Action: action, Unit: unit})
	}
	for _, u := range c.want.Units {
		if u.NoBootWait {
			c.next.NoBootWait = append(c.next.NoBootWait, u.Name)
		}
		switch start := status != nil && !up(status[u.Name]); {
		case u.Masked && up(status[u.Name]):
			ask(desired.Stop, u.Name)
		case u.Running:
			if start {
				ask(desired.Start, u.Name)
			}
			if start || c.hasFile(u.Name) || slices.Contains(c.old.Started, u.Name) {
				c.next.Started = append(c.next.Started, u.Name)
			}
		}
	}
	for _, name := range c.old.Started {
		switch {
		case slices.Contains(c.next.Started, name):
		case slices.Contains(c.kept.Started, name):
			c.next.Started = append(c.next.Started, name)
		case up(status[name]):
			ask(desired.Stop, name)
		}
	}
	for _, name := range c.kept.NoBootWait {
		if !slices.Contains(c.next.NoBootWait, name) {
			c.next.NoBootWait = append(c.next.NoBootWait, name)
		}
	}
}

// reversed returns the effects that take the given ones back, once the files are restored.
func (e *Engine) reversed(effects []desired.Effect) []desired.Effect {
	var back []desired.Effect
	for _, effect := range effects {
		switch effect.Action {
		case desired.Start:
			effect.Action = desired.Stop
		case desired.Stop:
			effect.Action = desired.Start
		}
		back = append(back, effect)
	}
	return e.ordered(back)
}

// ordered sorts effects and drops repeats. The services come last, so that they start on a finished machine.
func (e *Engine) ordered(effects []desired.Effect) []desired.Effect {
	rank := func(effect desired.Effect) int {
		switch service := e.serviceIndex(effect.Unit); {
		case effect.Action == desired.DaemonReload:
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
	p.effects = e.needed(e.ordered(effects), status)
	p.queued = e.needed(e.ordered(queued), status)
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
			crashed := u.Sub == "auto-restart" || u.Active == "failed"
			service := e.serviceIndex(effect.Unit)
			expected := service < 0 || e.expected(e.main.Services[service])
			running := u.Running() && !crashed || crashed && expected && !e.opts.Mode.AtBoot()
			keep = !also(desired.Stop) && (status == nil || running && !also(desired.Start))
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
