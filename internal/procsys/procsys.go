// Package procsys maps sysctl keys to their files.
package procsys

import (
	"fmt"
	"io/fs"
	"strings"
)

// File returns the file of a key as sysctl.d spells it. The first separator decides: after a dot, slashes stand
// for the dots in a name, so net.ipv4.conf.eth0/100.rp_filter is net/ipv4/conf/eth0.100/rp_filter.
func File(key string) (string, error) {
	name := strings.TrimPrefix(key, "/")
	if i := strings.IndexAny(key, "./"); i >= 0 && key[i] == '.' {
		name = strings.NewReplacer(".", "/", "/", ".").Replace(key)
	}
	if name == "." || !fs.ValidPath(name) {
		return "", fmt.Errorf("%q is not a sysctl key", key)
	}
	return "/proc/sys/" + name, nil
}
