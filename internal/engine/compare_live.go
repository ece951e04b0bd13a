package engine

import (
	"context"
	"maps"
	"slices"

	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/facts"
)

// compareLive adds what does not live in the filesystem.
func (e *Engine) compareLive(ctx context.Context, p *Plan, parts []*comparison) error {
	var names []string
	var asked []desired.Effect
	for _, c := range parts {
		if e.opts.Live != nil { // nothing carries them out in a directory tree, whose plan would never be empty
			c.asked = append(c.asked, c.want.Due...)
		}
		asked = append(asked, c.asked...)
		names = append(names, c.old.Started...)
		for _, u := range c.want.Units {
			if u.Masked || u.Running || u.Custom {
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
		c.units(units, e.opts.Mode)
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
		if _, known := units[recount.Unit]; !known && slices.Contains(c.asked, recount) {
			more, err := e.unitStatus(ctx, []string{recount.Unit})
			if err != nil {
				return err
			}
			maps.Copy(units, more)
		}
		effects = c.asked
		p.undo.NoBootWait = slices.Concat(c.old.NoBootWait, c.next.NoBootWait)
	}
	p.undo.Effects = e.reversed(effects, units)
	p.undo.QueuedEffects = e.reversed(queued, nil)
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
func (c *comparison) units(status map[string]facts.UnitStatus, mode Mode) {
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
		case u.Custom && !u.Disabled:
			c.custom = append(c.custom, u.Name)
			changed := slices.Contains(c.enabled, u.Name) || slices.Contains(c.asked, desired.Effect{Action: desired.Restart, Unit: u.Name})
			// A boot has just tried a unit that has failed.
			if start = start && (u.Running || changed || status[u.Name].Active == "failed" && !mode.AtBoot()); start {
				ask(desired.Start, u.Name)
			}
			if start || slices.Contains(c.old.Started, u.Name) {
				c.next.Started = append(c.next.Started, u.Name)
			}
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
		case up(status[name]) || status[name].Active == "failed":
			ask(desired.Stop, name)
		}
	}
	for _, name := range c.kept.NoBootWait {
		if !slices.Contains(c.next.NoBootWait, name) {
			c.next.NoBootWait = append(c.next.NoBootWait, name)
		}
	}
}
