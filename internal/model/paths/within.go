package paths

import (
	"slices"
	"strings"
)

// Within reports whether name is dir, or lies below it.
func Within(name, dir string) bool { return name == dir || strings.HasPrefix(name, dir+"/") }

// Overlap reports whether either path is within the other.
func Overlap(a, b string) bool { return Within(a, b) || Within(b, a) }

// ReadOnly reports whether a path belongs to Flatcar's read-only image.
func ReadOnly(name string) bool { return withinAny(name, "/bin", "/lib", "/lib64", "/sbin", "/usr") }

// Volatile reports whether a path belongs to the kernel, or is emptied by a boot.
func Volatile(name string) bool {
	return withinAny(name, "/dev", "/proc", "/run", "/sys", "/tmp", "/var/run", "/var/lock")
}

func withinAny(name string, dirs ...string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return Within(name, dir) })
}
