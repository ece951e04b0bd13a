package kubeletapi

import "strings"

// Paths lists the fields of every known release. In a path, * is any key of a map, and [] any item of a list.
func Paths() []string {
	var paths []string
	for _, f := range fields {
		steps := strings.Split(f.path, ".")
		for i := len(steps) - 1; i > 0; i-- {
			if parent, _ := findField(strings.Join(steps[:i], ".")); parent.kind == kindList {
				steps[i] = "[]"
			}
		}
		paths = append(paths, strings.Join(steps, "."))
	}
	return paths
}
