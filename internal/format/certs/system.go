package certs

import (
	"path"
	"slices"
	"strings"
)

// authorityDirs are where an administrator adds a CA: on Flatcar, on Debian and Ubuntu, and on Azure Linux.
var authorityDirs = []string{"/etc/ssl/certs", "/usr/local/share/ca-certificates", "/etc/pki/ca-trust/source/anchors"}

// InAuthorityDir reports whether a path is, or lies in, a directory from which the system's bundle is made.
func InAuthorityDir(file string) bool {
	return slices.Contains(authorityDirs, path.Clean(file)) || slices.Contains(authorityDirs, path.Dir(file))
}

// AuthorityName returns a file's name without its extension, if the file adds to the system's bundle.
func AuthorityName(file string) (name string, ok bool) {
	ext := path.Ext(file)
	name = strings.TrimSuffix(path.Base(file), ext)
	return name, InAuthorityDir(file) && (ext == ".pem" || ext == ".crt") && name != "ca-certificates"
}

// UpdatesBundle reports whether a program is one that makes the system's bundle anew.
func UpdatesBundle(program string) bool {
	return program == "update-ca-certificates" || program == "update-ca-trust"
}
