package facts

import (
	"fmt"
	"strconv"
	"strings"
)

// Version is a program's release.
type Version struct{ Major, Minor, Patch int }

// The versions that are assumed where none can be detected.
var (
	DefaultKubelet    = Version{Major: 1, Minor: 30}
	DefaultContainerd = Version{Major: 1, Minor: 7}
)

// ParseVersion reads forms such as 1.30, v1.30.3 and 1.7.20+azure.1.
func ParseVersion(s string) (Version, error) {
	core := strings.TrimPrefix(s, "v")
	if i := strings.IndexAny(core, "-+~"); i >= 0 {
		core = core[:i]
	}
	var numbers [3]int
	parts := strings.Split(core, ".")
	ok := len(parts) == 2 || len(parts) == 3
	for i := 0; ok && i < len(parts); i++ {
		n, err := strconv.ParseUint(parts[i], 10, 16)
		numbers[i] = int(n)
		ok = err == nil
	}
	if !ok {
		return Version{}, fmt.Errorf("%q is not a version such as 1.30 or v1.30.3", s)
	}
	return Version{numbers[0], numbers[1], numbers[2]}, nil
}

// AtLeast reports whether v is the given minor release or a later one.
func (v Version) AtLeast(major, minor int) bool {
	return v.Major > major || v.Major == major && v.Minor >= minor
}

func (v Version) String() string {
	if v.Patch == 0 {
		return fmt.Sprintf("%d.%d", v.Major, v.Minor)
	}
	return fmt.Sprintf("%d.%d.%d", v.Major, v.Minor, v.Patch)
}

// MarshalText spells the version as String does.
func (v Version) MarshalText() ([]byte, error) { return []byte(v.String()), nil }

// UnmarshalText reads what ParseVersion reads.
func (v *Version) UnmarshalText(text []byte) (err error) {
	*v, err = ParseVersion(string(text))
	return err
}
