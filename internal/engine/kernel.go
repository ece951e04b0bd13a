package engine

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"

	"github.com/nodeagent/nodeagent/internal/engine/state"
	"github.com/nodeagent/nodeagent/internal/format/charset"
	"github.com/nodeagent/nodeagent/internal/model/change"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

// kernel compares modules and sysctls.
func (c *comparison) kernel(live Actuator) error {
	if live == nil {
		c.next.Sysctls = c.old.Sysctls
		return nil
	}
	for _, name := range c.want.Modules {
		if !live.ModuleLoaded(name) {
			c.modules = append(c.modules, name)
			c.Changes = append(c.Changes, change.Change{Action: change.Load, Kind: change.Module, Name: name})
			c.undo.Stays = append(c.undo.Stays, fmt.Sprintf("the kernel module %s stays loaded until the next boot", name))
		}
	}
	original := make(map[string]string, len(c.old.Sysctls))
	for _, s := range c.old.Sysctls {
		original[s.Key] = s.Value
	}
	for _, s := range c.want.Sysctls {
		have, known, err := c.sysctl(live, s)
		if err != nil {
			return err
		}
		if value, ok := original[s.Key]; ok {
			have = value
			known = true
		}
		if known && !s.Floor {
			c.next.Sysctls = append(c.next.Sysctls, state.Setting{Key: s.Key, Value: have})
		}
		delete(original, s.Key)
	}
	for _, s := range c.old.Sysctls {
		switch _, dropped := original[s.Key]; {
		case !dropped:
		case slices.ContainsFunc(c.kept.Sysctls, func(kept state.Setting) bool { return kept.Key == s.Key }):
			c.next.Sysctls = append(c.next.Sysctls, s)
		default:
			if _, _, err := c.sysctl(live, desired.Sysctl{Key: s.Key, Value: s.Value, Optional: true}); err != nil {
				return err
			}
		}
	}
	return nil
}

// sysctl plans one setting, and returns its present value where that can be read.
func (p *Plan) sysctl(live facts.Observer, s desired.Sysctl) (have string, known bool, err error) {
	have, err = live.Sysctl(s.Key)
	switch missing := errors.Is(err, fs.ErrNotExist) && len(p.modules) == 0; {
	case missing && s.Optional:
		return "", false, nil
	case missing:
		return "", false, fault.New(fault.Sysctl, "this kernel has no sysctl %s", s.Key)
	case err == nil && satisfied(s, have):
		return have, true, nil
	case err == nil:
		p.undo.Sysctls = append(p.undo.Sysctls, state.Setting{Key: s.Key, Value: have})
	}
	p.sysctls = append(p.sysctls, s)
	p.Changes = append(p.Changes, change.OfSysctl(s, have))
	return have, err == nil, nil
}

func satisfied(s desired.Sysctl, have string) bool {
	if s.Floor {
		floor, floorErr := strconv.ParseUint(s.Value, 10, 64)
		n, err := strconv.ParseUint(have, 10, 64)
		return floorErr == nil && err == nil && n >= floor
	}
	return have == charset.Collapse(s.Value)
}

// actuateKernel loads the plan's modules, and sets its sysctls.
func (e *Engine) actuateKernel(ctx context.Context, p *Plan) error {
	if err := e.opts.Live.LoadModules(ctx, p.modules...); err != nil {
		return err
	}
	for _, s := range p.sysctls {
		if err := e.opts.Live.SetSysctl(s.Key, s.Value); err != nil && (!s.Optional || !errors.Is(err, fs.ErrNotExist)) {
			return err
		}
	}
	return nil
}
