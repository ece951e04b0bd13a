package engine

import (
	"path"
	"slices"

	"github.com/nodeagent/nodeagent/internal/engine/state"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/paths"
)

const maskTarget = "/dev/null"

// unitLinks enables, disables and masks units the way systemctl does, so that all take part in the transaction.
func (c *comparison) unitLinks() error {
	for _, u := range c.want.Units {
		var err error
		switch {
		case u.Masked:
			// A mask that is found in place may be the image's own, so it never counts as delivered.
			err = c.own(desired.File{Path: desired.UnitDir + "/" + u.Name}, link(maskTarget))
			if err == nil && u.StartWhenUnmasked {
				c.startWhenDropped(u.Name)
			}
		case u.Disabled:
			err = c.disable(u)
		default:
			err = c.enable(u)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func enablingLinks(u desired.Unit) []string {
	dirs := slices.Clone(u.LinkedIn)
	if u.WantedBy != "" {
		dirs = append(dirs, u.WantedBy+".wants")
	}
	for i, dir := range dirs {
		dirs[i] = path.Join(desired.UnitDir, dir, u.Name)
	}
	return dirs
}

func (c *comparison) enable(u desired.Unit) error {
	file := desired.File{Path: desired.UnitDir + "/" + u.Name, Deliver: u.Deliver}
	target := file.Path
	if !c.hasFile(u.Name) {
		target = paths.VendorUnitDir + "/" + u.Name
		if err := c.unmask(file); err != nil {
			return err
		}
	}
	for _, file.Path = range enablingLinks(u) {
		_, have, err := c.view.find(file.Path, true, false)
		if err != nil {
			return err
		}
		if have.Kind != state.Link { // systemd goes by the link's name, so any link will do
			have = link(target)
			c.enabled = append(c.enabled, u.Name)
		}
		if err := c.own(file, link(string(have.Content))); err != nil {
			return err
		}
	}
	return nil
}

// disable takes away the links that came with the image. Their return starts the unit again.
func (c *comparison) disable(u desired.Unit) error {
	for _, name := range enablingLinks(u) {
		_, have, err := c.view.find(name, false, false)
		if err != nil {
			return err
		}
		if have.Kind == state.Link {
			c.asked = append(c.asked, desired.Effect{Action: desired.Stop, Unit: u.Name})
		}
		original := have
		if old, ok := c.owned[name]; ok {
			original = old.Original
		}
		if original.Kind != state.Link {
			continue
		}
		if err := c.own(desired.File{Path: name}, state.Entry{}); err != nil {
			return err
		}
		c.startWhenDropped(u.Name)
	}
	return nil
}

// startWhenDropped gives the ledger's newest entry an effect that follows only its removal.
func (c *comparison) startWhenDropped(unit string) {
	c.next.Files[len(c.next.Files)-1].Effects = []desired.Effect{{Action: desired.Start, Unit: unit}}
}

func (c *comparison) hasFile(unit string) bool {
	name := desired.UnitDir + "/" + unit
	return slices.ContainsFunc(c.want.Files, func(f desired.File) bool { return f.Path == name })
}

// unmask takes away a mask that came with the image.
func (c *comparison) unmask(file desired.File) error {
	_, original, err := c.view.find(file.Path, false, false)
	if old, ok := c.owned[file.Path]; ok {
		original = old.Original
	}
	if err != nil || !sameEntry(original, link(maskTarget)) {
		return err
	}
	return c.own(file, state.Entry{})
}
