package facts

import (
	"slices"
	"strings"
)

// With returns the facts of the machine once these files are written.
func (f Facts) With(files ...File) Facts {
	if len(files) == 0 {
		return f
	}
	f.Files = slices.Concat(files, f.Files)
	slices.SortStableFunc(f.Files, func(a, b File) int { return strings.Compare(a.Path, b.Path) })
	f.Files = slices.CompactFunc(f.Files, func(a, b File) bool { return a.Path == b.Path })
	f.Existing = slices.Clone(f.Existing)
	for _, file := range files {
		f.Existing = append(f.Existing, file.Path)
	}
	slices.Sort(f.Existing)
	return f
}
