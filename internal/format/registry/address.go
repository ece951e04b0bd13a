package registry

import (
	"cmp"
	"errors"
	"net/netip"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/format/charset"
	"github.com/nodeagent/nodeagent/internal/format/netname"
)

// Docker Hub has one name in images and another on the network.
const (
	DockerHub       = "docker.io"
	DockerHubAPI    = "registry-1.docker.io"
	dockerHubLegacy = "index.docker.io"
)

const (
	apiRoot = "/v2"
	// maxHost keeps a registry's directory name, in either of containerd's spellings, within NAME_MAX.
	maxHost = 253
)

// Address is where a registry's API is served. No part holds a quote, a backslash or white space.
type Address struct {
	Scheme string
	// Host may have a port. containerd looks credentials up by it.
	Host string
	// Path comes before a repository's name, and does not end in a slash.
	Path string
}

// Upstream returns the address of the registry that images name as name.
func Upstream(name string) Address {
	if name == DockerHub {
		name = DockerHubAPI
	}
	return Address{Scheme: "https", Host: name, Path: apiRoot}
}

// ParseAddress reads [SCHEME://]HOST[:PORT][/PATH]. Unless exact is set, /v2 is added to a path that has no
// such element. An error never quotes s, which may hold a password.
func ParseAddress(s string, exact bool) (Address, error) {
	scheme, rest, ok := strings.Cut(s, "://")
	if !ok {
		scheme, rest = "https", s
	}
	host, path, _ := strings.Cut(rest, "/")
	a := Address{Scheme: strings.ToLower(scheme), Host: strings.ToLower(host)}
	switch {
	case strings.Contains(s, "@"):
		return Address{}, errors.New("containerd ignores a user and password in the URL; they belong in credentials")
	case a.Scheme != "https" && a.Scheme != "http":
		return Address{}, errors.New("the scheme must be https or http")
	case strings.ContainsAny(rest, "?#"):
		return Address{}, errors.New("a query or fragment would not be sent")
	}
	if err := checkHost(a.Host, isResolvable); err != nil {
		return Address{}, err
	}
	if a.Host == DockerHub {
		a.Host = DockerHubAPI
	}
	elements := strings.FieldsFunc(path, func(c rune) bool { return c == '/' })
	for _, e := range elements {
		if e == "." || e == ".." || !charset.Only(e, "-._~+=:") {
			return Address{}, errors.New("the path may hold only letters, digits and -._~+=:, and no . or .. element")
		}
	}
	if !exact && !slices.Contains(elements, apiRoot[1:]) {
		elements = append(elements, apiRoot[1:])
	}
	if len(elements) > 0 {
		a.Path = "/" + strings.Join(elements, "/")
	}
	return a, nil
}

// URL returns what comes before a repository's name in each request.
func (a Address) URL() string { return a.Scheme + "://" + a.Host + a.Path + "/" }

// Server spells a for hosts.toml, where /v2 is added to any other path unless override_path is set.
func (a Address) Server() (url string, overridePath bool) {
	url = a.Scheme + "://" + a.Host
	if a.Path == apiRoot {
		return url, false
	}
	// No two addresses may share a spelling, since it is their key in the file.
	return url + cmp.Or(a.Path, "/"), !strings.HasSuffix(a.Path, apiRoot)
}

// Serves reports whether a is the registry called name itself, over either scheme, and not a mirror.
func (a Address) Serves(name string) bool {
	upstream := Upstream(name)
	return a.Path == upstream.Path && strings.EqualFold(strings.TrimSuffix(a.Host, ":443"), strings.TrimSuffix(upstream.Host, ":443"))
}

// IsLoopback reports whether containerd takes a for the node itself.
func (a Address) IsLoopback() bool {
	host, _, hasPort := netname.CutPort(a.Host)
	if hasPort { // containerd takes the brackets off only then
		host = strings.Trim(host, "[]")
	}
	ip, _ := netip.ParseAddr(host)
	return host == "localhost" || ip.IsLoopback()
}

// CheckName refuses what containerd would never take for the registry in an image's name.
// A name that passes is a single, harmless path element.
func CheckName(name string) error {
	if strings.ContainsAny(name, "/@") {
		return errors.New("a registry's name is HOST or HOST:PORT, without a scheme or a path")
	}
	if name == dockerHubLegacy {
		return errors.New("containerd looks Docker Hub up as " + DockerHub)
	}
	isName := func(host string) bool { return netname.IsHostName(host) || netname.IsName(host) && startsImage(name) }
	if err := checkHost(name, isName); err != nil {
		return err
	}
	if name != "localhost" && !strings.ContainsAny(name, ".:") && strings.ToLower(name) == name {
		return errors.New("without a dot or a port, this is a repository on Docker Hub and not a registry")
	}
	return nil
}

// isResolvable allows what a URL's host may have and an image's name mostly may not: an underscore, and the root's dot.
func isResolvable(host string) bool {
	return netname.IsHostName(host) || netname.IsName(strings.TrimSuffix(host, "."))
}

func checkHost(hostPort string, isName func(string) bool) error {
	host, port, hasPort := netname.CutPort(hostPort)
	switch {
	case strings.HasPrefix(host, "["):
		if ip, err := netip.ParseAddr(strings.TrimSuffix(host[1:], "]")); err != nil || !ip.Is6() || !strings.HasSuffix(host, "]") || strings.ContainsAny(host, ".%") {
			return errors.New("the brackets must hold an IPv6 address, in hexadecimal and without a zone")
		}
	case strings.Contains(host, ":"):
		return errors.New("an IPv6 address needs brackets, as in [fd00::7]:5000")
	case len(hostPort) > maxHost || !isName(host):
		return errors.New("the host is not a DNS name or an IP address")
	}
	if hasPort && (!netname.IsPort(port) || port[0] == '0') {
		return errors.New("the port must be a number from 1 to 65535")
	}
	return nil
}
