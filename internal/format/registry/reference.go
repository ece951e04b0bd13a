package registry

import (
	_ "crypto/sha256" // containerd's parser knows only the digests that are linked in
	_ "crypto/sha512"
	"errors"
	"strings"

	"github.com/containerd/containerd/reference/docker" //nolint:staticcheck // the parser that containerd 1.7 calls
)

// NormalizeImage returns the name under which containerd stores an image, as docker.io/library/x:latest for x.
// An error never quotes ref, which may hold a password.
//
//nolint:staticcheck // as above
func NormalizeImage(ref string) (string, error) {
	named, err := docker.ParseDockerRef(ref)
	switch {
	case err == nil && docker.Domain(named) != "":
		return named.String(), nil
	case err == nil: // the parser takes a host with an underscore for part of a repository on no registry
		return "", errors.New("the registry is not HOST or HOST:PORT")
	case ref != "" && docker.IdentifierRegexp.FindString(ref) == ref:
		return "", errors.New("this is an image's ID, which cannot be pulled")
	}
	name, _, hasDigest := strings.Cut(ref, "@")
	if _, err := docker.ParseDockerRef(name); hasDigest && err == nil {
		return "", errors.New("the digest must be sha256: and 64 lower-case hexadecimal digits")
	}
	return "", errors.New("expected [HOST[:PORT]/]REPOSITORY[:TAG], with a repository of lower-case letters and digits joined by ., _, - or /, " +
		"and a tag of up to 128 letters, digits, _, . and -")
}

// startsImage reports whether an image's name may start with a host. One with an underscore gets through where the
// parser can take it for a part of the repository, which is without a port; containerd then pulls from it.
func startsImage(host string) bool {
	_, err := docker.ParseDockerRef(host + "/a") //nolint:staticcheck // as for the import
	return err == nil
}
