// Package netname checks the host names and addresses that end up in other programs' files.
package netname

import (
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/nodeagent/nodeagent/internal/format/charset"
)

// IsSubdomain reports whether s is a DNS name as Kubernetes wants it: in lower case and without a final dot.
func IsSubdomain(s string) bool { return len(validation.IsDNS1123Subdomain(s)) == 0 }

// IsDNSLabel reports whether s is one part of such a name, as the name of a namespace must be.
func IsDNSLabel(s string) bool { return len(validation.IsDNS1123Label(s)) == 0 }

// IsHostName is IsSubdomain for either letter case.
func IsHostName(s string) bool {
	// ToLower would turn a few other letters, such as the Kelvin sign, into ASCII.
	return charset.Only(s, "-.") && IsSubdomain(strings.ToLower(s))
}

// IsName reports whether s is a DNS name and not an address. Like resolvers, it allows either letter case
// and takes an underscore for a letter.
func IsName(s string) bool {
	tooLong := func(part string) bool { return len(part) > validation.DNS1123LabelMaxLength }
	return IsHostName(strings.ReplaceAll(s, "_", "a")) && !slices.ContainsFunc(strings.Split(s, "."), tooLong) &&
		strings.Trim(s, "0123456789.") != ""
}

// isAddress reports whether s is an IP address without a zone.
func isAddress(s string) bool {
	addr, err := netip.ParseAddr(s)
	return err == nil && addr.Zone() == ""
}

// CutPort takes what follows the last colon outside brackets for a port. It checks neither part.
func CutPort(s string) (host, port string, found bool) {
	if i := strings.LastIndexByte(s, ':'); i > strings.LastIndexByte(s, ']') {
		return s[:i], s[i+1:], true
	}
	return s, "", false
}

// IsPort reports whether s is a number from 1 to 65535.
func IsPort(s string) bool {
	n, err := strconv.ParseUint(s, 10, 16)
	return err == nil && n > 0
}

// Split reads HOST or HOST:PORT, where HOST is an address, or a name that may end in the root's dot. An IPv6
// address loses its brackets.
func Split(s string) (host, port string, ok bool) {
	if isAddress(s) {
		return s, "", true
	}
	host, port, hasPort := CutPort(s)
	if hasPort && !IsPort(port) {
		return "", "", false
	}
	bracketed := strings.HasPrefix(host, "[") && strings.HasSuffix(host, "]")
	if bracketed {
		host = host[1 : len(host)-1]
	}
	if bracketed != strings.Contains(host, ":") || !isAddress(host) && !IsName(strings.TrimSuffix(host, ".")) {
		return "", "", false
	}
	return host, port, true
}
