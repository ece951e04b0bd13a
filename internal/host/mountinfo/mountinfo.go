// Package mountinfo reads the kernel's table of mounts.
package mountinfo

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/nodeagent/nodeagent/internal/host/tree"
)

const file = "/proc/self/mountinfo"

// Mount is one mounted filesystem.
type Mount struct {
	// Number is the device's, as "major:minor".
	Number string
	Point  string
	Source string
}

// Read returns the mounts in the kernel's order, in which a later one hides an earlier one at the same point.
func Read(root tree.Root) ([]Mount, error) {
	data, err := root.ReadFile(file)
	if err != nil {
		return nil, err
	}
	return parse(string(data))
}

func parse(table string) ([]Mount, error) {
	var mounts []Mount
	for line := range strings.Lines(table) {
		// A varying number of optional fields ends with "-". The source may be empty, so split at every space.
		fields := strings.Split(strings.TrimSuffix(line, "\n"), " ")
		dash := slices.Index(fields, "-")
		if dash < 6 || len(fields) < dash+3 {
			return nil, fmt.Errorf("%s: line %d does not describe a mount", file, len(mounts)+1)
		}
		mounts = append(mounts, Mount{Number: fields[2], Point: unescape(fields[4]), Source: unescape(fields[dash+2])})
	}
	return mounts, nil
}

// unescape undoes the octal escapes, such as \040 for a space.
func unescape(s string) string {
	if !strings.Contains(s, `\`) {
		return s
	}
	var out []byte
	for i := 0; i < len(s); i++ {
		c := s[i]
		if c == '\\' && i+4 <= len(s) {
			if n, err := strconv.ParseUint(s[i+1:i+4], 8, 8); err == nil {
				c, i = byte(n), i+3
			}
		}
		out = append(out, c)
	}
	return string(out)
}
