package registry

import (
	"errors"
	"strings"
)

const (
	lowercase = "abcdefghijklmnopqrstuvwxyz"
	letters   = lowercase + "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	digits    = "0123456789"
	hexDigits = digits + "abcdef"

	maxRepository = 255
	maxTag        = 128
	imageIDLength = 64
)

// NormalizeImage returns the name under which containerd stores an image, as docker.io/library/x:latest for x.
//
// containerd's own parser compiles its regular expressions whenever the program starts, which would be a large
// part of a run that changes nothing. The tests hold this function to that parser.
func NormalizeImage(ref string) (string, error) {
	if len(ref) == imageIDLength && consistsOf(ref, hexDigits) {
		return "", errors.New("this is an image's ID, which cannot be pulled")
	}
	host, rest, ok := strings.Cut(ref, "/")
	if !ok || !namesHost(host) {
		host, rest = DockerHub, ref
	}
	if host == dockerHubLegacy {
		host = DockerHub
	}
	rest, digest, hasDigest := strings.Cut(rest, "@")
	repository, tag, hasTag := strings.Cut(rest, ":")
	if host == DockerHub && !strings.Contains(repository, "/") {
		repository = "library/" + repository
	}
	switch {
	case !isImageHost(host):
		return "", errors.New("the registry is not HOST or HOST:PORT")
	case !isRepository(repository):
		return "", errors.New("the repository must be lower-case letters and digits, joined by ., _, - or /")
	case hasTag && !isTag(tag):
		return "", errors.New("the tag must be up to 128 letters, digits, _, . and -, and not start with . or -")
	case hasDigest && !isDigest(digest):
		return "", errors.New("the digest must be sha256: and 64 lower-case hexadecimal digits")
	case hasDigest:
		return host + "/" + repository + "@" + digest, nil
	case !hasTag:
		tag = "latest"
	}
	return host + "/" + repository + ":" + tag, nil
}

// namesHost tells a registry from the first element of a repository on Docker Hub.
func namesHost(s string) bool {
	return s == "localhost" || strings.ContainsAny(s, ".:") || strings.ToLower(s) != s
}

func isImageHost(hostPort string) bool {
	host, port, hasPort := splitPort(hostPort)
	return (isDomain(host) || isBracketed(host)) && (!hasPort || consistsOf(port, digits))
}

func isDomain(s string) bool {
	for label := range strings.SplitSeq(s, ".") {
		if !consistsOf(label, letters+digits+"-") || label[0] == '-' || label[len(label)-1] == '-' {
			return false
		}
	}
	return true
}

func isBracketed(s string) bool {
	return len(s) > 2 && s[0] == '[' && s[len(s)-1] == ']' && consistsOf(s[1:len(s)-1], hexDigits+"ABCDEF:")
}

func isRepository(s string) bool {
	const separators = "._-"
	for element := range strings.SplitSeq(s, "/") {
		if !consistsOf(element, lowercase+digits+separators) || strings.Trim(element, separators) != element {
			return false
		}
		for run := range strings.FieldsFuncSeq(element, func(c rune) bool { return !strings.ContainsRune(separators, c) }) {
			if run != "." && run != "_" && run != "__" && !consistsOf(run, "-") {
				return false
			}
		}
	}
	return len(s) <= maxRepository
}

func isTag(s string) bool {
	return len(s) <= maxTag && consistsOf(s, letters+digits+"_.-") && s[0] != '.' && s[0] != '-'
}

func isDigest(s string) bool {
	algorithm, sum, _ := strings.Cut(s, ":")
	bits := map[string]int{"sha256": 256, "sha384": 384, "sha512": 512}[algorithm]
	return len(sum) == bits/4 && consistsOf(sum, hexDigits)
}

// consistsOf reports whether s has at least one character, and only those in set.
func consistsOf(s, set string) bool { return s != "" && strings.TrimLeft(s, set) == "" }
