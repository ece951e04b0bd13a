// Package modprobeconf reads the files in modprobe.d.
package modprobeconf

import (
	"path"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/format/nodefiles"
)

// Canonical returns a module's name as the kernel spells it, which does not tell dashes from underscores.
func Canonical(name string) string { return strings.ReplaceAll(name, "-", "_") }

// Line is a command, such as install, for a module or a pattern of modules.
type Line struct {
	Command, Module string
	Args            []string
	File            string
	Number          int
}

// Loads reports whether the line is an install command that goes on to load a module.
func (l Line) Loads() bool {
	return l.Command == "install" && slices.ContainsFunc(l.Args, func(arg string) bool {
		return strings.Contains(arg, "modprobe") || strings.Contains(arg, "insmod")
	})
}

// HasSoftdep reports whether the line has another module loaded before or after this one.
func (l Line) HasSoftdep() bool {
	return l.Command == "softdep" && slices.ContainsFunc(l.Args, func(arg string) bool { return arg != "pre:" && arg != "post:" })
}

// Config holds the lines of all files, in the order in which modprobe reads them.
type Config []Line

// Load reads a node's files.
func Load(root nodefiles.Reader) Config {
	var all Config
	for _, file := range nodefiles.DropIns(root, nodefiles.SearchPath("modprobe.d/*.conf")...) {
		var continued []string
		for i, text := range strings.Split(string(file.Content), "\n") {
			text, goesOn := strings.CutSuffix(text, `\`)
			if continued = append(continued, text); goesOn {
				continue
			}
			if words := strings.Fields(strings.Join(continued, "")); len(words) > 1 && words[0][0] != '#' {
				all = append(all, Line{Command: words[0], Module: Canonical(words[1]), Args: words[2:], File: file.Path, Number: i + 2 - len(continued)})
			}
			continued = nil
		}
	}
	return all
}

// First returns the line that decides an install or a softdep of a module.
func (c Config) First(command, module string) (Line, bool) {
	for _, l := range c {
		if matches, _ := path.Match(l.Module, Canonical(module)); matches && l.Command == command && len(l.Args) > 0 {
			return l, true
		}
	}
	return Line{}, false
}
