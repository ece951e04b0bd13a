package tree

import "path"

// Walk returns all that is not a directory below dir, hidden files included. It follows no link below dir,
// and passes over a directory that it cannot list.
func (r Root) Walk(dir string) []string {
	var names []string
	entries, _ := r.ReadDir(dir)
	for _, e := range entries {
		if name := path.Join(dir, e.Name()); e.IsDir() {
			names = append(names, r.Walk(name)...)
		} else {
			names = append(names, name)
		}
	}
	return names
}
