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

// recount has the kubelet count huge pages and swap again.
var recount = desired.Effect{Action: desired.Restart, Unit: desired.Kubelet}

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
		original[desired.Identity(s.Key)] = s.Value
	}
	for _, s := range c.want.Sysctls {
		have, known, err := c.sysctl(live, s)
		if err != nil {
			return err
		}
		if value, ok := original[desired.Identity(s.Key)]; ok {
			have = value
			known = true
		}
		if known && !s.Floor && s.Key != desired.SwapSize {
			c.next.Sysctls = append(c.next.Sysctls, state.Setting{Key: s.Key, Value: have})
		}
		delete(original, desired.Identity(s.Key))
	}
	for _, s := range c.old.Sysctls {
		switch _, dropped := original[desired.Identity(s.Key)]; {
		case !dropped:
		case slices.ContainsFunc(c.kept.Sysctls, func(kept state.Setting) bool { return kept.Key == s.Key }):
			c.next.Sysctls = append(c.next.Sysctls, s)
		default:
			if _, _, err := c.sysctl(live, desired.Sysctl{Key: s.Key, Value: s.Value, Optional: true}); err != nil {
				return err
			}
		}
	}
	if slices.ContainsFunc(c.sysctls, desired.Sysctl.IsCapacity) {
		c.asked = append(c.asked, recount)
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
		return "", false, fault.New(fault.Sysctl, "this kernel has no %s", nameOf(s))
	case err == nil && satisfied(s, have):
		return have, true, nil
	case err == nil:
		p.undo.Sysctls = append(p.undo.Sysctls, state.Setting{Key: s.Key, Value: have})
	}
	if s.IsPool() && pages(s.Value) < pages(have) {
		p.sysctls = slices.Insert(p.sysctls, 0, s) // what it frees may be needed by another pool, or to empty the swap
	} else {
		p.sysctls = append(p.sysctls, s)
	}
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
	moved := false
	for _, s := range p.sysctls {
		var err error
		changed := true
		if s.IsPool() {
			changed, err = e.sizePool(ctx, s)
		} else {
			err = e.opts.Live.SetSysctl(s.Key, s.Value)
		}
		moved = moved || changed && s.IsCapacity()
		switch {
		case err == nil, s.Optional && errors.Is(err, fs.ErrNotExist):
		case s.BestEffort:
			e.warn(err)
		default:
			return err
		}
	}
	// Asking in vain for pages that the kernel lacks must not restart the kubelet with each apply.
	if !moved && len(p.view.steps) == 0 && slices.ContainsFunc(p.sysctls, desired.Sysctl.IsPool) {
		isRecount := func(effect desired.Effect) bool { return effect == recount }
		p.effects = slices.DeleteFunc(p.effects, isRecount)
		p.Effects = slices.DeleteFunc(p.Effects, isRecount)
	}
	return nil
}

// sizePool sets a number of huge pages, and reports whether the pool changed. Another number than was asked for is
// only a warning: undoing the change would not help, and the next boot may well find the memory.
func (e *Engine) sizePool(ctx context.Context, s desired.Sysctl) (changed bool, err error) {
	// The kernel gives up without an error at any signal, and at the first page that it cannot free memory for.
	const attempts = 5
	live := e.opts.Live
	have, err := live.Sysctl(s.Key)
	for i := 0; i < attempts && err == nil && pages(have) != pages(s.Value); i++ {
		before := have
		if err = fault.FromContext(ctx, "setting "+nameOf(s)); err == nil {
			err = live.SetSysctl(s.Key, s.Value)
		}
		if err == nil {
			have, err = live.Sysctl(s.Key)
		}
		if have == before {
			break
		}
		changed = true
	}
	switch {
	case err != nil:
	case pages(have) < pages(s.Value):
		e.warn(fault.New(fault.HugePages, "%s: the kernel granted only %s of %d pages, so the Node has fewer than predicted; a reboot may find the rest",
			nameOf(s), have, pages(s.Value)))
	case pages(have) > pages(s.Value):
		e.warn(fault.New(fault.HugePages, "%s: %s pages stay instead of %d, until the pods that use them end", nameOf(s), have, pages(s.Value)))
	}
	return changed, err
}

// pages reads a number as the kernel does: the first word, in C's notation.
func pages(value string) (n int64) {
	_, _ = fmt.Sscan(value, &n) // hardening has refused other values
	return n
}

func nameOf(s desired.Sysctl) string {
	c := change.OfSysctl(s, "")
	if c.Kind == change.Sysctl {
		return "sysctl " + c.Name
	}
	return c.Name
}
