// Package chronyconf reads chrony's config, with the files that it includes.
package chronyconf

import (
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/format/nodefiles"
)

// Main is the file with which chronyd starts on Flatcar and on Debian.
const Main = "/etc/chrony/chrony.conf"

// maxDepth is chronyd's own limit.
const maxDepth = 10

// Directive is one line. Its name is in lower case, since chronyd takes either.
type Directive struct {
	Name string
	Args []string
	File string
	Line int
}

// IsSource reports whether the directive names a source of time. Its first argument says which.
func (d Directive) IsSource() bool {
	return slices.Contains([]string{"server", "pool", "peer", "refclock"}, d.Name) && len(d.Args) > 0
}

// Load returns the directives of a file and of all that it includes, in order.
func Load(root nodefiles.Reader, file string) []Directive { return load(root, file, nil) }

func load(root nodefiles.Reader, file string, within []string) []Directive {
	if len(within) > maxDepth || slices.Contains(within, file) {
		return nil
	}
	content, _ := root.ReadFile(file) // a missing file has no directives
	var all []Directive
	for i, line := range strings.Split(string(content), "\n") {
		words := strings.Fields(line)
		if len(words) == 0 || strings.ContainsAny(words[0][:1], "!;#%") {
			continue
		}
		d := Directive{Name: strings.ToLower(words[0]), Args: words[1:], File: file, Line: i + 1}
		all = append(all, d)
		for _, name := range d.includes(root) {
			all = append(all, load(root, name, append(within, file))...)
		}
	}
	return all
}

func (d Directive) includes(root nodefiles.Reader) (names []string) {
	ending, isDir := map[string]string{"confdir": "/*.conf", "sourcedir": "/*.sources"}[d.Name]
	switch {
	case isDir:
		// Of two files with one name, that in the earlier directory counts.
		var patterns []string
		for _, dir := range slices.Backward(d.Args) {
			patterns = append(patterns, strings.TrimRight(dir, "/")+ending)
		}
		for _, f := range nodefiles.DropIns(root, patterns...) {
			names = append(names, f.Path)
		}
	case d.Name == "include" && len(d.Args) == 1:
		names, _ = root.Glob(d.Args[0])
	}
	return names
}
