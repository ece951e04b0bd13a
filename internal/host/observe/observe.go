// Package observe reads the live state of the running node, and changes none of it.
package observe

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nodeagent/nodeagent/internal/format/charset"
	"github.com/nodeagent/nodeagent/internal/format/quantity"
	"github.com/nodeagent/nodeagent/internal/format/sysctlconf"
	"github.com/nodeagent/nodeagent/internal/host/command"
	"github.com/nodeagent/nodeagent/internal/host/cri"
	"github.com/nodeagent/nodeagent/internal/host/localdisk"
	"github.com/nodeagent/nodeagent/internal/host/mountinfo"
	"github.com/nodeagent/nodeagent/internal/host/sdbus"
	"github.com/nodeagent/nodeagent/internal/host/swapfile"
	"github.com/nodeagent/nodeagent/internal/host/tree"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

const toolTimeout = 10 * time.Second

// Observer implements facts.Observer for this machine.
type Observer struct {
	root     tree.Root
	bus      *sdbus.Bus
	run      command.Runner
	criReady func(context.Context) error
}

var _ facts.Observer = (*Observer)(nil)

// New returns an observer that connects to systemd when it first needs to.
func New() *Observer { return Sharing(sdbus.New()) }

// Sharing is New for a caller that talks to systemd too. Close closes the bus.
func Sharing(bus *sdbus.Bus) *Observer {
	return &Observer{
		root:     tree.New("/"),
		bus:      bus,
		run:      command.Run,
		criReady: func(ctx context.Context) error { return cri.Ready(ctx, cri.Socket) },
	}
}

// Close drops the connection to systemd, if there is one.
func (o *Observer) Close() { o.bus.Close() }

// SysctlFile returns the kernel's file for a setting. desired.SwapSize has none.
func SysctlFile(key string) (string, error) {
	switch pageBytes := desired.PoolPageBytes(key); {
	case key == desired.SELinuxEnforce:
		return "/sys/fs/selinux/enforce", nil
	case key == desired.TransparentHugePages:
		return "/sys/kernel/mm/transparent_hugepage/enabled", nil
	case pageBytes > 0:
		return fmt.Sprintf("/sys/kernel/mm/hugepages/hugepages-%dkB/nr_hugepages", pageBytes>>10), nil
	}
	return sysctlconf.ProcFile(key)
}

// Sysctl takes the key in either of sysctl.d's forms.
func (o *Observer) Sysctl(key string) (string, error) {
	if key == desired.SwapSize {
		return o.swapSize()
	}
	file, err := SysctlFile(key)
	if err != nil {
		return "", &fault.Error{Code: fault.Sysctl, Err: err}
	}
	value, err := o.root.ReadFile(file)
	if err != nil {
		return "", fault.New(fault.Sysctl, "cannot read sysctl %s: %w", key, err)
	}
	text := charset.Collapse(string(value))
	if key == desired.TransparentHugePages { // the file lists every mode, as in "always [madvise] never"
		_, text, _ = strings.Cut(text, "[")
		text, _, _ = strings.Cut(text, "]")
	}
	return text, nil
}

func (o *Observer) swapSize() (string, error) {
	file, err := swapfile.Read(o.root)
	if err != nil {
		return "", fault.New(fault.Swap, "cannot read the state of %s: %w", desired.SwapFile, err)
	}
	if file.Exists && !file.On {
		return quantity.FormatBytes(file.Bytes) + desired.SwapOff, nil
	}
	return quantity.FormatBytes(file.Bytes), nil
}

// ModuleLoaded treats dashes and underscores alike, as modprobe does.
func (o *Observer) ModuleLoaded(name string) bool {
	canonical := func(name string) string { return strings.ReplaceAll(name, "-", "_") }
	name = canonical(name)
	if o.root.Exists("/sys/module/" + name) {
		return true
	}
	// A built-in module is in /sys only if it has parameters or a version.
	release, _ := o.Sysctl("kernel.osrelease")
	builtIn, _ := o.root.ReadFile("/lib/modules/" + release + "/modules.builtin")
	for file := range strings.FieldsSeq(string(builtIn)) {
		if canonical(strings.TrimSuffix(path.Base(file), ".ko")) == name {
			return true
		}
	}
	return false
}

// Units reports each unit under the name by which it was asked for, even an alias.
func (o *Observer) Units(ctx context.Context, names ...string) ([]facts.UnitStatus, error) {
	if len(names) == 0 {
		return nil, nil
	}
	units, err := o.bus.Units(ctx, names...)
	if err != nil {
		return nil, err
	}
	statuses := make([]facts.UnitStatus, len(units))
	for i, u := range units {
		statuses[i] = facts.UnitStatus{Name: names[i], Load: u.LoadState, Active: u.ActiveState, Sub: u.SubState, Job: u.JobType}
	}
	return statuses, nil
}

// Mounted follows symlinks in dir, and also sees a bind mount from the same filesystem.
func (o *Observer) Mounted(dir string) (bool, error) {
	resolved, err := o.root.Resolve(dir)
	var mounts []mountinfo.Mount
	if err == nil {
		mounts, err = mountinfo.Read(o.root)
	}
	if err != nil {
		return false, fault.New(fault.IO, "cannot tell whether %s is mounted: %w", dir, err)
	}
	return slices.ContainsFunc(mounts, func(m mountinfo.Mount) bool { return m.Point == resolved }), nil
}

// LocalDisks reads sysfs and the mount table, and never a disk.
func (o *Observer) LocalDisks() (facts.LocalDisks, error) {
	var found facts.LocalDisks
	mounts, err := mountinfo.Read(o.root)
	if err == nil {
		found, err = localdisk.Read(o.root, mounts)
	}
	if err != nil {
		return found, fault.New(fault.FactsUnknown, "cannot list the local disks: %w", err)
	}
	return found, nil
}

// Logs returns nothing when the journal cannot be read: they only ever add to another failure's report.
func (o *Observer) Logs(ctx context.Context, unit string, lines int) []string {
	if lines <= 0 {
		return nil
	}
	out, _ := o.run(ctx, toolTimeout, "journalctl", "--boot", "--quiet", "--no-pager", "--output=cat",
		"--unit="+unit, "--lines="+strconv.Itoa(lines+stackLines))
	logs := withoutStacks(splitLines(out))
	return logs[max(0, len(logs)-lines):] // one entry may have many lines
}

// AuditRules returns nothing for a kernel without rules.
func (o *Observer) AuditRules(ctx context.Context) ([]string, error) {
	out, err := o.run(ctx, toolTimeout, "auditctl", "-l")
	if err != nil {
		return nil, fault.New(fault.Audit, "cannot list the audit rules: %w", err)
	}
	return slices.DeleteFunc(splitLines(out), func(line string) bool { return line == "No rules" }), nil
}

// AuditEnabled counts rules that are locked as enabled too.
func (o *Observer) AuditEnabled(ctx context.Context) (bool, error) {
	out, err := o.run(ctx, toolTimeout, "auditctl", "-s")
	if err != nil {
		return false, fault.New(fault.Audit, "cannot read the audit status: %w", err)
	}
	return !slices.Contains(splitLines(out), "enabled 0"), nil
}

func splitLines(out []byte) []string {
	return strings.FieldsFunc(string(out), func(r rune) bool { return r == '\n' })
}
