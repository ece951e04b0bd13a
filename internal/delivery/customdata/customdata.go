// Package customdata measures a VM's custom data, and holds the limits that Azure and Cluster API put on it.
package customdata

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Max is Azure's limit, before base64.
const Max = 65535

// The limits in Cluster API's CRDs.
const (
	MaxFileContent = 10240
	MaxFiles       = 200
)

// ShrinkHint is the remedy for all of them.
const ShrinkHint = "keep only the certificates that are needed, or bake large files into the image"

// Size is the room that something takes in custom data.
type Size struct {
	Total int
	Parts []Part
}

// Add counts one more part.
func (s *Size) Add(name string, size int) {
	s.Total += size
	s.Parts = append(s.Parts, Part{name, size})
}

// Part is a file, or another thing that takes room.
type Part struct {
	Name string
	Size int
}

// Largest names the three largest parts.
func Largest(parts []Part) string {
	parts = slices.SortedStableFunc(slices.Values(parts), func(a, b Part) int { return cmp.Compare(b.Size, a.Size) })
	var names []string
	for _, p := range parts[:min(len(parts), 3)] {
		names = append(names, fmt.Sprintf("%s (%d)", p.Name, p.Size))
	}
	return strings.Join(names, ", ")
}

// PercentEncodedSize is the size of a file in Cluster API's Ignition config, whatever its encoding in the object.
func PercentEncodedSize(content []byte) int {
	size := len(content)
	for _, c := range content {
		plain := 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9'
		if !plain && strings.IndexByte("-_.!~*'()", c) < 0 {
			size += 2
		}
	}
	return size
}

// IndentedSize is the size of a file's text in Cluster API's cloud-config, which indents each line by six spaces.
func IndentedSize(text []byte) int { return len(text) + 6*(bytes.Count(text, []byte("\n"))+1) }
