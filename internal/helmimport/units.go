package helmimport

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/config"
	"github.com/nodeagent/nodeagent/internal/feature/units"
	"github.com/nodeagent/nodeagent/internal/format/shell"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/paths"
	"github.com/nodeagent/nodeagent/internal/model/redact"
)

const additionalConfig = "ignition.containerLinuxConfig.additionalConfig"

// chartUnit is all the entries of one name, merged as Ignition merges them.
type chartUnit struct {
	units.Unit
	masked bool
	// entry is the last of them.
	entry value
	// why is set if it stays in the manifests.
	why string
}

func (u *chartUnit) text() string {
	texts := slices.Collect(maps.Values(u.DropIns))
	if u.Content != nil {
		texts = append(texts, *u.Content)
	}
	return strings.Join(texts, "\n")
}

// units returns the text of those that stay in the manifests and may start before nodeagent.
func (c *converter) units() (staying string) {
	all := map[string]*chartUnit{}
	for _, item := range c.listed(additionalConfig + ".systemd.units") {
		name := item.at("name").text()
		if all[name] == nil {
			all[name] = &chartUnit{}
		}
		all[name].merge(name, item)
	}
	names := slices.Sorted(maps.Keys(all))
	// A unit that stays keeps those that it names there too, so each new one starts the search again.
	for before, again := c.config, true; again; {
		c.config = before
		again = false
		for _, name := range names {
			if u := all[name]; u.why == "" {
				u.why = c.carryUnit(name, all)
				again = again || u.why != ""
			}
		}
	}
	for _, name := range names {
		u := all[name]
		if u.why == "" {
			c.noteUnit(name, u)
			continue
		}
		u.entry.stays(name + ": " + u.why)
		if name != paths.KubeadmUnit {
			staying += u.text() + "\n"
		}
	}
	return staying
}

// carryUnit returns why it could not, or "".
func (c *converter) carryUnit(name string, all map[string]*chartUnit) (why string) {
	for _, other := range slices.Sorted(maps.Keys(all)) {
		if u := all[other]; u.why != "" && all[name].Content != nil && shell.Mentions(u.text(), name) {
			return other + " stays there, and needs it when the boot is planned"
		}
	}
	u := all[name]
	if u.masked {
		return c.try(func(out *config.NodeConfig) { put(&out.Hardening.MaskUnits, name, true) })
	}
	unit := u.Unit
	if unit.Content != nil && !strings.Contains(*unit.Content, "\nWantedBy=") {
		unit.Enabled = nil // it has had no effect
	}
	carry := func(out *config.NodeConfig) { put(&out.Units, name, unit) }
	if why = c.try(carry); why != "" && unit.Content == nil && len(unit.DropIns) > 0 {
		unit.Enabled = nil // the switch of a unit such as containerd's stays in the manifests
		return c.try(carry)
	}
	return why
}

func (c *converter) noteUnit(name string, u *chartUnit) {
	c.from(u.entry, "units", name)
	c.from(u.entry, "hardening", "maskUnits", name)
	if unit := c.config.Units[name]; unit.Content == nil && unit.Enabled != nil && *unit.Enabled {
		u.entry.report(diag.Note, "", "a node whose image lacks %s no longer joins; Ignition passed over it", name)
	}
	if text := u.text(); !u.masked && redact.New().Own(text) != text {
		u.entry.report(diag.Warning, "move it to a file with a secret, and name that in EnvironmentFile=",
			"%s seems to hold a credential, which is now in the config as plain text", name)
	}
}

func (u *chartUnit) merge(name string, item value) {
	u.entry = item
	if enabled := item.at("enabled"); enabled.node.IsSet() {
		u.Enabled = new(enabled.enabled())
	}
	if mask := item.at("mask"); mask.node.IsSet() {
		u.masked = mask.enabled()
	}
	for _, dropIn := range item.at("dropins").items() {
		dropInName := dropIn.at("name").text()
		if text := strings.TrimSpace(dropIn.at("contents").text()); text != "" {
			put(&u.DropIns, dropInName, text+"\n")
		}
	}
	contents := item.at("contents")
	if !isEmpty(contents.node) {
		u.Content = new(unitText(contents))
	}
	isEarlyTarget := func(unit string) bool { return path.Ext(unit) == ".target" && unit != "multi-user.target" }
	defaults := contents.at("unit.defaultDependencies")
	switch {
	case name == paths.KubeadmUnit:
		u.why = "it belongs to kubeadm"
	case strings.Contains(contents.at("service.additionalFields").text(), "{{"):
		u.why = "its additionalFields are a template, which cannot be run here"
	case contents.at("mount").node.IsSet():
		u.why = "a mount has to be there before nodeagent runs, unless it is one of disks.data"
	case defaults.node.IsSet() && !defaults.enabled(), slices.ContainsFunc(strings.Fields(strings.Join(contents.at("unit.before").texts(), " ")), isEarlyTarget):
		u.why = "it starts earlier in the boot than nodeagent"
	}
}

// unitText writes a unit as the chart's template does, line for line.
func unitText(contents value) string {
	var lines []string
	var section value
	open := func(key, header string) bool {
		section = contents.at(key)
		if isEmpty(section.node) {
			return false
		}
		lines = append(lines, header)
		return true
	}
	// Each option's key is its name with a small first letter.
	key := func(option string) value { return section.at(strings.ToLower(option[:1]) + option[1:]) }
	always := func(options ...string) {
		for _, option := range options {
			lines = append(lines, option+"="+key(option).text())
		}
	}
	ifSet := func(option string) {
		if key(option).text() != "" {
			always(option)
		}
	}
	each := func(options ...string) {
		for _, option := range options {
			for _, text := range key(option).texts() {
				lines = append(lines, option+"="+text)
			}
		}
	}

	if open("unit", "[Unit]") {
		always("Description")
		if defaults := key("DefaultDependencies"); defaults.enabled() {
			lines = append(lines, "DefaultDependencies=yes")
		} else if defaults.node.IsSet() {
			lines = append(lines, "DefaultDependencies=no")
		}
		each("After", "Before", "PartOf", "Requires", "Upholds", "Wants")
		ifSet("BindsTo")
	}
	if open("service", "[Service]") {
		each("Environment", "EnvironmentFile")
		always("Type", "RemainAfterExit")
		ifSet("Restart")
		each("ExecStart")
		if more := section.at("additionalFields").text(); more != "" {
			lines = append(lines, more)
		}
	}
	if open("mount", "[Mount]") {
		always("What", "Where")
		ifSet("Type")
	}
	if open("install", "[Install]") {
		each("WantedBy")
	}
	return strings.TrimRight(strings.Join(lines, "\n"), "\n") + "\n"
}
