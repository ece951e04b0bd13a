package nodefiles

import (
	"maps"
	"path"
	"slices"

	"github.com/nodeagent/nodeagent/internal/model/facts"
)

// SearchPath returns the places in which systemd's tools and modprobe look for a pattern such as
// sysctl.d/*.conf, in rising precedence.
func SearchPath(pattern string) []string {
	return []string{"/usr/lib/" + pattern, "/usr/local/lib/" + pattern, "/run/" + pattern, "/etc/" + pattern}
}

// DropIns returns the matching files in the order of their names. A file hides those of its name that an earlier
// pattern matches.
func DropIns(root Reader, patterns ...string) []facts.File {
	byName := map[string]string{}
	for _, pattern := range patterns {
		matches, _ := root.Glob(pattern)
		for _, file := range matches {
			if name := path.Base(file); name[0] != '.' {
				byName[name] = file
			}
		}
	}
	var files []facts.File
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		content, _ := root.ReadFile(byName[name]) // a link to /dev/null is empty
		files = append(files, facts.File{Path: byName[name], Content: content})
	}
	return files
}
