// Package unitconf works out from a node's files how systemd will start a service, and which file decides
// each part of that. It also finds the process that runs now.
package unitconf

import (
	"maps"
	"os" //nolint:depguard // only for Expand, which does no I/O
	"path"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/format/envfile"
	"github.com/nodeagent/nodeagent/internal/format/kubeletflags"
	"github.com/nodeagent/nodeagent/internal/format/nodefiles"
	"github.com/nodeagent/nodeagent/internal/format/unitfile"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/facts"
)

// Value is a text with the file that sets it.
type Value struct{ Text, File string }

// Service is the [Service] section of a unit with its drop-ins.
type Service struct {
	// Files are in the order in which systemd reads them.
	Files []string

	last     map[string]Value
	env      map[string]Value
	envFiles []string
	unset    []Value
	cleared  string
}

// dirs are in rising precedence: a file shadows any earlier one of its name.
var dirs = []string{
	"/usr/lib/systemd/system", "/usr/local/lib/systemd/system", "/run/systemd/system", desired.UnitDir,
	"/run/systemd/system.control", desired.UnitDir + ".control",
}

// dropInPatterns is in rising precedence too. a-b.service has the drop-ins of service.d, a-.service.d and its own.
func dropInPatterns(name string) []string {
	var patterns []string
	kind := path.Ext(name)
	for _, dir := range dirs {
		patterns = append(patterns, dir+"/"+strings.TrimPrefix(kind, ".")+".d/*.conf")
	}
	for _, dir := range dirs {
		for i, c := range name {
			if c == '-' {
				patterns = append(patterns, dir+"/"+name[:i+1]+kind+".d/*.conf")
			}
		}
		patterns = append(patterns, dir+"/"+name+".d/*.conf")
	}
	return patterns
}

// Patterns lists what Files reads, for a feature's Needs.
func Patterns(name string) []string {
	patterns := dropInPatterns(name)
	for _, dir := range dirs {
		patterns = append(patterns, dir+"/"+name)
	}
	return patterns
}

// UnitOf returns the unit to which a file in the unit directory belongs.
func UnitOf(file string) string {
	name, _, _ := strings.Cut(strings.TrimPrefix(file, desired.UnitDir+"/"), ".d/")
	return name
}

// Files returns a unit's file and drop-ins, in the order in which systemd reads them.
func Files(root nodefiles.Reader, name string) []facts.File {
	dropIns := nodefiles.DropIns(root, dropInPatterns(name)...)
	for _, dir := range slices.Backward(dirs) {
		if content, err := root.ReadFile(dir + "/" + name); err == nil {
			return append([]facts.File{{Path: dir + "/" + name, Content: content}}, dropIns...)
		}
	}
	return dropIns
}

// Option is one assignment in a file of systemd's.
type Option struct {
	Section, Name string
	Value
}

// Options returns the files' assignments in order.
func Options(files ...facts.File) []Option {
	var all []Option
	for _, file := range files {
		for _, o := range unitfile.Parse(file.Content) {
			all = append(all, Option{o.Section, o.Name, Value{o.Value, file.Path}})
		}
	}
	return all
}

// Parse merges the files in the order given.
func Parse(files ...facts.File) Service {
	s := Merge(Options(files...))
	for _, file := range files {
		s.Files = append(s.Files, file.Path)
	}
	return s
}

// Merge is Parse for files that have been read already. It leaves Files empty.
func Merge(options []Option) Service {
	s := Service{last: map[string]Value{}, env: map[string]Value{}}
	for _, o := range options {
		if o.Section == "Service" {
			s.set(o.Name, o.Value)
		}
	}
	return s
}

func (s *Service) set(name string, v Value) {
	s.last[name] = v
	switch {
	case name == "Environment" && v.Text == "":
		clear(s.env)
		s.cleared = v.File
	case name == "Environment":
		for _, assignment := range kubeletflags.Split(v.Text) {
			variable, text, _ := strings.Cut(assignment, "=")
			s.env[variable] = Value{text, v.File}
		}
	case name == "EnvironmentFile" && v.Text == "":
		s.envFiles = nil
		s.cleared = v.File
	case name == "EnvironmentFile":
		s.envFiles = append(s.envFiles, strings.TrimPrefix(v.Text, "-"))
	case name == "UnsetEnvironment" && v.Text == "":
		s.unset = nil
	case name == "UnsetEnvironment":
		s.unset = append(s.unset, v)
	}
}

// Get returns the last assignment to an option, or the zero Value.
func (s Service) Get(name string) Value { return s.last[name] }

// ClearedBy returns the last file that empties Environment or EnvironmentFile, or "".
func (s Service) ClearedBy() string { return s.cleared }

// EnvironmentFiles returns the paths and patterns that the service reads, in order.
func (s Service) EnvironmentFiles() []string { return s.envFiles }

// Variable returns what the option Environment gives a variable, or the zero Value.
func (s Service) Variable(name string) Value { return s.env[name] }

// Environment returns the service's variables. Any environment file beats the option Environment. Each of
// planned takes the place of the file at its path.
func (s Service) Environment(root nodefiles.Reader, planned ...facts.File) map[string]Value {
	env := maps.Clone(s.env)
	for _, pattern := range s.envFiles {
		names := []string{pattern}
		if strings.Contains(pattern, "*") {
			names, _ = root.Glob(pattern)
		}
		for _, name := range names {
			content, _ := root.ReadFile(name)
			if i := slices.IndexFunc(planned, func(f facts.File) bool { return f.Path == name }); i >= 0 {
				content = planned[i].Content
			}
			for _, v := range envfile.Parse(content) {
				env[v.Name] = Value{v.Value, name}
			}
		}
	}
	for _, list := range s.unset {
		for _, word := range kubeletflags.Split(list.Text) {
			if name, text, only := strings.Cut(word, "="); !only || env[name].Text == text {
				env[name] = Value{File: list.File}
			}
		}
	}
	return env
}

// Command returns the words of ExecStart with the variables put in. Each has the file that it came from.
func (s Service) Command(env map[string]Value) []Value {
	start := s.Get("ExecStart")
	var words []Value
	for _, word := range kubeletflags.Split(start.Text) {
		if name, ok := strings.CutPrefix(word, "$"); ok && !strings.HasPrefix(name, "{") {
			for _, part := range kubeletflags.Split(env[name].Text) {
				words = append(words, Value{part, env[name].File})
			}
			continue
		}
		v := Value{word, start.File}
		if strings.Contains(word, "${") {
			v.Text = os.Expand(word, func(name string) string {
				if env[name].File != "" {
					v.File = env[name].File
				}
				return env[name].Text
			})
		}
		words = append(words, v)
	}
	return words
}
