package sysctlconf

import (
	"fmt"
	"io/fs"
	"slices"
	"strings"
)

// Path returns where a key lies below /proc/sys. When a key's first separator is a dot, dots separate and
// a slash stands for a dot in a name, as in net.ipv4.conf.eth0/100.forwarding; otherwise it is a path already.
func Path(key string) string {
	if i := strings.IndexAny(key, "./"); i >= 0 && key[i] == '.' {
		key = swapSeparators(key)
	}
	elems := slices.DeleteFunc(strings.Split(key, "/"), func(elem string) bool { return elem == "" || elem == "." })
	return strings.Join(elems, "/")
}

// ProcFile returns a key's file, and refuses a key that leads out of /proc/sys.
func ProcFile(key string) (string, error) {
	name := Path(key)
	if !fs.ValidPath(name) {
		return "", fmt.Errorf("%q is not a sysctl key", key)
	}
	return "/proc/sys/" + name, nil
}

// Canonical returns the dotted spelling of a key.
func Canonical(key string) string { return swapSeparators(Path(key)) }

var swapSeparators = strings.NewReplacer(".", "/", "/", ".").Replace
