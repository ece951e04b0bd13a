// Package netname checks the host names and addresses that end up in other programs' files.
package netname

import (
	"net/netip"
	"strconv"
	"strings"

	"github.com/nodeagent/nodeagent/internal/format/charset"
)

// IsName reports whether s is a DNS name and not an address. Like resolvers, it allows underscores and
// either letter case.
func IsName(s string) bool {
	if len(s) > 253 || strings.Trim(s, "0123456789.") == "" {
		return false
	}
	for label := range strings.SplitSeq(s, ".") {
		if label == "" || len(label) > 63 || label[0] == '-' || label[len(label)-1] == '-' || !charset.Only(label, "-_") {
			return false
		}
	}
	return true
}

// isAddress reports whether s is an IP address without a zone.
func isAddress(s string) bool {
	addr, err := netip.ParseAddr(s)
	return err == nil && addr.Zone() == ""
}

// Split reads HOST or HOST:PORT, where HOST is a name or an address. An IPv6 address loses its brackets.
func Split(s string) (host, port string, ok bool) {
	if isAddress(s) {
		return s, "", true
	}
	host = s
	if i := strings.LastIndexByte(s, ':'); i > strings.LastIndexByte(s, ']') {
		host, port = s[:i], s[i+1:]
		if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 {
			return "", "", false
		}
	}
	bracketed := strings.HasPrefix(host, "[") && strings.HasSuffix(host, "]")
	if bracketed {
		host = host[1 : len(host)-1]
	}
	if bracketed != strings.Contains(host, ":") || !isAddress(host) && !IsName(host) {
		return "", "", false
	}
	return host, port, true
}
