package override

import "slices"

// Covers reports whether Find knows who else could defeat a file at this path.
func Covers(name string) bool {
	return slices.ContainsFunc(kinds(), func(k kind) bool { return k.has(name) })
}
